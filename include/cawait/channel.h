/* cawait/channel.h: typed queues between jobs, fibers and threads.
 *
 * Any number of senders and receivers may use a channel, on any threads. Items leave in the order
 * they came, and waiting senders and receivers are served in the order they came. An item of more
 * than 32 bytes travels in an allocation of its own. */
#ifndef CAWAIT_CHANNEL_H
#define CAWAIT_CHANNEL_H

#include "waiter.h"

CO_BEGIN_DECLS

struct co_chan_tag;

/* A channel of T: one pointer, the same type in every file. */
#define co_chan(...) co__typed(co_chan_tag, __VA_ARGS__)

/* A capacity: senders never wait, and the channel grows. */
#define CO_UNBOUNDED SIZE_MAX

/* Makes a channel that holds up to `capacity` items. With 0, each send waits for a receiver.
 * Returns: null when out of memory. */
#define co_chan_new(T, capacity) ((co_chan(T))co__chan_new(sizeof(T), capacity))

/* Puts a copy of the value, converted to T, at the back, suspending while there is no room.
 *
 * Returns: 0; -EPIPE once the channel is closed; -ECANCELED; or -ENOMEM, for an item of more than
 *          32 bytes or a channel that has to grow. Only 0 means that it was sent.
 * Cancel:  safe. If the item has gone, you get 0 and your next wait is cancelled.
 * Threads: any. */
#define co_chan_send(chan, ...) co__chan_sending(co__chan_send, chan, __VA_ARGS__)

/* Moves the oldest item to `*item`, suspending while there is none. `item` must stay valid until
 * the wait ends, and is written only if it gives 0. NULL throws the item away.
 *
 * Returns: 0, -EPIPE once the channel is closed and empty, or -ECANCELED.
 * Cancel:  safe. -ECANCELED means nothing was taken. If an item and a cancel race and the item
 *          wins, you get 0 and your next wait is cancelled. If the coroutine is destroyed after an
 *          item has woken it, the item goes back to the front of the channel.
 * Threads: any. You resume on your own executor, never inside the sender. */
#define co_chan_recv(chan, item)                                                                   \
    co__chan_recv(co__chan_of(chan), co__item_of(chan, item), sizeof(co__value_type(chan)))

/* The same as plain calls, which give -EAGAIN instead of suspending and ignore cancellation. */
#define co_chan_try_send(chan, ...) co__chan_sending(co__chan_try_send, chan, __VA_ARGS__)
#define co_chan_try_recv(chan, item) co__chan_try_recv(co_chan_recv(chan, item))

/* Refuses further items. Waiting senders and receivers get -EPIPE; the items already in the channel
 * can still be received. Closing again does nothing.
 * Threads: any. */
#define co_chan_close(chan) co__chan_close(co__chan_of(chan))

/* How many items the channel holds; other threads may have changed that already. */
#define co_chan_count(chan) co__chan_count(co__chan_of(chan))

/* Closes the channel, and frees it and the items in it. Null does nothing. No other thread may be
 * using it. Waits that it has woken may still resume, but not be destroyed. */
#define co_chan_free(chan) co__chan_free(co__chan_of(chan))

/* The rest is not for users. */

/* Receivers wait only while it is empty, and senders only while it holds `capacity` or more. All
 * of it is under the guard, but a receiver may peek at `head`, `tail` and `senders`. */
struct co__chan {
    co_guard guard;
    size_t head, tail; /* they only count up, and wrap; the slot is `& (slots - 1)` */
    size_t room;       /* how many it may hold without more thought; 0 once closed */
    co_sync_wait *receivers, *senders;
    unsigned char *ring; /* of parcels, cut to size */
    size_t slots;        /* a power of two, or 0 */
    size_t capacity;
    uint8_t form;
    bool closed;
    bool is_swollen; /* the ring is to be freed once a receiver finds it empty */
};

typedef struct co_sync_wait co_send_wait;
typedef struct co_sync_wait co_recv_wait;

#define co__chan_of(chan) co__object_of(chan, co__chan, co_chan_tag, "expected a co_chan")

#define co__chan_sending(call, chan, ...)                                                          \
    __extension__({                                                                                \
        co__value_type(chan) co__sent = (__VA_ARGS__);                                             \
        call(co__chan_of(chan), &co__sent, sizeof(co__value_type(chan)));                          \
    })

CO_API extern const struct co__wait_kind co__send_kind, co__recv_kind;

CO_API void *co__chan_new(size_t item_size, size_t capacity);
CO_API void co__chan_close(struct co__chan *chan);
CO_API size_t co__chan_count(struct co__chan *chan);
CO_API void co__chan_free(struct co__chan *chan);

/* Each leaves the guard, and returns a status or CO__MUST_WAIT. */
CO_API int co__chan_put_slow(struct co__chan *chan, co_guard_pass pass, CO__PARCEL_PARAMETERS);
CO_API int co__chan_take_slow(struct co__chan *chan, co_guard_pass pass, struct co__parcel *parcel);

/* Moves `head` or `tail` on, and gives the slot that it was at. */
CO__INLINE void *co__chan_advance(struct co__chan *chan, size_t *end, size_t size)
{
    size_t position = *end;
    __atomic_store_n(end, position + 1, __ATOMIC_RELAXED);
    return chan->ring + (position & (chan->slots - 1)) * size;
}

CO__INLINE co_send_wait co__chan_send(struct co__chan *chan, const void *item, size_t size)
{
    co_sync_wait wait = co__sync_wait(&co__send_kind, chan, NULL);
    wait.form = co__parcel_form(size);
    /* Given `size`, gcc -O0 warns of an overflow in the arm that a large item never takes. */
    size_t carried = size > sizeof wait.parcel ? 0 : size;
    wait.parcel = size > sizeof wait.parcel ? co__box(item, size) : co__parcel_load(item, carried);
    wait.is_full = size > sizeof wait.parcel && wait.parcel.words[0];
    return wait;
}

CO__INLINE co_recv_wait co__chan_recv(struct co__chan *chan, void *item, size_t size)
{
    co_sync_wait wait = co__sync_wait(&co__recv_kind, chan, item);
    wait.form = co__parcel_form(size);
    return wait;
}

CO__INLINE bool co__lacks_box(const co_sync_wait *send)
{
    return send->form == CO__BOXED && !send->is_full;
}

CO__INLINE int co__chan_put(co_sync_wait *wait)
{
    struct co__chan *chan = (struct co__chan *)wait->object;
    size_t size = co__parcel_size(wait->form);
    int status = 0;
    if (co__unlikely(co__lacks_box(wait)))
        return -ENOMEM;
    co_guard_pass pass = co_guard_enter(&chan->guard);
    if (co__likely(!chan->receivers && chan->tail - chan->head < chan->room)) {
        co__parcel_store(co__chan_advance(chan, &chan->tail, size), &wait->parcel, size);
        co_guard_leave(&chan->guard, pass);
    } else {
        status = co__chan_put_slow(chan, pass, CO__WORDS_OF(&wait->parcel));
    }
    if (!status)
        wait->is_full = false;
    return status;
}

CO__INLINE int co__chan_take(co_sync_wait *wait)
{
    struct co__chan *chan = (struct co__chan *)wait->object;
    size_t size = co__parcel_size(wait->form);
    co_guard_pass pass = co_guard_enter(&chan->guard);
    if (co__likely(chan->head != chan->tail && !chan->senders)) {
        wait->parcel = co__parcel_load(co__chan_advance(chan, &chan->head, size), size);
        co_guard_leave(&chan->guard, pass);
    } else if (!chan->senders && !chan->closed) {
        co_guard_leave(&chan->guard, pass);
        return CO__MUST_WAIT;
    } else {
        struct co__parcel copy; /* so that the wait itself can stay in registers */
        int status = co__chan_take_slow(chan, pass, &copy);
        if (status)
            return status;
        wait->parcel = co__parcel_load(&copy, size);
    }
    wait->is_full = true;
    return 0;
}

CO__INLINE int co__chan_try_send(struct co__chan *chan, const void *item, size_t size)
{
    co_sync_wait wait = co__chan_send(chan, item, size);
    return co__sync_tried(&wait, co__chan_put(&wait));
}

CO__INLINE int co__chan_try_recv(co_sync_wait wait)
{
    return co__sync_tried(&wait, co__chan_take(&wait));
}

CO__INLINE bool co_send_wait_await_ready(co_sync_wait *wait)
{
    return co__sync_may_hurry() && co__sync_settle(wait, co__chan_put(wait));
}

/* If it looks as if there is nothing to take, await_suspend will make sure. */
CO__INLINE bool co_recv_wait_await_ready(co_sync_wait *wait)
{
    struct co__chan *chan = (struct co__chan *)wait->object;
    if (__atomic_load_n(&chan->head, __ATOMIC_RELAXED) ==
            __atomic_load_n(&chan->tail, __ATOMIC_RELAXED) &&
        !__atomic_load_n(&chan->senders, __ATOMIC_RELAXED))
        return false;
    return co__sync_may_hurry() && co__sync_settle(wait, co__chan_take(wait));
}

CO__INLINE bool co__send_is_blocked(const co_sync_wait *wait)
{
    const struct co__chan *chan = (const struct co__chan *)wait->object;
    return co__likely(chan->tail - chan->head >= chan->capacity) && co__likely(!chan->receivers) &&
           co__likely(!chan->closed) && co__likely(!co__lacks_box(wait));
}

CO__INLINE bool co__recv_is_blocked(const co_sync_wait *wait)
{
    const struct co__chan *chan = (const struct co__chan *)wait->object;
    return !((chan->tail - chan->head) | (uintptr_t)chan->senders | chan->closed |
             chan->is_swollen);
}

CO__INLINE co_handle co__send_suspend(co_sync_wait *wait, co_handle handle)
{
    struct co__chan *chan = (struct co__chan *)wait->object;
    return co__suspend_in(&chan->senders, co__send_is_blocked, wait, handle);
}

CO__INLINE co_handle co__recv_suspend(co_sync_wait *wait, co_handle handle)
{
    struct co__chan *chan = (struct co__chan *)wait->object;
    return co__suspend_in(&chan->receivers, co__recv_is_blocked, wait, handle);
}

CO__SYNC_HOOKS(co_send_wait, co__send_suspend)
CO__SYNC_HOOKS(co_recv_wait, co__recv_suspend)

CO_END_DECLS

#endif
