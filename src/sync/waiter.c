/* waiter.c: the life of a co_sync_wait, whatever it waits for: parking, cancelling, abandoning. */
#include "core/as_task.h"
#include "loop/threads.h"
#include "sync/queue.h"
#include <cawait/wait.h>

static co_guard *guard_of(const co_sync_wait *wait)
{
    if (co__unlikely(!wait->object))
        co__fatal("waited for a null channel or future, or for co_after, outside a co_select");
    return wait->object;
}

int co__sync_attempt(co_sync_wait *wait)
{
    struct co__woken woken = {0};
    co_guard *guard = guard_of(wait);
    co_guard_pass pass = co_guard_enter(guard);
    int status = wait->kind->attempt(wait, &woken);
    co__leave_and_wake(guard, pass, &woken);
    return status;
}

bool co__sync_park(co_sync_wait *wait, co_handle handle)
{
    struct co__woken woken = {0};
    co_guard *guard = guard_of(wait);
    co_guard_pass pass = co_guard_enter(guard);
    int status = wait->kind->attempt(wait, &woken);
    if (status == CO__MUST_WAIT) {
        co__enqueue(co__queue_of(wait), wait, handle, NULL);
        co_guard_leave(guard, pass);
        return true;
    }
    wait->waiter = handle;
    co__finish_wait(wait, status);
    co__leave_and_wake(guard, pass, &woken);
    return false;
}

co_handle co__sync_suspend(co_sync_wait *wait, co_handle handle)
{
    if (co__unlikely(co_cancelled())) {
        wait->status = -ECANCELED;
        co__set_wait_state(wait, CO__WAIT_IDLE);
    } else if (co__sync_park(wait, handle)) {
        return NULL;
    }
    if (!co__must_yield(CO__COST_MEMORY))
        return handle;
    co_wake(handle);
    return NULL;
}

bool co__sync_withdraw(co_sync_wait *wait)
{
    if (co__wait_state(wait) != CO__WAIT_QUEUED)
        return false;
    struct co__woken woken = {0};
    co_guard *guard = wait->object;
    co_guard_pass pass = co_guard_enter(guard);
    bool was_queued = co__wait_state(wait) == CO__WAIT_QUEUED;
    if (was_queued) {
        co__dequeue(co__queue_of(wait), wait);
        co__set_wait_state(wait, CO__WAIT_IDLE);
        if (wait->kind->withdrawn)
            wait->kind->withdrawn(wait->object, &woken);
    }
    co__leave_and_wake(guard, pass, &woken);
    return was_queued;
}

void co__sync_cancel(co_sync_wait *wait)
{
    if (co__sync_withdraw(wait)) {
        wait->status = -ECANCELED;
        co_wake(wait->waiter);
    }
}

bool co__sync_call_off(co_sync_wait *wait)
{
    if (wait->kind->ignores_cancel || !co__waiter_is_cancelled(wait->waiter))
        return false;
    wait->status = -ECANCELED;
    if (wait->select)
        co__select_call_off(wait);
    return true;
}

void co__sync_await_waker(co_handle handle)
{
    const uint8_t woken = CO__QUEUED | CO__DISMISSED; /* released by co_wake */
    for (unsigned round = 0; !(__atomic_load_n(&handle->flags, __ATOMIC_ACQUIRE) & woken); round++)
        co__back_off(round);
    co__note_acquire(handle);
}

void co__sync_abandon(co_sync_wait *wait)
{
    co__sync_withdraw(wait);
    if (co__wait_state(wait) == CO__WAIT_FINISHED) {
        co__sync_await_waker(wait->waiter);
        if (wait->status == 0 && wait->kind->undo)
            wait->kind->undo(wait);
    }
    co__sync_drop(wait);
}

CO__DEFINE_OWNING_AS_TASK(co__sync_as_task, co_sync_wait, int, co__sync_cancel, co__sync_abandon,
                          NULL, co__sync_drop);

/* Where co_wait is not allowed, it must still be reached, to say so. */
void *co__sync_answer(void *address)
{
    co_sync_wait *wait = address;
    bool is_allowed = co__thread.fiber_job || !(co__thread.dispatching || co__thread.worker);
    if (is_allowed && co_sync_wait_await_ready(wait) && wait->status > CO__LAST_PAGE)
        return (void *)(intptr_t)(co__sync_resume(wait) - 1);
    return (void *)co__sync_as_task(wait);
}
