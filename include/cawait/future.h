/* cawait/future.h: one value that arrives later, from a callback, a job or any thread.
 *
 * Threads: any, for every call. None but co_future_get needs a loop. */
#ifndef CAWAIT_FUTURE_H
#define CAWAIT_FUTURE_H

#include "waiter.h"

CO_BEGIN_DECLS

struct co_future_tag;

/* A future T: one pointer, the same type in every file, which converts to and from `void *`. */
#define co_future(...) co__typed(co_future_tag, __VA_ARGS__)

/* Makes an empty future, with one owner. Returns: null when out of memory. */
#define co_future_new(...) ((co_future(__VA_ARGS__))co__future_new(sizeof(__VA_ARGS__)))

/* Adds an owner, and gives the same future. Hand that to whoever will fulfil it, and it stays valid
 * for them even if you stop waiting and free yours. */
#define co_future_share(future)                                                                    \
    ((co_future(co__value_type(future)))co__future_share(co__future_of(future)))

/* Drops one owner. The last frees the future, and any waits on it give -EPIPE. Null does nothing.
 */
#define co_future_free(future) co__future_free(co__future_of(future))

/* Stores a copy of the value, converted to T, and wakes every waiter.
 * Returns: 0, or -EALREADY if the future was set or failed before; then nothing changes. */
#define co_future_set(future, ...)                                                                 \
    __extension__({                                                                                \
        co__value_type(future) co__answer = (__VA_ARGS__);                                         \
        co__future_set(co__future_of(future), &co__answer);                                        \
    })

/* The same, with an error for the waiters instead of a value. `error` must be negative. */
#define co_future_fail(future, error) co__future_fail(co__future_of(future), error)

/* Waits for the value and copies it to `*value`, unless that is NULL. Any number may wait, and the
 * value may be read again. `value` must stay valid until the wait ends.
 *
 * Returns: 0, the error that it was failed with, or -ECANCELED.
 * Cancel:  safe. The future can still be set and waited for. */
#define co_future_get(future, value)                                                               \
    co__future_get(co__future_of(future), co__item_of(future, value))

/* The same as a plain call, which gives -EAGAIN instead of suspending and ignores cancellation. */
#define co_future_try_get(future, value) co__future_try_get(co_future_get(future, value))

/* The rest is not for users. */

struct co__future;

#define co__future_of(x) co__object_of(x, co__future, co_future_tag, "expected a co_future")

CO_API extern const struct co__wait_kind co__future_kind;

CO_API void *co__future_new(size_t size);
CO_API void *co__future_share(struct co__future *future);
CO_API void co__future_free(struct co__future *future);
CO_API int co__future_set(struct co__future *future, const void *value);
CO_API int co__future_fail(struct co__future *future, int error);

CO__INLINE co_sync_wait co__future_get(struct co__future *future, void *value)
{
    return co__sync_wait(&co__future_kind, future, value);
}

CO__INLINE int co__future_try_get(co_sync_wait wait)
{
    return co__sync_tried(&wait, co__sync_attempt(&wait));
}

CO_END_DECLS

#endif
