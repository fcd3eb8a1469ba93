/* wheel.h: the set of running timers. It takes no lock and reads no clock. */
#ifndef CO_LOOP_WHEEL_H
#define CO_LOOP_WHEEL_H

#include <cawait/duration.h>

#define CO__NEVER INT64_MAX

enum { CO__WHEEL_BITS = 6, CO__WHEEL_SLOTS = 1 << CO__WHEEL_BITS, CO__WHEEL_LEVELS = 11 };

/* Zeroed, it is empty. */
struct co__wheel {
    int64_t time;    /* no timer is due before this */
    unsigned levels; /* a bit for each level that has a slot in use */
    uint64_t used[CO__WHEEL_LEVELS];
    /* Each heads a ring of timers, and its deadline is no later than any of theirs. */
    struct co__timer slots[CO__WHEEL_LEVELS][CO__WHEEL_SLOTS];
};

void co__wheel_add(struct co__wheel *wheel, struct co__timer *timer);

/* A time no later than the first deadline, or CO__NEVER if the wheel is empty. */
int64_t co__wheel_next(struct co__wheel *wheel);

/* Removes the first timer if it is due. Those with one deadline come in the order they were added.
 */
struct co__timer *co__wheel_take(struct co__wheel *wheel, int64_t now);

/* Calls visit(timer) for every timer, in no order. It must not change the wheel. */
void co__wheel_each(struct co__wheel *wheel, void (*visit)(struct co__timer *));

/* Stops every timer. */
void co__wheel_forget(struct co__wheel *wheel);

static inline void co__ring_init(struct co__timer *head) { head->next = head->previous = head; }

static inline void co__ring_append(struct co__timer *head, struct co__timer *timer)
{
    timer->next = head;
    timer->previous = head->previous;
    head->previous->next = timer;
    head->previous = timer;
}

static inline void co__ring_remove(struct co__timer *timer)
{
    timer->previous->next = timer->next;
    timer->next->previous = timer->previous;
    timer->next = NULL;
}

/* False if it was in no ring. */
static inline bool co__ring_leave(struct co__timer *timer)
{
    if (!timer->next)
        return false;
    co__ring_remove(timer);
    return true;
}

#endif
