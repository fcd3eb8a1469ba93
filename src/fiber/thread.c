/* thread.c: the state that each thread keeps for its fibers, made on first use. */
#include "fiber/system.h"
#include "fiber/transfer.h"
#include <stdlib.h>

#ifdef __ELF__
CO_API __attribute__((weak)) struct co__exceptions *__cxa_get_globals(void);
#else
static struct co__exceptions *(*const __cxa_get_globals)(void) = NULL;
#endif

/* Stands in where there is no C++ runtime. Never written to. */
static struct co__exceptions no_exceptions;

static uintptr_t last_serial;

struct co__fiber_thread *co__fiber_thread_new(void)
{
    if (co__has_shadow_stack())
        co__fatal("fibers cannot run with a hardware shadow stack");
    struct co__fiber_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    if (!co__overflow_watch(thread) || !co__fibers_free_at_exit(thread)) {
        co__fiber_thread_free(thread);
        return NULL;
    }
    thread->watched = co__tools_present();
    thread->plain = CO__BARE_JUMPS && !co__tools_follow_switches();
    co__thread.exceptions = __cxa_get_globals ? __cxa_get_globals() : &no_exceptions;
    if (!co__thread.serial)
        co__thread.serial = __atomic_add_fetch(&last_serial, 1, __ATOMIC_RELAXED);
    co__thread.fibers = thread;
    return thread;
}

void co__fiber_thread_free(void *state)
{
    struct co__fiber_thread *thread = state;
    co__overflow_unwatch(thread);
    co__stack_cache_flush(&thread->stacks);
    free(thread);
    co__thread.fibers = NULL;
}
