/* cawait/gate.h: the counter behind mutexes, semaphores, events and latches. Not for users.
 *
 * A wait passes once it is first in the queue and the level is at least its `need`; the level then
 * drops by its `take`. */
#ifndef CAWAIT_GATE_H
#define CAWAIT_GATE_H

#include "waiter.h"

CO_BEGIN_DECLS

struct co__gate {
    co_guard guard;
    int64_t level;
    co_sync_wait *waiters;
    /* For a lock that threads share. */
    const void *handed_on_by; /* the context of the job that last let a waiter through */
    uint32_t resignation;     /* so many more waits will queue without trying to avoid it */
    uint16_t failures;        /* of such tries, lately */
    uint16_t credit;          /* for co__guard_leave_briefly */
};

typedef struct co_sync_wait co_gate_wait;

CO_API extern const struct co__wait_kind co__mutex_lock_kind, co__rwlock_read_kind,
    co__rwlock_write_kind, co__semaphore_acquire_kind, co__cond_wait_kind, co__event_wait_kind,
    co__latch_wait_kind;

/* Lets through the waiters that can pass, and leaves the guard. */
CO_API void co__gate_admit(struct co__gate *gate, co_guard_pass pass);
CO_API co_handle co__gate_suspend(co_sync_wait *wait, co_handle handle);

CO__INLINE co_gate_wait co__gate_wait(const struct co__wait_kind *kind, struct co__gate *gate,
                                      int64_t need, int64_t take)
{
    co_sync_wait wait = co__sync_wait(kind, gate, NULL);
    wait.parcel.words[0] = (uint64_t)need;
    wait.parcel.words[1] = (uint64_t)take;
    return wait;
}

CO__INLINE int64_t co__need_of(const co_sync_wait *wait) { return (int64_t)wait->parcel.words[0]; }
CO__INLINE int64_t co__take_of(const co_sync_wait *wait) { return (int64_t)wait->parcel.words[1]; }

/* These two need the guard. */

CO__INLINE bool co__gate_blocks(const struct co__gate *gate, int64_t need)
{
    return gate->waiters || gate->level < need;
}

CO__INLINE int co__gate_pass(struct co__gate *gate, int64_t need, int64_t take)
{
    if (co__unlikely(co__gate_blocks(gate, need)))
        return CO__MUST_WAIT;
    gate->level -= take;
    return 0;
}

CO__INLINE int co__gate_attempt(co_sync_wait *wait)
{
    struct co__gate *gate = (struct co__gate *)wait->object;
    co_guard_pass pass = co_guard_enter(&gate->guard);
    int status = co__gate_pass(gate, co__need_of(wait), co__take_of(wait));
    bool is_exclusive = !co__need_of(wait) && co__take_of(wait);
    if (is_exclusive && !status)
        co__guard_leave_briefly(&gate->guard, pass, &gate->credit);
    else
        co_guard_leave(&gate->guard, pass);
    return status;
}

CO__INLINE int co__gate_try(co_sync_wait wait)
{
    return co__sync_tried(&wait, co__gate_attempt(&wait));
}

/* Leaves the guard after a change of level. */
CO__INLINE void co__gate_leave(struct co__gate *gate, co_guard_pass pass)
{
    if (co__unlikely(gate->waiters))
        co__gate_admit(gate, pass);
    else
        co_guard_leave(&gate->guard, pass);
}

CO__INLINE void co__gate_set(struct co__gate *gate, int64_t level)
{
    co_guard_pass pass = co_guard_enter(&gate->guard);
    gate->level = level;
    co__gate_leave(gate, pass);
}

/* Aborts with `misuse` unless the level was from `lowest` to `highest`. */
CO__INLINE void co__gate_add(struct co__gate *gate, int64_t amount, int64_t lowest, int64_t highest,
                             const char *misuse)
{
    co_guard_pass pass = co_guard_enter(&gate->guard);
    if (co__unlikely(gate->level < lowest || gate->level > highest))
        co__fatal(misuse);
    gate->level += amount;
    co__gate_leave(gate, pass);
}

CO__INLINE void co__gate_init(struct co__gate *gate, int64_t level)
{
    __builtin_memset(gate, 0, sizeof *gate);
    gate->level = level;
}

CO__INLINE int64_t co__gate_count(int64_t count)
{
    if (co__unlikely(count < 0))
        co__fatal("gave a semaphore or latch a negative count");
    return count;
}

CO__INLINE bool co_gate_wait_await_ready(co_sync_wait *wait)
{
    return co__sync_may_hurry() && co__sync_settle(wait, co__gate_attempt(wait));
}

CO__INLINE bool co_gate_wait_await_again(co_sync_wait *wait)
{
    return co__unlikely(wait->state == CO__WAIT_ASIDE);
}

CO__SYNC_HOOKS(co_gate_wait, co__gate_suspend)

CO_END_DECLS

#endif
