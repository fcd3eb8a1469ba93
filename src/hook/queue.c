/* queue.c: a hash table of the queues. */
#include "hook/queue.h"
#include <cawait/guard.h>

enum { BUCKETS = 256 };

unsigned co__queued;

static struct bucket {
    _Alignas(64) co_guard guard;
    struct co__links *places;
} buckets[BUCKETS];

static struct bucket *bucket_of(const void *object)
{
    return &buckets[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> 56];
}

/* The first place in the object's queue after `place`, or from the front if that is null. */
static struct co__place_in_queue *next_for(const void *object, struct co__place_in_queue *place)
{
    struct co__links *list = bucket_of(object)->places;
    for (struct co__links *at = place ? co__links_after(list, &place->links) : list; at;
         at = co__links_after(list, at)) {
        place = co__holder(at, struct co__place_in_queue, links);
        if (place->object == object)
            return place;
    }
    return NULL;
}

static void take_out(struct co__place_in_queue *place)
{
    co__links_remove(&bucket_of(place->object)->places, &place->links);
    place->is_in = false;
    __atomic_fetch_sub(&co__queued, 1, __ATOMIC_RELAXED);
}

bool co__queue_leave(struct co__place_in_queue *place)
{
    struct bucket *bucket = bucket_of(place->object);
    co_guard_pass pass = co_guard_enter(&bucket->guard);
    bool was_in = place->is_in;
    if (was_in)
        take_out(place);
    co_guard_leave(&bucket->guard, pass);
    return was_in;
}

/* A fiber that is destroyed as it waits may have been next in line. */
static void free_place(void *memory)
{
    struct co__place_in_queue *place = memory;
    if (co__queue_leave(place))
        co__queue_nudge(place->object);
    free(place);
}

struct co__place_in_queue *co__queue_join(const void *object)
{
    static const co_fiber_key key = {free_place};
    struct co__place_in_queue *place = co__job_memory(&key, sizeof *place);
    if (!place)
        return NULL;
    *place =
        (struct co__place_in_queue){.object = object, .thread = co__thread.serial, .is_in = true};
    struct bucket *bucket = bucket_of(object);
    co_guard_pass pass = co_guard_enter(&bucket->guard);
    co__links_append(&bucket->places, &place->links);
    /* Either an unlock sees this, or our next try sees that unlock. */
    __atomic_fetch_add(&co__queued, 1, __ATOMIC_SEQ_CST);
    co_guard_leave(&bucket->guard, pass);
    return place;
}

static struct co__place_in_queue *first_of(const void *object, uintptr_t thread)
{
    struct co__place_in_queue *place = next_for(object, NULL);
    while (place && place->thread != thread)
        place = next_for(object, place);
    return place;
}

const struct co__place_in_queue *co__queue_first_here(const void *object)
{
    struct bucket *bucket = bucket_of(object);
    co_guard_pass pass = co_guard_enter(&bucket->guard);
    const struct co__place_in_queue *first = first_of(object, co__thread.serial);
    co_guard_leave(&bucket->guard, pass);
    return first;
}

void co__queue_nudge(const void *object)
{
    struct bucket *bucket = bucket_of(object);
    co_guard_pass pass = co_guard_enter(&bucket->guard);
    struct co__place_in_queue *first = next_for(object, NULL), *own;
    if (first) {
        co_event_set(&first->woken);
        if (first->thread != co__thread.serial && (own = first_of(object, co__thread.serial)))
            co_event_set(&own->woken);
    }
    co_guard_leave(&bucket->guard, pass);
}

void co__queue_wake(const void *object, bool all)
{
    struct bucket *bucket = bucket_of(object);
    co_guard_pass pass = co_guard_enter(&bucket->guard);
    for (struct co__place_in_queue *place = next_for(object, NULL), *next; place; place = next) {
        next = all ? next_for(object, place) : NULL;
        take_out(place);
        co_event_set(&place->woken);
    }
    co_guard_leave(&bucket->guard, pass);
}
