/* queue.h: queues of waiters, and what each kind of wait must supply to use them.
 *
 * A queue is a pointer to the first of a ring of waits, and belongs to its object's guard. Waits
 * are finished under the guard but woken after it is left, because a woken job may free the object.
 */
#ifndef CO_SYNC_QUEUE_H
#define CO_SYNC_QUEUE_H

#include "core/core.h"
#include "loop/late.h"
#include <cawait/waiter.h>
#include <string.h>

/* Finished waits that have yet to be woken, in order, linked through `next`. */
struct co__woken {
    co_sync_wait *first, *last;
};

struct co__wait_kind {
    const char *name; /* of the public call; first, where loop/inspect.c looks for it */
    size_t queue;     /* where in the object its queue is */
    /* With the guard: does the work if it can. Returns the status, or CO__MUST_WAIT. */
    int (*attempt)(co_sync_wait *wait, struct co__woken *woken);
    /* With the guard, after a waiter has given up. May be null. */
    void (*withdrawn)(void *object, struct co__woken *woken);
    /* Without it: gives back what a wait got, for a coroutine that will never resume. May be null.
     */
    void (*undo)(co_sync_wait *wait);
    bool ignores_cancel;
};

/* For the mutex that a condition's wait must hold again, even if it is cancelled. */
extern const struct co__wait_kind co__relock_kind;

static inline co_sync_wait **co__queue_of(const co_sync_wait *wait)
{
    return (co_sync_wait **)((char *)wait->object + wait->kind->queue);
}

static inline void co__dequeue(co_sync_wait **queue, co_sync_wait *wait)
{
    if (co__likely(wait->next == wait)) {
        co__set_first(queue, NULL);
        return;
    }
    wait->next->previous = wait->previous;
    wait->previous->next = wait->next;
    if (*queue == wait)
        co__set_first(queue, wait->next);
}

static inline void co__finish_wait(co_sync_wait *wait, int status)
{
    wait->status = status;
    co__set_wait_state(wait, CO__WAIT_FINISHED);
}

/* Makes a case of a select its outcome. False if the select has one already. */
bool co__select_claim(co_sync_wait *wait);

/* Changes the outcome of a select, which this case has claimed, to -ECANCELED. */
void co__select_call_off(co_sync_wait *wait);

/* For a wait that has just been finished: makes it give -ECANCELED instead if its job is so. */
bool co__sync_call_off(co_sync_wait *wait);

/* Finishes the first waiter. The caller does its work, before it leaves the guard.
 * Returns: that waiter, or null if it is cancelled, or its select has gone another way. */
static inline co_sync_wait *co__finish_first(co_sync_wait **queue, int status,
                                             struct co__woken *woken)
{
    co_sync_wait *wait = *queue;
    co__dequeue(queue, wait);
    if (co__unlikely(wait->select) && !co__select_claim(wait)) {
        co__set_wait_state(wait, CO__WAIT_IDLE);
        return NULL;
    }
    wait->next = NULL;
    *(woken->first ? &woken->last->next : &woken->first) = wait;
    woken->last = wait;
    co__finish_wait(wait, status);
    return co__cancels_may_be_late() && co__sync_call_off(wait) ? NULL : wait;
}

/* The same for the first waiter that still wants it. Null if there is none. */
static inline co_sync_wait *co__finish_next(co_sync_wait **queue, int status,
                                            struct co__woken *woken)
{
    co_sync_wait *wait = NULL;
    while (*queue && !wait)
        wait = co__finish_first(queue, status, woken);
    return wait;
}

static inline void co__finish_all(co_sync_wait **queue, int status, struct co__woken *woken)
{
    while (*queue)
        co__finish_first(queue, status, woken);
}

static inline void co__wake_all(const struct co__woken *woken)
{
    for (co_sync_wait *wait = woken->first, *next; wait; wait = next) {
        next = wait->next;
        co_wake(wait->waiter);
    }
}

static inline void co__leave_and_wake(co_guard *guard, co_guard_pass pass,
                                      const struct co__woken *woken)
{
    co_guard_leave(guard, pass);
    co__wake_all(woken);
}

/* Does the wait's work, or else queues it to wake `handle`. True if it was queued. */
bool co__sync_park(co_sync_wait *wait, co_handle handle);

/* Takes a wait out of its queue. False if it was in none. */
bool co__sync_withdraw(co_sync_wait *wait);

/* For await_abandon, once somebody has finished the wait: returns when they have woken `handle`. */
void co__sync_await_waker(co_handle handle);

#endif
