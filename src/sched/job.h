/* job.h: making, finishing and freeing jobs, for the files of the scheduler.
 *
 * A job is its task's parent, so the trampoline steps it when the task is done. A job whose home is
 * a loop always finishes on that loop's thread, and meets its joiner there with no atomic
 * instruction. Any other job meets its joiner by exchanging `up.joiner`. */
#ifndef CO_SCHED_JOB_H
#define CO_SCHED_JOB_H

#include "loop/context.h"
#include "loop/dispatch.h"
#include "sched/pool.h"
#include <cawait/scope.h>

/* A job may outlive its pool, so its type tells what kind of home it has. */
extern const struct co__context_type co__loop_job_type, co__shared_job_type;

static inline void co__job_init(struct co__job *job, co_executor *home, co_handle task,
                                enum co__context_kind kind)
{
    co__context_init(&job->context,
                     home->is_loop ? &co__loop_job_type.frame : &co__shared_job_type.frame, kind,
                     home);
    job->task = task;
    task->parent = (co_handle)job;
    task->context = &job->context;
}

/* For a task that is not new, or when there is no memory or there may be job-locals. */
struct co__job *co__job_new_slow(co_executor *home, co_handle task, enum co__context_kind kind);

/* A job that has not started. Null if the task is done, or is now because there was no memory. */
CO__INLINE struct co__job *co__job_new(co_executor *home, co_handle task,
                                       enum co__context_kind kind)
{
    struct co__job *job;
    if (co__unlikely(!task || task->status != CO__NEW || task->flags ||
                     __atomic_load_n(&co__locals_in_use, __ATOMIC_RELAXED) ||
                     !co__thread.cached[(sizeof *job - 1) / CO__GRAIN]))
        return co__job_new_slow(home, task, kind);
    job = co__frame_alloc(sizeof *job, _Alignof(struct co__job));
    co__job_init(job, home, task, kind);
    return job;
}

/* Queues a job whose home is this thread's loop, and lists it. */
CO__INLINE void co__job_start_here(struct co__job *job, struct co__link **list, bool cancelled)
{
    struct co__context *context = &job->context;
    context->listed = true;
    if (co__unlikely(cancelled))
        context->cancelled = true;
    co__link_insert(list, &context->member);
    job->task->flags = CO__QUEUED;
    if (co__likely(!context->priority))
        co__queue_push(&context->home->ready, job->task);
    else
        co__loop_post(context->home, job->task);
}

/* Queues any other job. It lists itself if it ever needs to. */
CO__INLINE void co__job_start_elsewhere(struct co__job *job)
{
    struct co__context *context = &job->context;
    struct co__worker *worker = co__thread.worker;
    context->lazy = true;
    if (co__likely(worker && &worker->pool->executor == context->home && !context->priority)) {
        job->task->flags = CO__QUEUED;
        co__worker_fork(worker, job->task);
    } else {
        co__post(context->home, job->task, context);
    }
}

/* Makes a job whose call has suspended into one like any other. */
void co__job_leave_call(struct co__job *job, enum co__context_kind kind, co_handle pending);

/* Runs a job, which this worker has taken back from its deque, as a plain call from `caller`.
 * True if it finished. If not, the caller must suspend and give the trampoline `*pending`. */
CO__INLINE bool co__job_call(struct co__job *job, struct co__context *caller, co_handle *pending)
{
    struct co__context *context = &job->context;
    co_handle task = job->task;
    enum co__context_kind kind = context->kind;
    __atomic_store_n(&context->kind, CO__CALLED_JOB, __ATOMIC_RELAXED);
    context->up.parent = caller;
    task->flags = 0;
    co__thread.context = context;
    co_handle event = co__enter(task);
    bool finished = task->status == CO__DONE;
    if (co__unlikely(!finished))
        co__job_leave_call(job, kind, *pending = event);
    else if (co__unlikely(!context->lazy))
        co__context_unlink(context);
    co__thread.context = caller;
    return finished;
}

struct co__job *co__spawn_from_here(co_executor *executor, co_handle task);

bool co__job_has_finished(struct co__job *job);

/* Leaves a frame, or CO__DETACHED, for the job's end. False if it has ended already. */
bool co__job_set_joiner(struct co__job *job, uintptr_t joiner);

/* Lets a joiner go on from a job's step. Gives the trampoline what to run next. */
co_handle co__job_deliver(co_handle joiner);

/* Ends and frees a job that nobody will await. `joiner` is the frame that was, if any. */
void co__job_abandon(struct co__job *job, co_handle joiner);

/* Sets where the running job is woken. */
void co__context_move(struct co__context *context, co_executor *executor);

/* Takes a finished job out of its scope and frees it. Gives the trampoline what to run next. */
co_handle co__scope_job_finished(struct co__job *job);

/* Can this thread destroy the job where it stands? */
bool co__job_is_at_rest(const struct co__job *job);

/* Destroys such a job, and first the jobs in its scopes. */
void co__job_destroy(struct co__job *job);

/* Blocks the thread until is_over(subject), for calls that cannot suspend. */
void co__block_until(bool (*is_over)(void *), void *subject);

/* Cancels the jobs of this thread's loop, and runs it until they have ended. */
void co__loop_drain(co_loop *loop);

_Noreturn void co__report_deadlock(co_loop *loop);

#endif
