/* link.c: turning the hooks off and on, and making sure that the linker keeps them.
 *
 * A program may make its blocking calls only through other libraries. A linker would then find this
 * one unused, and leave it out without a word. So it also defines the calls that schedule a fiber,
 * which every program that it could serve does use, and they refer to each of its files. */
#include "hook/hook.h"
#include <cawait/hook.h>
#include <pthread.h>

co_job(void *) co_spawn_fiber(void *(*fn)(void *), void *arg, size_t stack_size)
{
    return co__spawn_fiber(fn, arg, stack_size);
}

co_task(void *) co_fiber_task(void *(*fn)(void *), void *arg, const co_fiber_options *options)
{
    return co__fiber_task(fn, arg, options);
}

/* Private names, since a sanitizer's library defines the public ones first. */
extern const char co__hook_children_c, co__hook_connect_c, co__hook_locks_c, co__hook_names_c,
    co__hook_poll_c, co__hook_sleep_c, co__hook_transfer_c;

__attribute__((used)) static const char *const files[] = {
    &co__hook_children_c, &co__hook_connect_c, &co__hook_locks_c,    &co__hook_names_c,
    &co__hook_poll_c,     &co__hook_sleep_c,   &co__hook_transfer_c,
};

void co_hooks_off(void)
{
    if (co__thread.fiber_job)
        co__thread.fiber_job->hooks_off++;
}

void co_hooks_on(void)
{
    if (co__thread.fiber_job && !(co__thread.fiber_job->hooks_off-- & CO__TURNED_OFF))
        co__fatal("co_hooks_on without co_hooks_off");
}

bool co_hooks_active(void) { return co__hooked(); }

bool co__has_forked;

static void after_fork(void) { __atomic_store_n(&co__has_forked, true, __ATOMIC_RELAXED); }

/* If the child suspended, it would run its copies of the parent's other jobs. */
static void after_fork_in_child(void)
{
    after_fork();
    co_hooks_off();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, after_fork, after_fork_in_child);
}
