/* cawait/fork.h: a worker's deque of forks, and the common cases of pushing one and taking it back,
 * which are inline in co_spawn and in the await of a job. Not for users. */
#ifndef CAWAIT_FORK_H
#define CAWAIT_FORK_H

#include "executor.h"
#include "guard.h"

CO_BEGIN_DECLS

enum { CO__MOST_SPARES = 64 };

/* co__thread.worker points to one. */
struct co__deque {
    /* Written only by the owner; `slots` and `mask` under the guard. */
    long tail;
    long limit; /* the owner may push up to here without looking at `head` */
    co_handle *slots;
    long mask;
    co_executor *pool;
    co_executor *quick_for; /* the same, but null if it is fenced or has no slots yet */
    const unsigned *idle;   /* the pool's */
    int joins_left;         /* before the owner looks whether other jobs are waiting for it */
    bool fenced;            /* there is no membarrier, so the owner fences for itself */

    long head __attribute__((__aligned__(64))); /* written under the guard */
    co_guard guard;

    /* Jobs that the owner has taken back and run. In the thread's lists of frames, a job would
     * often share one with its task, and each fork and join would make two dependent steps there.
     */
    size_t spare_count __attribute__((__aligned__(64)));
    size_t most_spares; /* 0 until a job has come from those lists, which a checker leaves empty */
    struct co__job *spares[CO__MOST_SPARES];
};

/* The two counts in a pool's `idle`. */
enum { CO__SLEEPER = 1, CO__SEARCHER = 1 << 16 };

/* Are some asleep and none searching? Read after making work visible; a worker that goes to sleep
 * changes `idle` and then looks for work, so one of the two sees the other. */
CO__INLINE bool co__needs_waking(const unsigned *idle)
{
    return __atomic_load_n(idle, __ATOMIC_SEQ_CST) - 1 < (unsigned)CO__SEARCHER - 1;
}

CO_API void co__pool_wake_one(co_pool *pool);

/* This thread's deque, if it is one of the executor's and co__push_quickly may use it. */
CO__INLINE struct co__deque *co__deque_with_room(const co_executor *executor)
{
    struct co__deque *deque = (struct co__deque *)co__thread.worker;
    return co__likely(deque) && co__likely(deque->quick_for == executor) &&
                   co__likely(deque->tail < deque->limit)
               ? deque
               : NULL;
}

CO__INLINE void co__push_quickly(struct co__deque *deque, co_handle frame)
{
    long tail = deque->tail;
    deque->slots[tail & deque->mask] = frame;
    __atomic_store_n(&deque->tail, tail + 1, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (co__unlikely(co__needs_waking(deque->idle)))
        co__pool_wake_one((co_pool *)(void *)deque->pool);
}

/* Claims this thread's newest fork if that is `frame`. On a clash it puts the tail back. */
CO__INLINE bool co__retract_quickly(co_handle frame)
{
    struct co__deque *deque = (struct co__deque *)co__thread.worker;
    if (co__unlikely(!deque) || co__unlikely(!deque->quick_for) ||
        co__unlikely(--deque->joins_left < 0))
        return false;
    long tail = deque->tail - 1;
    if (co__unlikely(deque->slots[tail & deque->mask] != frame))
        return false;
    __atomic_store_n(&deque->tail, tail, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (co__likely(__atomic_load_n(&deque->head, __ATOMIC_ACQUIRE) <= tail))
        return true;
    __atomic_store_n(&deque->tail, tail + 1, __ATOMIC_RELEASE);
    return false;
}

CO_END_DECLS

#endif
