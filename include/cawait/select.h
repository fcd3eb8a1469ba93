/* cawait/select.h: waiting for exactly one of several sends, receives, locks and timers. */
#ifndef CAWAIT_SELECT_H
#define CAWAIT_SELECT_H

#include "duration.h"
#include "waiter.h"

CO_BEGIN_DECLS

/* Waits until one case can be done, and does that one alone: the others send, take and lock
 * nothing. If several can, it picks at random, so none starves. A case is co_after, or any wait on
 * a channel, mutex, read-write lock, semaphore, event, latch or future. A case on a null channel or
 * future is never picked. I/O, tasks and jobs cannot be cases: race those with co_first.
 *
 *     switch (co_await co_select(&status, co_chan_recv(in, &v), co_after(co_ms(50)))) ...
 *
 * The cases last to the end of the enclosing block; a task made of the select has its own copy.
 *
 * Returns: the index of the case, whose own result, such as 0 or -EPIPE, goes to `*status` unless
 *          that is NULL. Or -ECANCELED, which goes there too.
 * Cancel:  safe. -ECANCELED means that no case was done.
 * Threads: any. */
#define co_select(status, ...) co_select_array(co__pointer_to(int, status), CO__CASES(__VA_ARGS__))

/* The same, but of the cases that can be done at once, it picks the first. */
#define co_select_ordered(status, ...)                                                             \
    co_select_array_ordered(co__pointer_to(int, status), CO__CASES(__VA_ARGS__))

#define CO__CASES(...)                                                                             \
    (co_sync_wait[]){__VA_ARGS__}, sizeof((co_sync_wait[]){__VA_ARGS__}) / sizeof(co_sync_wait)

typedef struct co_select_wait {
    co_task(int) (*as_task)(const void *wait);
    co_sync_wait *cases;
    size_t count;
    int *status;
    bool is_ordered, owns_cases;
    co_handle handle; /* null unless it has suspended */
    co_guard guard;
    int outcome; /* under `guard`: what the select gives, once that is decided */
    struct co__timer timer;
    int timer_case;
} co_select_wait;

CO_API co_task(int) co__select_as_task(const void *wait);

/* co_select over an array, which must stay put until the wait ends. It uses the cases up: fill the
 * array again before the next select. */
CO__INLINE co_select_wait co_select_array(int *status, co_sync_wait *cases, size_t count)
{
    /* gcc would build it on the stack after a memset, and stall when it copied it from there. */
    co_select_wait select = {co__select_as_task,
                             cases,
                             count,
                             status,
                             false,
                             false,
                             NULL,
                             {0, 0, 0, 0, 0, 0},
                             0,
                             {NULL, NULL, 0, {NULL}, false, false, 0},
                             0};
    return select;
}

CO__INLINE co_select_wait co_select_array_ordered(int *status, co_sync_wait *cases, size_t count)
{
    co_select_wait select = co_select_array(status, cases, count);
    select.is_ordered = true;
    return select;
}

CO_API extern const struct co__wait_kind co__after_kind;

/* A case that is picked, with status 0, if no other can be done within `delay`. With no delay, the
 * select never waits. Awaiting it outside a select aborts: use co_sleep there. */
CO__INLINE co_sync_wait co_after(co_duration delay)
{
    co_sync_wait wait = co__sync_wait(&co__after_kind, NULL, NULL);
    wait.parcel.words[0] = (uint64_t)delay.ns;
    return wait;
}

/* Does a whole select if it finds a case that need not wait. Gives its index, or else -1. */
CO_API int co__select_try(co_sync_wait *cases, size_t count, int *status, bool is_ordered);
CO_API int co__select_conclude(co_select_wait *select);

CO__INLINE bool co_select_wait_await_ready(co_select_wait *select)
{
    select->outcome =
        co__select_try(select->cases, select->count, select->status, select->is_ordered);
    return select->outcome >= 0;
}
CO_API bool co_select_wait_await_suspend(co_select_wait *select, co_handle handle);
CO_API void co_select_wait_await_cancel(co_select_wait *select);
CO_API void co_select_wait_await_abandon(co_select_wait *select);
CO_API void co_select_wait_await_discard(co_select_wait *select);

CO__INLINE int co_select_wait_await_resume(co_select_wait *select)
{
    if (select->handle)
        return co__select_conclude(select);
    if (select->owns_cases)
        co_select_wait_await_discard(select);
    return select->outcome;
}

CO_END_DECLS

#endif
