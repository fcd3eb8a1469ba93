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

CO__INLINE const struct co__type *co__job_type(bool on_loop)
{
    return on_loop ? &co__loop_job_type.frame : &co__shared_job_type.frame;
}

/* A job that has not started, with the running job's locals and priority. Null if the task is done,
 * or is now because there was no memory. */
struct co__job *co__job_new(co_executor *home, co_handle task, enum co__context_kind kind);

/* Queues a job from co__job_new. */
void co__job_start(struct co__job *job);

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

/* For an await_abandon: blocks until a co_wake that is sure to come has let go of the frame. */
void co__block_until_woken(co_handle frame);

/* Cancels the jobs of this thread's loop, and runs it until they have ended. */
void co__loop_drain(co_loop *loop);

_Noreturn void co__report_deadlock(co_loop *loop);

#endif
