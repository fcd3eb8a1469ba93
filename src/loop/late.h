/* late.h: cancellations that are on their way to a loop.
 *
 * Only a loop's own thread calls its jobs' await_cancel. Until it has, a wait of a job that another
 * thread has cancelled is still in its queue, and whoever finds it there must not serve it. */
#ifndef CO_LOOP_LATE_H
#define CO_LOOP_LATE_H

#include <cawait/frame.h>

/* How many loops have yet to deliver a cancellation. Written under the cancel lock. */
extern __attribute__((visibility("hidden"))) unsigned co__loops_behind;

static inline bool co__cancels_may_be_late(void)
{
    return co__unlikely(__atomic_load_n(&co__loops_behind, __ATOMIC_RELAXED));
}

/* Has its job been cancelled, outside any shield? Only for whoever is about to wake the frame. */
bool co__waiter_is_cancelled(co_handle frame);

#endif
