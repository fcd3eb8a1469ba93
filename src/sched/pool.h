/* pool.h: a pool and its workers, for the files that fork on them.
 *
 * A worker has a deque for the jobs that it spawns, a queue for those that it wakes, and a queue
 * for those that cannot leave its thread. Other workers may take from the first two. The pool's own
 * queues hold what comes from outside, and jobs whose priority is not normal. */
#ifndef CO_SCHED_POOL_H
#define CO_SCHED_POOL_H

#include "sched/deque.h"
#include <cawait/pool.h>
#include <sys/types.h>

struct co__shared_queue {
    _Alignas(64) co_guard guard;
    struct co__queue frames;
    size_t count; /* written under the guard, read without */
};

struct co__worker {
    struct co__deque deque; /* first, for the inline paths */
    struct co__shared_queue woken, pinned;
    _Alignas(64) co_pool *pool;
    unsigned picks; /* other workers read it, to tell whether this one is stuck */
    unsigned next_victim, suspect_picks, short_searches;
    struct co__worker *suspect; /* the one that it is checking for being stuck */
    bool is_searching;          /* counted in pool->idle */
    int asleep;                 /* a futex; written under the pool's guard */
    int wakers_core;            /* written with it; -1 once the worker has looked */
    struct co__worker *next_sleeper;
    pthread_t thread;
    co_executor own; /* posts to `pinned` */
};

struct co_pool {
    co_executor executor;
    int size;
    bool fenced;   /* as in each deque */
    pid_t process; /* that has its threads */
    co_pool *next_spare;
    struct co__shared_queue urgent, incoming, background;
    _Alignas(64) unsigned idle;
    _Alignas(64) co_guard guard; /* for `sleepers` and their count; taken after a queue's */
    struct co__worker *sleepers;
    bool stopping;
    struct co__worker workers[];
};

extern const co_executor_ops co__pool_ops, co__pinned_ops;

void *co__worker_main(void *worker);

/* Takes a worker off the list of sleepers, to search: `worker`, or any if that is null and nobody
 * is searching. Gives the futex to wake, or null. */
int *co__pool_rouse(co_pool *pool, struct co__worker *worker);

/* If a worker is idle, moves this thread's newest fork to where that one need not steal it. */
void co__pool_offer_fork(co_pool *pool);

/* Sleeps until roused, unless there is work. False once the pool is stopping. */
bool co__worker_sleep(struct co__worker *worker);

/* Is there anything that this worker could run or steal? */
bool co__worker_sees_work(const struct co__worker *worker);

CO__INLINE bool co__pool_needs_waking(const co_pool *pool) { return co__needs_waking(&pool->idle); }

CO__INLINE void co__worker_fork(struct co__worker *worker, co_handle task)
{
    co_pool *pool = worker->pool;
    if (co__unlikely(!co__deque_push(&worker->deque, task)))
        co__pool_ops.post(&pool->executor, task);
    else if (co__unlikely(co__pool_needs_waking(pool)))
        co__pool_wake_one(pool);
}

/* Is any job queued for this worker, forks apart? Renews `joins_left`. */
bool co__worker_has_rivals(struct co__worker *worker);

/* Forks that are taken back run as plain calls, so a job that only forks and joins would keep its
 * thread for ever. True if this join should suspend instead. */
CO__INLINE bool co__join_gives_way(struct co__worker *worker)
{
    return co__unlikely(--worker->deque.joins_left < 0) && co__worker_has_rivals(worker);
}

bool co__worker_retract_deep(struct co__worker *worker, co_handle task);

/* Takes back a fork that is still among the worker's newest. */
CO__INLINE bool co__worker_retract(struct co__worker *worker, co_handle task)
{
    struct co__deque *deque = &worker->deque;
    if (deque->tail <= __atomic_load_n(&deque->head, __ATOMIC_RELAXED))
        return false;
    if (co__likely(deque->slots[(deque->tail - 1) & deque->mask] == task))
        return co__deque_claim(deque, 1);
    return co__worker_retract_deep(worker, task);
}

/* Keeps the running job on this thread from now on, as a fiber needs. */
void co__pin_to_thread(void);

#endif
