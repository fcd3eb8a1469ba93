/* cond.c: the condition variable, which is two waits in a row: for a signal, then for the mutex.
 *
 * Whoever ends the first starts the second, so the coroutine wakes once, holding the mutex, and a
 * broadcast causes no stampede. */
#include "core/as_task.h"
#include "loop/links.h"
#include "loop/threads.h"
#include "sync/queue.h"
#include <cawait/locks.h>

static void lock_again(co_sync_wait *signal)
{
    co_cond_awaiter *wait = co__holder(signal, co_cond_awaiter, signal);
    co_handle handle = signal->waiter;
    if (!co__sync_park(&wait->lock, handle))
        co_wake(handle);
}

static void notify(co_cond *cond, bool everyone)
{
    struct co__woken signalled = {0};
    co_guard_pass pass = co_guard_enter(&cond->gate.guard);
    if (everyone)
        co__finish_all(&cond->gate.waiters, 0, &signalled);
    else
        co__finish_next(&cond->gate.waiters, 0, &signalled);
    co_guard_leave(&cond->gate.guard, pass);
    for (co_sync_wait *signal = signalled.first, *next; signal; signal = next) {
        next = signal->next;
        lock_again(signal);
    }
}

void co_cond_signal(co_cond *cond) { notify(cond, false); }

void co_cond_broadcast(co_cond *cond) { notify(cond, true); }

void co_cond_awaiter_await_suspend(co_cond_awaiter *wait, co_handle handle)
{
    co_mutex *mutex = wait->lock.object;
    wait->lock.kind = &co__relock_kind;
    co__set_wait_state(&wait->lock, CO__WAIT_IDLE);
    co__sync_park(&wait->signal, handle);
    co_mutex_unlock(mutex);
}

void co_cond_awaiter_await_cancel(co_cond_awaiter *wait)
{
    if (co__sync_withdraw(&wait->signal)) {
        wait->signal.status = -ECANCELED;
        lock_again(&wait->signal);
    }
}

void co_cond_awaiter_await_abandon(co_cond_awaiter *wait)
{
    bool holds_mutex = false;
    if (!co__sync_withdraw(&wait->signal)) {
        /* Another thread may be between the two waits. */
        for (unsigned round = 0; co__wait_state(&wait->lock) == CO__WAIT_IDLE; round++)
            co__back_off(round);
        holds_mutex = !co__sync_withdraw(&wait->lock);
        if (holds_mutex)
            co__sync_await_waker(wait->lock.waiter);
        if (wait->signal.status == 0)
            co_cond_signal(wait->signal.object);
    }
    /* The caller held the mutex and will unlock it, but there is no waiting for it here. So it is
     * booked as a second holder, and the mutex is free once both have unlocked. */
    if (!holds_mutex)
        co__gate_add(wait->lock.object, -1, INT64_MIN + 1, 0, "a co_mutex is corrupt");
}

CO__DEFINE_AS_TASK(co__cond_as_task, co_cond_awaiter, int, co_cond_awaiter_await_cancel,
                   co_cond_awaiter_await_abandon, NULL);
