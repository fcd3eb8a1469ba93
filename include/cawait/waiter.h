/* cawait/waiter.h: the one awaiter behind every channel, lock, event and future.
 *
 * Each of those is a guard and a queue of waiters. A wait that can finish at once does so inline;
 * otherwise it joins the queue, and whoever makes it possible finishes it on its behalf and then
 * wakes it. So nobody can jump the queue, and a woken wait never has to try again.
 *
 * Users need only the name co_sync_wait, to make an array of cases for co_select_array. */
#ifndef CAWAIT_WAITER_H
#define CAWAIT_WAITER_H

#include "executor.h"
#include "guard.h"

#include <errno.h>

CO_BEGIN_DECLS

/* The status of a wait that cannot finish yet. Every real status is 0 or negative. */
enum { CO__MUST_WAIT = 1 };

enum co__wait_state {
    CO__WAIT_IDLE,
    CO__WAIT_QUEUED,
    CO__WAIT_FINISHED, /* has its status; its coroutine is woken, or about to be */
    CO__WAIT_ASIDE     /* has done nothing, and will try again when its coroutine's turn comes */
};

/* An item in transit. A small one is carried. A large one is in a box that the parcel owns, and
 * the first two words are the box's address and size. */
struct co__parcel {
    uint64_t words[4];
};

/* A parcel's form is the size of the item that it carries, or this. */
enum { CO__BOXED = 255 };

/* It holds no union, and the inline code never gives its address away. So the compiler keeps a wait
 * in registers, and stores it only if the coroutine suspends. */
typedef struct co_sync_wait {
    co_task(int) (*as_task)(const void *wait);
    const struct co__wait_kind *kind;
    void *object;             /* the channel, gate or future, which starts with its guard */
    void *item;               /* where what it gets is to go; may be null */
    struct co__parcel parcel; /* or, for a wait with no item, its other arguments */
    int status;
    uint8_t state, form;
    bool is_full; /* `parcel` has yet to be unpacked or thrown away */
    uint8_t held; /* by a select that is starting: 1 + the pass to the object's guard, or 0 */

    /* While it is in a queue, the whole wait belongs to whoever holds the object's guard. */
    struct co_sync_wait *next, *previous;
    co_handle waiter;
    struct co_select_wait *select; /* if it is a case of one */
} co_sync_wait;

CO_API co_task(int) co__sync_as_task(const void *wait);

CO__INLINE co_sync_wait co__sync_wait(const struct co__wait_kind *kind, void *object, void *item)
{
    co_sync_wait wait = {co__sync_as_task, kind, object, item, {{0}}, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    return wait;
}

CO__INLINE uint8_t co__parcel_form(size_t size)
{
    return (uint8_t)(size <= sizeof(struct co__parcel) ? size : (size_t)CO__BOXED);
}

/* How many of a parcel's bytes matter. */
CO__INLINE size_t co__parcel_size(uint8_t form)
{
    return form == CO__BOXED ? 2 * sizeof(uint64_t) : form;
}

CO__INLINE struct co__parcel co__parcel_load(const void *from, size_t size)
{
    struct co__parcel parcel = {{0}};
    __builtin_memcpy(&parcel, from, size);
    return parcel;
}

/* A parcel goes to a call in registers: reading it back from memory in wider pieces would stall. */
#define CO__PARCEL_PARAMETERS uint64_t word0, uint64_t word1, uint64_t word2, uint64_t word3
#define CO__WORDS_OF(p) (p)->words[0], (p)->words[1], (p)->words[2], (p)->words[3]

CO_API void co__parcel_store_slow(void *to, size_t size, CO__PARCEL_PARAMETERS);

/* After a suspension the size is no longer a constant, so the common ones are picked out. */
CO__INLINE void co__parcel_store(void *to, const struct co__parcel *parcel, size_t size)
{
    uint64_t first = parcel->words[0];
    if (co__likely(size == sizeof(uint64_t))) {
        __builtin_memcpy(to, &first, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        __builtin_memcpy(to, &first, sizeof(uint32_t));
    } else if (__builtin_constant_p(size)) {
        struct co__parcel copy = *parcel;
        __builtin_memcpy(to, &copy, size);
    } else {
        co__parcel_store_slow(to, size, CO__WORDS_OF(parcel));
    }
}

/* The box's address is null when out of memory. */
CO__INLINE struct co__parcel co__box(const void *item, size_t size)
{
    void *box = co__frame_alloc(size, 1);
    struct co__parcel parcel = {{(uintptr_t)box, size}};
    if (box)
        __builtin_memcpy(box, item, size);
    return parcel;
}

/* Frees the box. A null `item` throws the contents away. */
CO_API void co__unbox(uint64_t box, uint64_t size, void *item);

CO__INLINE void co__parcel_unpack(const struct co__parcel *parcel, uint8_t form, void *item)
{
    if (co__unlikely(form == CO__BOXED))
        co__unbox(parcel->words[0], parcel->words[1], item);
    else if (item)
        co__parcel_store(item, parcel, form);
}

/* Takes the guard and does the wait's work if it can. Returns its status, or CO__MUST_WAIT. */
CO_API int co__sync_attempt(co_sync_wait *wait);

/* Like each `suspend` below, gives null, or `handle` if it is to go on at once. */
CO_API co_handle co__sync_suspend(co_sync_wait *wait, co_handle handle);
CO_API void co__sync_cancel(co_sync_wait *wait);
CO_API void co__sync_abandon(co_sync_wait *wait);

/* Written under the guard. Reading it without lets a finished wait keep away from an object that
 * may have been freed. */
CO__INLINE enum co__wait_state co__wait_state(const co_sync_wait *wait)
{
    return (enum co__wait_state)__atomic_load_n(&wait->state, __ATOMIC_ACQUIRE);
}

CO__INLINE void co__set_wait_state(co_sync_wait *wait, enum co__wait_state state)
{
    __atomic_store_n(&wait->state, (uint8_t)state, __ATOMIC_RELEASE);
}

/* A receiver peeks at its channel's senders without the guard. */
CO__INLINE void co__set_first(co_sync_wait **queue, co_sync_wait *first)
{
    __atomic_store_n(queue, first, __ATOMIC_RELAXED);
}

CO__INLINE void co__enqueue(co_sync_wait **queue, co_sync_wait *wait, co_handle waiter,
                            struct co_select_wait *select)
{
    co_sync_wait *first = *queue;
    wait->waiter = waiter;
    wait->select = select;
    if (co__unlikely(first)) {
        wait->next = first;
        wait->previous = first->previous;
        first->previous = first->previous->next = wait;
    } else {
        wait->next = wait->previous = wait;
        co__set_first(queue, wait);
    }
    co__set_wait_state(wait, CO__WAIT_QUEUED);
}

/* await_suspend, with a short cut for the usual case: a lone thread, and a wait that is still
 * blocked. Inlined with a known `is_blocked`, that makes no call. */
CO__INLINE co_handle co__suspend_in(co_sync_wait **queue, bool (*is_blocked)(const co_sync_wait *),
                                    co_sync_wait *wait, co_handle handle)
{
    co_guard *guard = (co_guard *)wait->object;
    if (co__likely(handle->context && co__is_calm(handle->context) &&
                   co__guard_enter_biased(guard))) {
        bool parks = is_blocked(wait);
        if (co__likely(parks))
            co__enqueue(queue, wait, handle, NULL);
        co_guard_leave(guard, CO__GUARD_BIASED);
        if (co__likely(parks))
            return NULL;
    }
    return co__sync_suspend(wait, handle);
}

/* False if the job is cancelled or has had its share of the thread: await_suspend sees to both. */
CO__INLINE bool co__sync_may_hurry(void)
{
    return co__likely(!co__must_yield(CO__COST_MEMORY) && !co_cancelled());
}

CO__INLINE int co__sync_resume(co_sync_wait *wait)
{
    if (wait->is_full)
        co__parcel_unpack(&wait->parcel, wait->form, wait->item);
    wait->is_full = false;
    return wait->status;
}

/* Frees what a wait that will not be resumed still carries. */
CO__INLINE void co__sync_drop(co_sync_wait *wait)
{
    if (wait->is_full)
        co__parcel_unpack(&wait->parcel, wait->form, NULL);
    wait->is_full = false;
}

/* A `try` form is a wait that stops at its first attempt. */
CO__INLINE int co__sync_tried(co_sync_wait *wait, int status)
{
    wait->status = status == CO__MUST_WAIT ? -EAGAIN : status;
    return co__sync_resume(wait);
}

/* True unless an attempt gave CO__MUST_WAIT. */
CO__INLINE bool co__sync_settle(co_sync_wait *wait, int status)
{
    if (status == CO__MUST_WAIT)
        return false;
    wait->status = status;
    return true;
}

CO__INLINE bool co_sync_wait_await_ready(co_sync_wait *wait)
{
    return co__sync_may_hurry() && co__sync_settle(wait, co__sync_attempt(wait));
}

/* Gives the awaiter type A the rest of its hooks. A is another name for co_sync_wait, there so that
 * the translator can pick an inline await_ready and a direct `suspend`. */
#define CO__SYNC_HOOKS(A, suspend)                                                                 \
    CO__INLINE co_handle A##_await_suspend(co_sync_wait *wait, co_handle handle)                   \
    {                                                                                              \
        return suspend(wait, handle);                                                              \
    }                                                                                              \
    CO__INLINE void A##_await_cancel(co_sync_wait *wait) { co__sync_cancel(wait); }                \
    CO__INLINE void A##_await_abandon(co_sync_wait *wait) { co__sync_abandon(wait); }              \
    CO__INLINE void A##_await_discard(co_sync_wait *wait) { co__sync_drop(wait); }                 \
    CO__INLINE int A##_await_resume(co_sync_wait *wait) { return co__sync_resume(wait); }

CO__SYNC_HOOKS(co_sync_wait, co__sync_suspend)

/* The object behind a co_chan(T) or a co_future(T). */
#define co__object_of(x, type, tag, message)                                                       \
    __extension__({                                                                                \
        co__auto co__object = (x);                                                                 \
        co__require_kind(co__object, tag, message);                                                \
        (struct type *)(void *)co__object;                                                         \
    })

/* `item`, which must point to x's value type or be NULL. */
#ifndef __cplusplus
#define co__item_of(x, item)                                                                       \
    __extension__ _Generic(1 ? (item) : (co__value_type(x) *)0, co__value_type(x) *                \
                           : co__pointer_to(co__value_type(x), item))
#else
extern "C++" {
template <class T> T *co__exactly(T *item) { return item; }
}
#define co__item_of(x, item) co__exactly<co__value_type(x)>(item)
#endif

CO_END_DECLS

#endif
