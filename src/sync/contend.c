/* contend.c: what a job does on finding a lock busy, before it joins the queue.
 *
 * A fair lock goes straight to its next waiter, who is not running. If that makes every rival queue
 * too, they are in a convoy: each use of the lock costs a wake-up, and the queue never empties. So:
 *
 *   - a job that has had its share of the thread gives way before it takes a lock, not after;
 *   - while nobody is queued, a job spins briefly for a lock that another thread may be holding;
 *   - a job that has just handed the lock on, and wants it again, lets the queue drain first.
 *
 * Nobody passes a job that is in the queue. The last two apply only to locks that threads share,
 * and less and less often where they fail, as they do for a lock that is held across awaits. */
#include "loop/threads.h"
#include "sync/queue.h"
#include <cawait/gate.h>

enum { SPIN_ROUNDS = 7, MOST_ASIDES = 32, FIRST_RESIGNATION = 16, MOST_FAILURES = 12 };

enum move { PASS, SPIN, STEP_ASIDE, QUEUE };

/* How often a wait has stepped aside for the queue to drain. */
static uint64_t *asides_of(co_sync_wait *wait) { return &wait->parcel.words[2]; }

/* Needs the guard. */
static enum move choose_when_busy(struct co__gate *gate, uint64_t *asides, unsigned spins)
{
    if (!co__flag(&gate->guard.sharing))
        return QUEUE;
    if (gate->resignation) {
        gate->resignation--;
        return QUEUE;
    }
    if (!gate->waiters && spins < SPIN_ROUNDS)
        return SPIN;
    if (*asides ? *asides < MOST_ASIDES : gate->handed_on_by == co__thread.context) {
        *asides += 1 + spins;
        return STEP_ASIDE;
    }
    if (*asides || spins) {
        gate->resignation = FIRST_RESIGNATION << gate->failures;
        gate->failures += gate->failures < MOST_FAILURES;
    }
    return QUEUE;
}

static enum move choose(co_sync_wait *wait, unsigned spins)
{
    struct co__gate *gate = wait->object;
    enum move move = co__must_yield(0) ? STEP_ASIDE : PASS;
    co_guard_pass pass = co_guard_enter(&gate->guard);
    if (co__gate_blocks(gate, co__need_of(wait))) {
        move = choose_when_busy(gate, asides_of(wait), spins);
    } else if (move == PASS) {
        gate->level -= co__take_of(wait);
        gate->failures -= gate->failures && (spins || *asides_of(wait));
    }
    co_guard_leave(&gate->guard, pass);
    return move;
}

__attribute__((noinline)) static co_handle contend(co_sync_wait *wait, co_handle handle)
{
    enum move move = QUEUE;
    for (unsigned spins = 0; !co_cancelled() && (move = choose(wait, spins)) == SPIN; spins++)
        for (unsigned pauses = 1U << spins; pauses; pauses--)
            co__relax();
    if (move == PASS) {
        co__finish_wait(wait, 0);
        return handle;
    }
    if (move != STEP_ASIDE)
        return co__sync_suspend(wait, handle);
    co__set_wait_state(wait, CO__WAIT_ASIDE);
    co_wake(handle);
    return NULL;
}

static inline bool is_blocked(const co_sync_wait *wait)
{
    return co__gate_blocks(wait->object, co__need_of(wait));
}

co_handle co__gate_suspend(co_sync_wait *wait, co_handle handle)
{
    struct co__gate *gate = wait->object;
    if (co__unlikely(co__flag(&gate->guard.sharing) || co__thread.budget < 0) && co__take_of(wait))
        return contend(wait, handle);
    return co__suspend_in(&gate->waiters, is_blocked, wait, handle);
}
