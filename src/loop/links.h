/* links.h: an intrusive queue that is one pointer wide, and that any member can leave at once.
 *
 * The members form a circle, and the queue points at the oldest. Null is the empty queue. */
#ifndef CO_LOOP_LINKS_H
#define CO_LOOP_LINKS_H

#include <stddef.h>

struct co__links {
    struct co__links *next, *previous; /* `next` is null outside a queue */
};

/* The `type` whose `member` is at `pointer`. */
#define co__holder(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void co__links_append(struct co__links **queue, struct co__links *member)
{
    struct co__links *first = *queue;
    if (first) {
        member->next = first;
        member->previous = first->previous;
        first->previous->next = member;
        first->previous = member;
    } else {
        *queue = member->next = member->previous = member;
    }
}

static inline void co__links_remove(struct co__links **queue, struct co__links *member)
{
    if (member->next == member) {
        *queue = NULL;
    } else {
        member->previous->next = member->next;
        member->next->previous = member->previous;
        if (*queue == member)
            *queue = member->next;
    }
    member->next = NULL;
}

/* Removes and gives the oldest member, or null. */
static inline struct co__links *co__links_take(struct co__links **queue)
{
    struct co__links *first = *queue;
    if (first)
        co__links_remove(queue, first);
    return first;
}

/* The member after `member`, or null if it is the last. */
static inline struct co__links *co__links_after(struct co__links *queue, struct co__links *member)
{
    return member->next == queue ? NULL : member->next;
}

#endif
