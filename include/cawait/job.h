/* cawait/job.h: jobs, which are tasks that an executor runs side by side. */
#ifndef CAWAIT_JOB_H
#define CAWAIT_JOB_H

#include "executor.h"
#include "wait.h"

CO_BEGIN_DECLS

/* Queues a task on the current executor, and gives a co_job(T): await it once, or give it to
 * co_detach. The job always starts, even if it is cancelled first. It inherits job-locals and
 * priority, but not cancellation. Without memory, the job has already thrown -ENOMEM. */
#define co_spawn(...) co__spawn_with(co__spawn((co_handle)(void *)co__spawned), __VA_ARGS__)

/* The same on a given `co_pool *`, `co_loop *` or `co_executor *`.
 * Threads: any. */
#define co_spawn_on(executor, ...)                                                                 \
    co__spawn_with(co__spawn_on(co_executor_of(executor), (co_handle)(void *)co__spawned),         \
                   __VA_ARGS__)

/* Lets a job free itself when it ends. If it throws, the program aborts.
 * Threads: any. */
#define co_detach(job) co__detach(co__job_of(job))

/* From now on the job's waits give -ECANCELED, having done nothing. A wait that had already done
 * something returns that. The job must still be awaited or detached.
 * Threads: any, until the await of the job ends or it is detached. */
#define co_cancel(job) co__cancel_job(co__job_of(job))

/* The rest is not for users. */

struct co__job {
    struct co__context context;
    co_handle task;
};

#define co__spawn_with(call, ...)                                                                  \
    __extension__({                                                                                \
        co__auto co__spawned = co_as_task(__VA_ARGS__);                                            \
        (co_job(co__value_type(co__spawned)))(call);                                               \
    })

#define co__job_of(job)                                                                            \
    __extension__({                                                                                \
        co__auto co__given = (job);                                                                \
        co__require_kind(co__given, co_job_tag, "expected a co_job");                              \
        (struct co__job *)(void *)co__given;                                                       \
    })

CO_API void *co__spawn(co_handle task);
CO_API void *co__spawn_on(co_executor *executor, co_handle task);
CO_API void co__detach(struct co__job *job);
CO_API void co__cancel_job(struct co__job *job);

/* Keeps the running job on this thread from now on, as a fiber needs. */
CO_API void co__pin_to_thread(void);

/* The await of a job. Cancelling it cancels the job, and still waits. Abandoning it ends the job.
 */
typedef struct co_job_wait {
    struct co__job *job;
    co_handle pending; /* where the job stopped, if this wait ran it */
} co_job_wait;

CO__INLINE co_job_wait co__job_wait(void *job)
{
    co_job_wait wait = {(struct co__job *)job, NULL};
    return wait;
}

CO_API bool co_job_wait_await_ready(co_job_wait *wait);
CO_API co_handle co_job_wait_await_suspend(co_job_wait *wait, co_handle joiner);
CO_API void co_job_wait_await_cancel(co_job_wait *wait);
CO_API void co_job_wait_await_abandon(co_job_wait *wait);
/* Frees the job, and gives its finished task. */
CO_API co_handle co_job_wait_await_resume(co_job_wait *wait);

CO_END_DECLS

#endif
