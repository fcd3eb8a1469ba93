/* future.c: the one-shot future. Whoever sets it copies the value to each waiter, so a woken waiter
 * never looks at the future again. */
#include "sync/queue.h"
#include <cawait/future.h>

struct co__future {
    co_guard guard; /* of all the rest */
    co_sync_wait *waiters;
    size_t owners, size;
    int status; /* CO__MUST_WAIT until it is set or failed */
    unsigned char value[];
};

static void copy_out(const struct co__future *future, const co_sync_wait *wait)
{
    if (future->status == 0 && wait->item)
        co__copy_value(wait->item, future->value, future->size);
}

static int attempt(co_sync_wait *wait, struct co__woken *woken)
{
    (void)woken;
    struct co__future *future = wait->object;
    copy_out(future, wait);
    return future->status;
}

const struct co__wait_kind co__future_kind = {
    .name = "co_future_get",
    .queue = offsetof(struct co__future, waiters),
    .attempt = attempt,
};

static int settle(struct co__future *future, int status, const void *value)
{
    struct co__woken woken = {0};
    co_guard_pass pass = co_guard_enter(&future->guard);
    bool is_first = future->status == CO__MUST_WAIT;
    if (is_first) {
        future->status = status;
        if (value)
            co__copy_value(future->value, value, future->size);
        for (co_sync_wait *wait; (wait = co__finish_next(&future->waiters, status, &woken));)
            copy_out(future, wait);
    }
    co__leave_and_wake(&future->guard, pass, &woken);
    return is_first ? 0 : -EALREADY;
}

int co__future_set(struct co__future *future, const void *value)
{
    return settle(future, 0, value);
}

int co__future_fail(struct co__future *future, int error)
{
    if (error >= 0)
        co__fatal("co_future_fail needs a negative error");
    return settle(future, error, NULL);
}

void *co__future_new(size_t size)
{
    struct co__future *future = co__frame_alloc(sizeof *future + size, _Alignof(struct co__future));
    if (future)
        *future = (struct co__future){.owners = 1, .size = size, .status = CO__MUST_WAIT};
    return future;
}

void *co__future_share(struct co__future *future)
{
    co_guard_pass pass = co_guard_enter(&future->guard);
    future->owners++;
    co_guard_leave(&future->guard, pass);
    return future;
}

void co__future_free(struct co__future *future)
{
    if (!future)
        return;
    struct co__woken woken = {0};
    co_guard_pass pass = co_guard_enter(&future->guard);
    bool is_last = --future->owners == 0;
    if (is_last)
        co__finish_all(&future->waiters, -EPIPE, &woken);
    co__leave_and_wake(&future->guard, pass, &woken);
    if (is_last)
        co__frame_free(future, sizeof *future + future->size, _Alignof(struct co__future));
}
