/* wheel.c: a hierarchical timer wheel that is exact to the nanosecond.
 *
 * Think of times as numbers in base 64. A timer's level is the highest digit in which its deadline
 * differs from the wheel's time, and its slot is that digit. So the first timer is in the first
 * slot of the lowest level. When that slot falls due, the wheel's time jumps to the slot's earliest
 * deadline and its timers move to lower levels. Adding and removing take constant time, a timer
 * moves at most once a level, and an idle wheel never ticks. */
#include "loop/wheel.h"

CO__INLINE void add(struct co__wheel *wheel, struct co__timer *timer)
{
    int64_t time = wheel->time, due = timer->deadline > time ? timer->deadline : time;
    unsigned level = (63U - (unsigned)__builtin_clzll((uint64_t)(due ^ time) | 1)) / CO__WHEEL_BITS;
    unsigned slot = (unsigned)(due >> (level * CO__WHEEL_BITS)) % CO__WHEEL_SLOTS;
    struct co__timer *head = &wheel->slots[level][slot];
    if (!(wheel->used[level] >> slot & 1)) {
        wheel->used[level] |= UINT64_C(1) << slot;
        wheel->levels |= 1U << level;
        co__ring_init(head);
    }
    if (head->next == head || due < head->deadline)
        head->deadline = due;
    co__ring_append(head, timer);
}

void co__wheel_add(struct co__wheel *wheel, struct co__timer *timer) { add(wheel, timer); }

/* Stopping a timer leaves its slot marked as used, until it is found empty here. */
CO__INLINE struct co__timer *first_slot(struct co__wheel *wheel)
{
    while (wheel->levels) {
        unsigned level = (unsigned)__builtin_ctz(wheel->levels);
        struct co__timer *head = &wheel->slots[level][__builtin_ctzll(wheel->used[level])];
        if (head->next != head)
            return head;
        wheel->used[level] &= wheel->used[level] - 1;
        if (!wheel->used[level])
            wheel->levels &= wheel->levels - 1;
    }
    return NULL;
}

int64_t co__wheel_next(struct co__wheel *wheel)
{
    struct co__timer *head = first_slot(wheel);
    return head ? head->deadline : CO__NEVER;
}

/* Each step along a long ring misses the cache. A scout that starts from the other end takes half
 * of those misses at the same time. */
__attribute__((noinline)) static void cascade(struct co__wheel *wheel, struct co__timer *head)
{
    struct co__timer *timer = head->next, *scout = head->previous;
    wheel->time = head->deadline;
    co__ring_init(head);
    while (timer != head) {
        struct co__timer *next = timer->next;
        __builtin_prefetch(scout);
        if (scout)
            scout = scout == timer || scout == next ? NULL : scout->previous;
        add(wheel, timer);
        timer = next;
    }
}

struct co__timer *co__wheel_take(struct co__wheel *wheel, int64_t now)
{
    for (struct co__timer *head; (head = first_slot(wheel)) && head->deadline <= now;) {
        struct co__timer *timer = head->next;
        if (timer->deadline <= head->deadline) {
            co__ring_remove(timer);
            return timer;
        }
        cascade(wheel, head);
    }
    return NULL;
}

void co__wheel_each(struct co__wheel *wheel, void (*visit)(struct co__timer *))
{
    for (unsigned level = 0; level < CO__WHEEL_LEVELS; level++)
        for (uint64_t used = wheel->used[level]; used; used &= used - 1) {
            struct co__timer *head = &wheel->slots[level][__builtin_ctzll(used)];
            for (struct co__timer *timer = head->next; timer != head; timer = timer->next)
                visit(timer);
        }
}

void co__wheel_forget(struct co__wheel *wheel)
{
    for (struct co__timer *head; (head = first_slot(wheel));)
        co__ring_remove(head->next);
    wheel->time = 0;
}
