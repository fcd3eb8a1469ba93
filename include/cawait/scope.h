/* cawait/scope.h: structured concurrency. No job outlives its scope.
 *
 *     co_scope (s) {
 *         co_spawn_in(s, fetch(url, &page));
 *         co_spawn_in(s, fetch(other, &other_page));
 *     }
 *
 * Every way out of the block waits for its jobs, before the block's defers run. A throw, in the
 * block or in a job, cancels the rest, and the first goes on from the block's end. Cancelling the
 * block cancels its jobs. Destroying the coroutine ends them. */
#ifndef CAWAIT_SCOPE_H
#define CAWAIT_SCOPE_H

#include "job.h"

CO_BEGIN_DECLS

/* `s` is a pointer to this, which may be passed on. The members are private. */
typedef struct co_scope_state {
    struct co__group group;
    /* Their sum is the number of jobs. The first is plain: the loop's, if the scope is on one, and
     * otherwise the block's. Everyone else changes the second, atomically. */
    long forked, balance;
    co_handle waiter; /* the block, once it waits; on a loop its own, or else under the stripe */
    co_handle caller; /* a waiter on its way to the loop */
    int error;        /* under the stripe */
    const char *thrown_at;
} co_scope_state;

/* Starts a task as a job of the scope, on the executor where the scope opened, and drops its value.
 * Without memory, the scope throws -ENOMEM.
 * Threads: any, from the block or from something that it waits for. */
#define co_spawn_in(scope, ...) co__spawn_in(scope, (co_handle)(void *)co_as_task(__VA_ARGS__))

/* Cancels the scope's jobs and the rest of its block, and nothing outside it.
 * Threads: as co_spawn_in. */
CO_API void co_scope_cancel(co_scope_state *scope);

/* The rest is for translated code. */

CO_API void co__spawn_in(co_scope_state *scope, co_handle task);
CO_API void co__scope_open(co_scope_state *scope);
CO_API void co__scope_abandon(co_scope_state *scope);
CO_API void co__scope_fail(co_scope_state *scope, int code, const char *thrown_at);

/* Around a yield inside the block, since whoever reads the item is not in the scope. */
CO_API void co__scope_pause(co_scope_state *scope);
CO_API void co__scope_continue(co_scope_state *scope);

typedef struct co_scope_wait {
    co_scope_state *scope;
    co_handle pending; /* where a job stopped, if this wait ran it */
} co_scope_wait;

CO__INLINE co_scope_wait co__scope_wait(co_scope_state *scope, int code, const char *thrown_at)
{
    co_scope_wait wait = {scope, NULL};
    if (co__unlikely(code))
        co__scope_fail(scope, code, thrown_at);
    return wait;
}

CO_API bool co_scope_wait_await_ready(co_scope_wait *wait);
CO_API co_handle co_scope_wait_await_suspend(co_scope_wait *wait, co_handle block);
CO_API void co_scope_wait_await_abandon(co_scope_wait *wait);
/* Closes the scope, and gives the code to throw, or 0. */
CO_API int co_scope_wait_await_resume(co_scope_wait *wait);

CO_END_DECLS

#endif
