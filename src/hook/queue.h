/* queue.h: the fibers that wait for a pthread mutex or condition variable, found by its address.
 * The object itself stays glibc's, so plain threads go on using it as before. */
#ifndef CO_HOOK_QUEUE_H
#define CO_HOOK_QUEUE_H

#include "hook/hook.h"
#include "loop/links.h"
#include <cawait/event.h>

/* A job's place in a queue. It is in one at most. */
struct co__place_in_queue {
    co_event woken;
    const void *object;
    uintptr_t thread;
    struct co__links links; /* under the queue's guard, as is `is_in` */
    bool is_in;
};

/* How many places are taken in all. */
extern unsigned co__queued;

static inline bool co__any_queued(void) { return __atomic_load_n(&co__queued, __ATOMIC_SEQ_CST); }

/* Puts the running job at the back. Null when out of memory. */
struct co__place_in_queue *co__queue_join(const void *object);

/* False if a wake-up has taken it out already. */
bool co__queue_leave(struct co__place_in_queue *place);

/* This thread's first place in the object's queue, or null. Good only for comparing. */
const struct co__place_in_queue *co__queue_first_here(const void *object);

/* Wakes the first, and this thread's first. They stay in the queue. */
void co__queue_nudge(const void *object);

/* Takes out and wakes the first, or all. */
void co__queue_wake(const void *object, bool all);

#endif
