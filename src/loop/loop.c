/* loop.c: a loop's life: made on first use, emptied by a fork, and put aside at thread exit. */
#include "loop/census.h"
#include "loop/context.h"
#include "loop/dispatch.h"
#include <stdlib.h>

enum { FIRST_QUOTA = 16 };

/* The first is static, so that a program with one loop cannot fail to get it. */
static co_loop first_loop;

static struct {
    co_guard guard;
    bool first_is_taken;
    co_loop *spare;
    co_loop *abandoned; /* jobs or timers still point at these */
} loops;

static pthread_key_t exit_key;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void help(co_executor *executor) { co__loop_step((co_loop *)executor); }

static const co_executor_ops ops = {.post = co__loop_post, .help = help};

static void empty_queues(co_loop *loop)
{
    co__queue_init(&loop->executor.ready);
    co__queue_init(&loop->urgent);
    co__queue_init(&loop->background);
    co__queue_init(&loop->settling);
}

static void set_poller(co_loop *loop, struct co__poller *poller)
{
    struct co__held held = co__hold(&loop->guard);
    loop->poller = poller;
    co__let_go(held);
}

static bool is_clean(co_loop *loop)
{
    co__timers_stamp(loop, 0);
    return !co_executor_has_jobs(&loop->executor) && !co__loop_has_ready(loop) &&
           co__wheel_next(&loop->wheel) == CO__NEVER && !loop->observe && !loop->is_service &&
           !loop->is_virtual && !co__flag(&loop->executor.closing);
}

static void on_thread_exit(void *value)
{
    co_loop *loop = value;
    struct co__poller *poller = loop->poller;
    co__census_remove(&co__threads, &co__thread);
    set_poller(loop, NULL);
    if (poller)
        co__poller_close(poller);
    loop->shuffle = 0;
    co_loop **list = is_clean(loop) ? &loops.spare : &loops.abandoned;
    __atomic_store_n(&loop->is_dead, true, __ATOMIC_RELEASE);
    co__loop_strand(loop);
    co__thread.loop = co__thread.context = co__thread.root_context = NULL;
    struct co__held held = co__hold(&loops.guard);
    loop->next_spare = *list;
    *list = loop;
    co__let_go(held);
}

static void forget_list(struct co__link **list)
{
    while (*list) {
        struct co__link *link = *list;
        co__link_remove(link);
        *link = (struct co__link){.back = &link->next}; /* so removing it again does no harm */
    }
}

/* The child keeps only the job that called fork, and may start a co_run of its own from there. */
static void on_fork(void)
{
    co_loop *loop = co__thread.loop;
    loops.guard = (co_guard){0};
    co__thread.dispatching = false;
    if (co__thread.worker)
        co__thread.worker = co__thread.context = co__thread.root_context = NULL;
    if (!loop)
        return;
    if (loop->poller)
        co__poller_forget(loop->poller);
    loop->poller = NULL;
    loop->guard = (co_guard){0};
    loop->inbox = NULL;
    loop->observe = NULL;
    loop->review_is_queued = loop->alert_is_queued = false;
    empty_queues(loop);
    forget_list(&loop->executor.jobs);
    forget_list(&loop->posted);
    for (size_t i = 0; i < CO__SHARDS; i++)
        forget_list(&loop->executor.shards[i]);
    co__timers_stamp(loop, 0);
    co__wheel_forget(&loop->wheel);
}

static void set_up(void)
{
    if (pthread_key_create(&exit_key, on_thread_exit) || pthread_atfork(NULL, NULL, on_fork))
        co__fatal("no memory for an event loop");
}

static co_loop *init(co_loop *loop)
{
    if (!loop)
        co__fatal("no memory for an event loop");
    __builtin_memset(loop, 0, offsetof(co_loop, wheel.slots));
    co_executor_init(&loop->executor, &ops);
    loop->executor.is_loop = true;
    loop->quota = FIRST_QUOTA;
    empty_queues(loop);
    co__ring_init(&loop->fresh);
    co__census_add(&co__executors, &loop->executor);
    return loop;
}

/* A spare is used as it stands: coroutines that have no job may still be posted to it. */
static co_loop *obtain(void)
{
    struct co__held held = co__hold(&loops.guard);
    co_loop *spare = loops.spare;
    bool is_first = !loops.first_is_taken;
    loops.first_is_taken = true;
    if (spare)
        loops.spare = spare->next_spare;
    co__let_go(held);
    if (spare)
        return spare;
    return init(is_first ? &first_loop : aligned_alloc(_Alignof(co_loop), sizeof(co_loop)));
}

co_loop *co__loop_current(void)
{
    if (co__likely(co__thread.loop))
        return co__thread.loop;
    pthread_once(&once, set_up);
    co_loop *loop = obtain();
    __atomic_store_n(&loop->is_dead, false, __ATOMIC_RELAXED);
    pthread_setspecific(exit_key, loop);
    co__census_add(&co__threads, &co__thread);
    co__thread.loop = loop;
    if (!co__thread.root_context)
        co__thread.root_context = &loop->executor.root;
    return loop;
}

co_loop *co__loop_here_slow(void)
{
    struct co__context *context = co__context_current();
    return co__at_home(context) && context->executor == context->home ? co__thread.loop : NULL;
}

int co__loop_open_poller(co_loop *loop)
{
    struct co__poller *poller;
    int error = co__poller_open(&poller);
    if (!error)
        set_poller(loop, poller);
    return error;
}

void co__loop_outlive_thread(void) { pthread_setspecific(exit_key, NULL); }
