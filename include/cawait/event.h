/* cawait/event.h: the event and the latch, which let all their waiters through at once.
 *
 * Each starts zeroed, allocates nothing and needs no cleanup. It must stay where it is while in
 * use, and may be freed as soon as the last wait on it has ended, even if the call that ended that
 * wait has not returned.
 *
 * Returns: a wait gives 0 or -ECANCELED. Waiters wake in the order they came.
 * Cancel:  safe; a wait takes nothing.
 * Threads: any, for every call. */
#ifndef CAWAIT_EVENT_H
#define CAWAIT_EVENT_H

#include "gate.h"

CO_BEGIN_DECLS

/* A flag that can be waited for; zeroed, it is not set. */
typedef struct co_event {
    struct co__gate gate;
} co_event;

CO__INLINE co_gate_wait co_event_wait(co_event *event)
{
    return co__gate_wait(&co__event_wait_kind, &event->gate, 1, 0);
}

/* Wakes every waiter, even if a reset follows at once, and lets later waits straight through. */
CO__INLINE void co_event_set(co_event *event) { co__gate_set(&event->gate, 1); }

CO__INLINE void co_event_reset(co_event *event) { co__gate_set(&event->gate, 0); }

CO__INLINE bool co_event_is_set(co_event *event) { return !co__gate_try(co_event_wait(event)); }

/* A count that can be waited for until it is 0, as it is when zeroed. It may be raised again. A
 * negative `count` aborts. */
typedef struct co_latch {
    struct co__gate gate; /* its level is minus the count */
} co_latch;

CO__INLINE void co_latch_init(co_latch *latch, int64_t count)
{
    co__gate_init(&latch->gate, -co__gate_count(count));
}

CO__INLINE void co_latch_add(co_latch *latch, int64_t count)
{
    int64_t lowest = INT64_MIN + co__gate_count(count);
    co__gate_add(&latch->gate, -count, lowest, 0, "a co_latch overflowed");
}

/* Lowers the count by 1. Aborts if it is 0 already. */
CO__INLINE void co_latch_count_down(co_latch *latch)
{
    co__gate_add(&latch->gate, 1, INT64_MIN, -1, "counted a co_latch down past zero");
}

CO__INLINE co_gate_wait co_latch_wait(co_latch *latch)
{
    return co__gate_wait(&co__latch_wait_kind, &latch->gate, 0, 0);
}

CO__INLINE bool co_latch_is_open(co_latch *latch) { return !co__gate_try(co_latch_wait(latch)); }

CO_END_DECLS

#endif
