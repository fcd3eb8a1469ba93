/* cawait/testing.h: making tests of concurrent code quick and repeatable, and finding hogs.
 *
 * Each call applies to this thread's loop, from then on. Pools keep real time and order. */
#ifndef CAWAIT_TESTING_H
#define CAWAIT_TESTING_H

#include "wait.h"

CO_BEGIN_DECLS

/* Stops the loop's clock, which then jumps to the next timer whenever no job can run. It waits for
 * work that the library gave to a helper thread, but not for sockets or for your own threads.
 * Timers that are running keep the time that they have left. */
CO_API void co_virtual_clock(void);

/* Runs ready jobs in an order that depends only on the seed. 0 restores first come, first served.
 */
CO_API void co_shuffle(uint64_t seed);

/* Starts a thread that calls report(name, context) whenever one job has kept the loop's thread for
 * longer than `limit`, while it still does. The name is co_name's, or else its coroutine's. A null
 * `report` prints to stderr. A limit of zero stops the watchdog; do that before the thread exits.
 * Returns: 0, -ENOMEM or -EAGAIN. */
CO_API int co_watchdog(co_duration limit, void (*report)(const char *name, void *context),
                       void *context);

typedef struct co_settle_wait {
    co_task(int) (*as_task)(const void *wait);
} co_settle_wait;

CO_API co_task(int) co__settle_as_task(const void *wait);

/* Waits until no other job of the loop can run. The virtual clock does not move meanwhile. It
 * ignores cancellation, and aborts anywhere but on the job's own loop.
 * Returns: 0. */
CO__INLINE co_settle_wait co_settle(void)
{
    co_settle_wait wait = {co__settle_as_task};
    return wait;
}

CO__INLINE bool co_settle_wait_await_ready(co_settle_wait *wait) { return (void)wait, false; }
CO_API void co_settle_wait_await_suspend(co_settle_wait *wait, co_handle handle);
CO__INLINE int co_settle_wait_await_resume(co_settle_wait *wait) { return (void)wait, 0; }

CO_END_DECLS

#endif
