/* gate.c: queueing at the counter behind mutexes, semaphores, events and latches. */
#include "sync/queue.h"
#include <cawait/gate.h>

static int attempt(co_sync_wait *wait, struct co__woken *woken)
{
    (void)woken;
    return co__gate_pass(wait->object, co__need_of(wait), co__take_of(wait));
}

static inline void admit(void *object, struct co__woken *woken)
{
    struct co__gate *gate = object;
    while (gate->waiters && gate->level >= co__need_of(gate->waiters)) {
        co_sync_wait *wait = co__finish_first(&gate->waiters, 0, woken);
        if (wait)
            gate->level -= co__take_of(wait);
    }
}

void co__gate_admit(struct co__gate *gate, co_guard_pass pass)
{
    struct co__woken woken = {0};
    admit(gate, &woken);
    gate->handed_on_by = co__thread.context;
    co__leave_and_wake(&gate->guard, pass, &woken);
}

static void give_back(co_sync_wait *wait)
{
    int64_t taken = co__take_of(wait);
    if (taken)
        co__gate_add(wait->object, taken, INT64_MIN, INT64_MAX - taken,
                     "a co_semaphore overflowed");
}

/* These differ only in the name that a dump or a trace shows. When a waiter withdraws, others are
 * admitted, since a large request may have held up smaller ones. */
#define GATE_KIND(call)                                                                            \
    {                                                                                              \
        .name = (call), .queue = offsetof(struct co__gate, waiters), .attempt = attempt,           \
        .withdrawn = admit, .undo = give_back                                                      \
    }

const struct co__wait_kind co__mutex_lock_kind = GATE_KIND("co_mutex_lock");
const struct co__wait_kind co__rwlock_read_kind = GATE_KIND("co_rwlock_read");
const struct co__wait_kind co__rwlock_write_kind = GATE_KIND("co_rwlock_write");
const struct co__wait_kind co__semaphore_acquire_kind = GATE_KIND("co_semaphore_acquire");
const struct co__wait_kind co__cond_wait_kind = GATE_KIND("co_cond_wait");
const struct co__wait_kind co__event_wait_kind = GATE_KIND("co_event_wait");
const struct co__wait_kind co__latch_wait_kind = GATE_KIND("co_latch_wait");

const struct co__wait_kind co__relock_kind = {
    .name = "co_cond_wait",
    .queue = offsetof(struct co__gate, waiters),
    .attempt = attempt,
    .withdrawn = admit,
    .undo = give_back,
    .ignores_cancel = true,
};
