/* cawait/executor.h: where jobs run. The loop, the pool and your own executors share one table. */
#ifndef CAWAIT_EXECUTOR_H
#define CAWAIT_EXECUTOR_H

#include "context.h"
#include "types.h"

CO_BEGIN_DECLS

typedef struct co_executor co_executor;
typedef struct co_loop co_loop;
typedef struct co_pool co_pool;

typedef struct co_executor_ops {
    /* Arranges for co_executor_run(handle) to be called once, later, on one of the executor's
     * threads. Any thread may call it. It cannot fail, and must not run the handle itself. */
    void (*post)(co_executor *executor, co_handle handle);
    /* Optional. Runs some queued work on the calling thread, which is one of the executor's.
     * co_destroy needs it to end a coroutine that is waiting for jobs on this same executor. */
    void (*help)(co_executor *executor);
} co_executor_ops;

enum { CO__SHARDS = 16 };

/* Embed one in your own struct, and set it up with co_executor_init. The members are private. */
struct co_executor {
    const co_executor_ops *ops;
    struct co__queue ready; /* a loop's jobs of normal priority */
    struct co__link *jobs;  /* a loop's jobs */
    co_executor *spawns;    /* where its jobs' co_spawn goes */
    uint8_t is_loop, closing;
    struct co__context root;
    struct co__link *shards[CO__SHARDS]; /* the jobs of any other executor */
};

/* `ops` must outlive the executor. */
CO_API void co_executor_init(co_executor *executor, const co_executor_ops *ops);

/* Runs a handle that was given to `post`, until it next suspends. */
CO_API void co_executor_run(co_handle handle);

/* Cancels every job on the executor, and those that are spawned there from now on. One that
 * a co_shield on this executor spawned is spared until that shield ends.
 * Threads: any. */
CO_API void co_executor_cancel(co_executor *executor);

/* True while a job that has suspended on the executor has not finished. Once this is false, and
 * nothing is queued or running there, the executor may be freed.
 * Threads: any, but for a loop only its own. */
CO_API bool co_executor_has_jobs(co_executor *executor);

/* The running job's executor; outside a job, this thread's loop. */
CO_API co_executor *co_current_executor(void);

/* The co_executor of a `co_pool *`, a `co_loop *` or a `co_executor *`. */
#ifndef __cplusplus
#define co_executor_of(x)                                                                          \
    ((co_executor *)(void *)_Generic(x, co_pool * : x, co_loop * : x, co_executor * : x))
#else
extern "C++" {
inline co_executor *co_executor_of(co_executor *x) { return x; }
inline co_executor *co_executor_of(co_loop *x) { return reinterpret_cast<co_executor *>(x); }
inline co_executor *co_executor_of(co_pool *x) { return reinterpret_cast<co_executor *>(x); }
}
#endif

CO_API void co__wake_slow(co_handle frame);

/* Is this thread's ready queue where the frame goes, and is its slot ours to touch? */
CO__INLINE bool co__wakes_here(co_handle frame, const struct co__context *context)
{
    return co__likely(context) && co__likely(co__at_home(context)) &&
           co__likely(context->executor == context->home) && co__likely(!context->priority) &&
           co__likely(frame->status == CO__SUSPENDED);
}

/* For a context that is at home: read from here, its queue need not wait for the context to load.
 * The load is atomic so that the compiler cannot use the context's equal pointer. */
CO__INLINE co_executor *co__own_loop(void)
{
    return (co_executor *)__atomic_load_n(&co__thread.loop, __ATOMIC_RELAXED);
}

CO__INLINE void co__make_ready(co_executor *loop, co_handle frame)
{
    frame->flags = CO__QUEUED;
    co__queue_push(&loop->ready, frame);
}

/* Queues a suspended coroutine on its own executor. Call it once for each suspension. It never runs
 * the coroutine and never waits for a hook, so the caller may hold locks. The awaiter's
 * await_cancel is not called afterwards, though another thread may be inside it already.
 * Threads: any. */
CO__INLINE void co_wake(co_handle handle)
{
    struct co__context *context = __atomic_load_n(&handle->context, __ATOMIC_ACQUIRE);
    if (co__wakes_here(handle, context)) {
        co_executor *loop = co__own_loop();
        if (co__likely(handle->flags == CO__WATCHED) &&
            co__likely(__atomic_load_n(&context->slot, __ATOMIC_ACQUIRE) == (uintptr_t)handle)) {
            context->slot = 0;
            co__make_ready(loop, handle);
            return;
        }
        if (co__likely(!handle->flags)) {
            co__make_ready(loop, handle);
            return;
        }
    }
    co__wake_slow(handle);
}

/* co_wake, for an await_suspend that has no await_cancel and wakes its own coroutine. No other
 * thread knows of the frame yet, so plain loads will do, which the compiler can share with the
 * caller's. */
CO__INLINE void co__requeue(co_handle handle)
{
    if (co__wakes_here(handle, handle->context) && co__likely(!handle->flags))
        co__make_ready((co_executor *)co__thread.loop, handle);
    else
        co__wake_slow(handle);
}

CO_END_DECLS

#endif
