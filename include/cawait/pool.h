/* cawait/pool.h: using every core, with a work-stealing pool or with a loop on each. */
#ifndef CAWAIT_POOL_H
#define CAWAIT_POOL_H

#include "job.h"

CO_BEGIN_DECLS

/* The cores that this thread's CPU affinity and the process's cgroup quota allow; at least 1. */
CO_API int co_usable_cores(void);

/* Starts a pool; 0 threads means one for each usable core. Start jobs on it with co_spawn_on,
 * co_via or co_move_to. What they spawn stays on the pool. A task may change thread at any await.
 * Returns: the pool, or null with errno set: EINVAL (above 4096), ENOMEM or EAGAIN. */
CO_API co_pool *co_pool_new(int threads);

CO_API int co_pool_size(const co_pool *pool);

/* Cancels the pool's jobs, and those that have moved to it, blocks until they have ended, and frees
 * it. Jobs that are not detached must still be awaited. Coroutines that have no job are left
 * suspended. One of your own type that has moved to the pool is cancelled but not waited for; the
 * threads then sleep on until a later co_pool_free, or the program's exit, finds it gone.
 * Null does nothing, and nor does the child of a fork freeing its parent's pool.
 * Threads: any but the pool's own. */
CO_API void co_pool_free(co_pool *pool);

/* A task that calls body(context, from, to) over [begin, end), in pieces, on all the threads of the
 * current executor. A piece has at least `grain` items, except the last; 0 leaves that to us.
 * Returns: 0, or -ECANCELED if some pieces were never begun. */
CO_API co_task(int) co_parallel_for(size_t begin, size_t end, size_t grain,
                                    void (*body)(void *context, size_t from, size_t to),
                                    void *context);

/* Threads that each run a loop of their own and share nothing, which suits servers best. */
typedef struct co_loops co_loops;

/* As co_pool_new. */
CO_API co_loops *co_loops_new(int threads);
CO_API int co_loops_size(const co_loops *loops);
CO_API co_loop *co_loops_at(const co_loops *loops, int index);

/* Each loop in turn, for spreading connections.
 * Threads: any. */
CO_API co_loop *co_loops_next(co_loops *loops);

/* As co_pool_free: all are cancelled together, and every loop runs until all their jobs have ended.
 */
CO_API void co_loops_free(co_loops *loops);

/* Awaiting a pool, a loop or an executor is co_move_to. */
CO__INLINE co_move_wait co_pool_co_await(co_pool *pool) { return co_move_to(pool); }
CO__INLINE co_move_wait co_loop_co_await(co_loop *loop) { return co_move_to(loop); }
CO__INLINE co_move_wait co_executor_co_await(co_executor *executor) { return co_move_to(executor); }

CO_END_DECLS

#endif
