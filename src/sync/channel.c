/* channel.c: channels, beyond the inline paths: waiters, growing and closing.
 *
 * A sender that finds a receiver waiting puts the item straight into that wait, and a receiver that
 * makes room moves a waiting sender's item into the ring. */
#include "sync/queue.h"
#include <cawait/channel.h>
#include <string.h>

enum { FIRST_SLOTS = 16, KEPT_SLOTS = 16384 };

static size_t count_of(const struct co__chan *chan) { return chan->tail - chan->head; }

static size_t slot_size(const struct co__chan *chan) { return co__parcel_size(chan->form); }

static void move_end(size_t *end, size_t position)
{
    __atomic_store_n(end, position, __ATOMIC_RELAXED);
}

/* An empty struct takes no room, but an allocation must. */
static size_t ring_size(const struct co__chan *chan, size_t slots)
{
    return slot_size(chan) ? slots * slot_size(chan) : 1;
}

static void replace_ring(struct co__chan *chan, unsigned char *ring, size_t slots)
{
    if (chan->ring)
        co__frame_free(chan->ring, ring_size(chan, chan->slots), 1);
    chan->ring = ring;
    chan->slots = slots;
    chan->is_swollen = slots > KEPT_SLOTS && chan->capacity == CO_UNBOUNDED;
    chan->room = chan->closed ? 0 : slots < chan->capacity ? slots : chan->capacity;
}

/* Moves the items, which must fill the ring, to one of at least `wanted` slots. */
__attribute__((noinline)) static bool enlarge(struct co__chan *chan, size_t wanted)
{
    if (wanted > SIZE_MAX / 4 / sizeof(struct co__parcel))
        return false;
    size_t slots = 1;
    while (slots < wanted)
        slots *= 2;
    unsigned char *ring = co__frame_alloc(ring_size(chan, slots), 1);
    if (!ring)
        return false;
    if (chan->slots) {
        size_t wrapped = (chan->head & (chan->slots - 1)) * slot_size(chan);
        size_t older = chan->slots * slot_size(chan) - wrapped;
        memcpy(ring, chan->ring + wrapped, older);
        memcpy(ring + older, chan->ring, wrapped);
    }
    move_end(&chan->head, 0);
    move_end(&chan->tail, chan->slots);
    replace_ring(chan, ring, slots);
    return true;
}

static bool find_slot(struct co__chan *chan)
{
    return count_of(chan) < chan->slots ||
           enlarge(chan, chan->slots ? 2 * chan->slots : FIRST_SLOTS);
}

static void push(struct co__chan *chan, const struct co__parcel *parcel)
{
    co__copy_value(co__chan_advance(chan, &chan->tail, slot_size(chan)), parcel, slot_size(chan));
}

static void pop(struct co__chan *chan, struct co__parcel *parcel)
{
    co__copy_value(parcel, co__chan_advance(chan, &chan->head, slot_size(chan)), slot_size(chan));
}

static inline bool hand_over(struct co__chan *chan, const struct co__parcel *parcel,
                             struct co__woken *woken)
{
    co_sync_wait *receiver = co__finish_next(&chan->receivers, 0, woken);
    if (receiver) {
        co__copy_value(&receiver->parcel, parcel, slot_size(chan));
        receiver->is_full = true;
    }
    return receiver != NULL;
}

static inline int put(struct co__chan *chan, const struct co__parcel *parcel,
                      struct co__woken *woken)
{
    if (hand_over(chan, parcel, woken))
        return 0;
    if (chan->closed)
        return -EPIPE;
    if (count_of(chan) >= chan->capacity)
        return CO__MUST_WAIT;
    if (!find_slot(chan))
        return -ENOMEM;
    push(chan, parcel);
    return 0;
}

static inline const struct co__parcel *relieve_sender(struct co__chan *chan,
                                                      struct co__woken *woken)
{
    co_sync_wait *sender = co__finish_next(&chan->senders, 0, woken);
    if (!sender)
        return NULL;
    sender->is_full = false;
    return &sender->parcel;
}

static inline int take(struct co__chan *chan, struct co__parcel *parcel, struct co__woken *woken)
{
    const struct co__parcel *offered;
    if (count_of(chan)) {
        pop(chan, parcel);
        if (count_of(chan) < chan->capacity && (offered = relieve_sender(chan, woken)))
            push(chan, offered);
        return 0;
    }
    if ((offered = relieve_sender(chan, woken))) {
        co__copy_value(parcel, offered, slot_size(chan));
        return 0;
    }
    /* The memory of a burst goes back once the receivers have caught up. */
    if (co__unlikely(chan->is_swollen))
        replace_ring(chan, NULL, 0);
    return chan->closed ? -EPIPE : CO__MUST_WAIT;
}

__attribute__((noinline)) static int put_and_leave(struct co__chan *chan, co_guard_pass pass,
                                                   CO__PARCEL_PARAMETERS)
{
    struct co__woken woken = {0};
    int status = put(chan, &(struct co__parcel){{word0, word1, word2, word3}}, &woken);
    co__leave_and_wake(&chan->guard, pass, &woken);
    return status;
}

/* The usual case, a plain receiver on a lone thread, makes no call. */
int co__chan_put_slow(struct co__chan *chan, co_guard_pass pass, CO__PARCEL_PARAMETERS)
{
    co_sync_wait *receiver = chan->receivers;
    if (co__unlikely(!receiver || receiver->select || pass != CO__GUARD_BIASED ||
                     co__cancels_may_be_late()))
        return put_and_leave(chan, pass, word0, word1, word2, word3);
    co_handle waiter = receiver->waiter;
    co__dequeue(&chan->receivers, receiver);
    receiver->parcel = (struct co__parcel){{word0, word1, word2, word3}};
    receiver->is_full = true;
    co__finish_wait(receiver, 0);
    co_guard_leave(&chan->guard, pass);
    co_wake(waiter);
    return 0;
}

int co__chan_take_slow(struct co__chan *chan, co_guard_pass pass, struct co__parcel *parcel)
{
    struct co__woken woken = {0};
    int status = take(chan, parcel, &woken);
    co__leave_and_wake(&chan->guard, pass, &woken);
    return status;
}

static int attempt_send(co_sync_wait *wait, struct co__woken *woken)
{
    int status = co__lacks_box(wait) ? -ENOMEM : put(wait->object, &wait->parcel, woken);
    if (!status)
        wait->is_full = false;
    return status;
}

static int attempt_recv(co_sync_wait *wait, struct co__woken *woken)
{
    int status = take(wait->object, &wait->parcel, woken);
    wait->is_full = status == 0;
    return status;
}

/* The item may take the channel past its capacity. If there is no memory for that, the only place
 * left for it is where the receiver asked for it, which that coroutine's defers can see. */
static void put_back(co_sync_wait *wait)
{
    struct co__woken woken = {0};
    struct co__chan *chan = wait->object;
    co_guard_pass pass = co_guard_enter(&chan->guard);
    if (hand_over(chan, &wait->parcel, &woken)) {
        wait->is_full = false;
    } else if (find_slot(chan)) {
        move_end(&chan->head, chan->head - 1);
        memcpy(chan->ring + (chan->head & (chan->slots - 1)) * slot_size(chan), &wait->parcel,
               slot_size(chan));
        wait->is_full = false;
    }
    co__leave_and_wake(&chan->guard, pass, &woken);
    co__sync_resume(wait);
}

const struct co__wait_kind co__send_kind = {
    .name = "co_chan_send",
    .queue = offsetof(struct co__chan, senders),
    .attempt = attempt_send,
};

const struct co__wait_kind co__recv_kind = {
    .name = "co_chan_recv",
    .queue = offsetof(struct co__chan, receivers),
    .attempt = attempt_recv,
    .undo = put_back,
};

void *co__chan_new(size_t item_size, size_t capacity)
{
    struct co__chan *chan = co__frame_alloc(sizeof *chan, _Alignof(struct co__chan));
    if (!chan)
        return NULL;
    *chan = (struct co__chan){.capacity = capacity, .form = co__parcel_form(item_size)};
    if (capacity == 0 || capacity == CO_UNBOUNDED || enlarge(chan, capacity))
        return chan;
    co__chan_free(chan);
    return NULL;
}

void co__chan_close(struct co__chan *chan)
{
    struct co__woken woken = {0};
    co_guard_pass pass = co_guard_enter(&chan->guard);
    chan->closed = true;
    chan->room = 0;
    co__finish_all(&chan->receivers, -EPIPE, &woken);
    co__finish_all(&chan->senders, -EPIPE, &woken);
    co__leave_and_wake(&chan->guard, pass, &woken);
}

size_t co__chan_count(struct co__chan *chan)
{
    co_guard_pass pass = co_guard_enter(&chan->guard);
    size_t count = count_of(chan);
    co_guard_leave(&chan->guard, pass);
    return count;
}

void co__chan_free(struct co__chan *chan)
{
    if (!chan)
        return;
    co__chan_close(chan);
    while (chan->form == CO__BOXED && count_of(chan)) {
        struct co__parcel parcel;
        pop(chan, &parcel);
        co__parcel_unpack(&parcel, CO__BOXED, NULL);
    }
    replace_ring(chan, NULL, 0);
    co__frame_free(chan, sizeof *chan, _Alignof(struct co__chan));
}
