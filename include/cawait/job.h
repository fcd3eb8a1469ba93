/* cawait/job.h: jobs, which are tasks that an executor runs side by side. */
#ifndef CAWAIT_JOB_H
#define CAWAIT_JOB_H

#include "executor.h"
#include "fork.h"
#include "locals.h"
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

/* Lets a job free itself when it ends. If it throws, the program aborts. Null does nothing.
 * Threads: any. */
#define co_detach(job) co__detach(co__job_of(job))

/* From now on the job's waits give -ECANCELED, having done nothing. A wait that had already done
 * something returns that. The job must still be awaited or detached. Null does nothing, and
 * co_await sets its variable to null, so cancel a job that is being awaited through a copy.
 * Threads: any, until the await of the job ends or it is detached. */
#define co_cancel(job) co__cancel_job(co__job_of(job))

/* A task that runs another as a job on a `co_pool *`, `co_loop *` or `co_executor *`, and comes
 * back with its value.
 * Cancel: passed on. */
#define co_via(executor, ...)                                                                      \
    co__wrap(co__via(co_executor_of(executor), (co_handle)(void *)co__wrapped,                     \
                     co__layout(co__wrapped)),                                                     \
             __VA_ARGS__)

/* A wait after which the running job goes on, and spawns, on the given executor. It moves even if
 * it is cancelled. Waits are fastest on the executor where a job began, so prefer co_via for long
 * stays.
 * Returns: 0, or -ENOMEM having stayed. */
#define co_move_to(executor) co__move_to(co_executor_of(executor))

/* The rest is not for users. */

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

/* A job may outlive its pool, so its type tells what kind of home it has. */
CO_API extern const struct co__context_type co__loop_job_type, co__shared_job_type;

enum { CO__JOB_CLASS = (sizeof(struct co__job) - 1) / CO__GRAIN };

/* Sets two words that are side by side. Stores are what limits a spawn, and compilers seldom merge
 * these. */
CO__INLINE void co__store_pair(void *to, uintptr_t first, uintptr_t second)
{
#if defined(__x86_64__) && defined(__SSE2__)
    uintptr_t pair __attribute__((__vector_size__(2 * sizeof(uintptr_t)))) = {first, second};
#else
    uintptr_t pair[2] = {first, second};
#endif
    __builtin_memcpy(to, &pair, sizeof pair);
}

/* The same for a member and the next. */
#define CO__SET_PAIR(object, member, first, second)                                                \
    co__store_pair((char *)(object) + offsetof(__typeof__(*(object)), member), (uintptr_t)(first), \
                   (uintptr_t)(second))

#define CO__STATE_AT(member) (offsetof(struct co__context, member) - sizeof(void *))

/* co__context_init and more, in few stores. A job that is given a `scope` must be put in its list.
 * Any other starts lazy: it lists itself if it ever needs to. */
CO__INLINE void co__job_fill(struct co__job *job, co_executor *home, const struct co__type *type,
                             co_handle task, enum co__context_kind kind, struct co__context *scope)
{
    uint8_t state[CO__STATE_AT(executor)] = {0};
    uintptr_t words[sizeof state / sizeof(uintptr_t)];
    state[CO__STATE_AT(kind)] = (uint8_t)kind;
    state[CO__STATE_AT(listed)] = scope != NULL;
    state[CO__STATE_AT(lazy)] = scope == NULL;
    __builtin_memcpy(words, state, sizeof words);
    CO__SET_PAIR(job, context.type, type, words[0]);
    __builtin_memcpy((char *)job + 2 * sizeof(void *), words + 1, sizeof words - sizeof *words);
    CO__SET_PAIR(job, context.executor, home, home);
    CO__SET_PAIR(job, context.slot, 0, NULL);
    CO__SET_PAIR(job, context.up, scope, task);
    CO__SET_PAIR(task, parent, job, job);
}

CO__INLINE void co__job_init(struct co__job *job, co_executor *home, const struct co__type *type,
                             co_handle task, enum co__context_kind kind)
{
    co__job_fill(job, home, type, task, kind, NULL);
}

CO__INLINE bool co__is_unstarted(co_handle task)
{
    return co__likely(task) && co__likely(task->status == CO__NEW) && co__likely(!task->flags);
}

/* Has the job nothing to inherit from its spawner, and its task no quirk? */
CO__INLINE bool co__job_is_bare(co_handle task, const struct co__context *spawner)
{
    return co__likely(spawner) && co__likely(!spawner->traits) && co__is_unstarted(task);
}

/* Can co__job_new_quickly make this job? */
CO__INLINE bool co__job_is_plain(co_handle task, const struct co__context *spawner)
{
    return co__job_is_bare(task, spawner) && co__likely(co__thread.cached[CO__JOB_CLASS]);
}

/* The caller must queue its task. */
CO__INLINE struct co__job *co__job_new_quickly(co_executor *home, const struct co__type *type,
                                               co_handle task, enum co__context_kind kind)
{
    struct co__job *job = (struct co__job *)co__frame_alloc(sizeof *job, __alignof__(*job));
    task->flags = CO__QUEUED;
    co__job_init(job, home, type, task, kind);
    return job;
}

/* The same, and forks it, on a deque that has room. `parent` is its scope, or null. */
CO__INLINE struct co__job *co__fork_quickly(struct co__deque *deque, co_executor *pool,
                                            co_handle task, struct co__context *parent)
{
    struct co__job *job;
    if (co__likely(deque->spare_count)) {
        job = deque->spares[--deque->spare_count];
    } else {
        job = (struct co__job *)co__take_cached(CO__JOB_CLASS);
        co__job_init(job, pool, &co__shared_job_type.frame, task, CO__JOB);
        deque->most_spares = CO__MOST_SPARES;
    }
    /* A spare never suspended and was never cancelled, so the rest of it is as good as new. */
    job->context.kind = (uint8_t)(parent ? CO__SCOPED_JOB : CO__JOB);
    job->context.traits = 0;
    job->context.executor = pool;
    job->context.up.parent = parent;
    job->task = task;
    task->parent = (co_handle)(void *)job;
    task->context = &job->context;
    task->flags = CO__QUEUED;
    co__push_quickly(deque, task);
    return job;
}

CO_API void *co__spawn_outlined(co_handle task);

CO__INLINE void *co__spawn(co_handle task)
{
    struct co__context *spawner = co__thread.context;
    co_executor *loop = (co_executor *)co__thread.loop;
    if (!co__job_is_bare(task, spawner))
        return co__spawn_outlined(task);
    co_executor *executor = spawner->executor;
    if (executor == loop && co__likely(co__thread.cached[CO__JOB_CLASS])) {
        void *job = co__job_new_quickly(loop, &co__loop_job_type.frame, task, CO__JOB);
        co__queue_push(&loop->ready, task);
        return job;
    }
    struct co__deque *deque = co__deque_with_room(executor);
    if (co__unlikely(!deque) ||
        (co__unlikely(!deque->spare_count) && !co__thread.cached[CO__JOB_CLASS]))
        return co__spawn_outlined(task);
    return co__fork_quickly(deque, executor, task, NULL);
}

CO_API void *co__spawn_on(co_executor *executor, co_handle task);
CO_API void *co__via(co_executor *executor, co_handle task, size_t size, size_t align);
CO_API void co__detach(struct co__job *job);
CO_API void co__cancel_job(struct co__job *job);

CO_API void co__job_free_slow(struct co__job *job);

CO__INLINE void co__job_free(struct co__job *job)
{
    if (co__unlikely(co__flag(&job->context.cancelled)) || co__unlikely(job->context.extras))
        co__job_free_slow(job);
    else
        co__frame_free(job, sizeof *job, __alignof__(struct co__job));
}

/* The same on a worker, for a job that it has taken back and run to its end. */
CO__INLINE void co__fork_free(struct co__job *job)
{
    struct co__deque *deque = (struct co__deque *)co__thread.worker;
    if (co__unlikely(co__flag(&job->context.cancelled)) || co__unlikely(job->context.extras) ||
        co__unlikely(deque->spare_count == deque->most_spares))
        co__job_free_slow(job);
    else
        deque->spares[deque->spare_count++] = job;
}

typedef struct co_move_wait {
    co_task(int) (*as_task)(const void *wait);
    co_executor *executor;
    co_handle mover;
    int result;
} co_move_wait;

CO_API co_task(int) co__move_as_task(const void *wait);

CO__INLINE co_move_wait co__move_to(co_executor *executor)
{
    co_move_wait wait = {co__move_as_task, executor, NULL, 0};
    return wait;
}

CO__INLINE bool co_move_wait_await_ready(co_move_wait *wait) { return (void)wait, false; }
CO_API bool co_move_wait_await_suspend(co_move_wait *wait, co_handle handle);
CO_API void co_move_wait_await_abandon(co_move_wait *wait);
CO__INLINE int co_move_wait_await_resume(co_move_wait *wait) { return wait->result; }

/* The await of a job. Cancelling it cancels the job, and still waits. Abandoning it ends the job.
 */
typedef struct co_job_wait {
    struct co__job *job; /* null once await_ready has run and freed it */
    co_handle pending;   /* where the job stopped, if this wait ran it; later, the joiner */
} co_job_wait;

CO__INLINE co_job_wait co__job_wait(void *job)
{
    co_job_wait wait = {(struct co__job *)job, NULL};
    return wait;
}

/* Ends a call that suspended or was linked. Gives what co__job_call does. */
CO_API co_handle co__job_leave_call(struct co__job *job, enum co__context_kind kind,
                                    co_handle event);

/* Runs a job, which this worker has taken back from its deque, as a plain call from `caller`.
 * Gives its task if that finished. Otherwise it is now a job like any other: the caller must
 * suspend, and give the trampoline what this returned. */
CO__INLINE co_handle co__job_call(struct co__job *job, enum co__context_kind kind,
                                  struct co__context *caller)
{
    struct co__context *context = &job->context;
    co_handle task = job->task, event = task;
    __atomic_store_n(&context->kind, (uint8_t)CO__CALLED_JOB, __ATOMIC_RELAXED);
    context->up.parent = caller;
    co__thread.context = context;
    task->flags = 0;
    if (co__likely(!co__too_deep())) {
        task->status = CO__RUNNING;
        event = task->type->step(task);
    } else {
        task->status = CO__READY;
    }
    if (co__unlikely(job->task->status != CO__DONE) || co__unlikely(!context->lazy))
        return co__job_leave_call(job, kind, event);
    co__thread.context = context->up.parent;
    return job->task;
}

/* Runs the job now, if it is a fork that this worker can take back. Gives the job's task if that
 * has finished, or else where it stopped if it ran, or else null. */
CO_API co_handle co__job_try_join(struct co__job *job);

CO__INLINE bool co_job_wait_await_ready(co_job_wait *wait)
{
    struct co__job *job = wait->job;
    if (co__likely(job && co__at_home(&job->context) &&
                   __atomic_load_n(&job->context.finished, __ATOMIC_ACQUIRE)))
        return true;
    if (co__unlikely(!job) || co__unlikely(!co__retract_quickly(job->task))) {
        wait->pending = co__job_try_join(job);
        return wait->pending && wait->pending->status == CO__DONE;
    }
    wait->pending = co__job_call(job, CO__JOB, co__thread.context);
    if (co__unlikely(!wait->pending) || co__unlikely(wait->pending->status != CO__DONE))
        return false;
    co__fork_free(job);
    wait->job = NULL;
    return true;
}

CO_API co_handle co_job_wait_await_suspend(co_job_wait *wait, co_handle joiner);
CO_API void co_job_wait_await_cancel(co_job_wait *wait);
CO_API void co_job_wait_await_abandon(co_job_wait *wait);
CO_API void co_job_wait_await_discard(co_job_wait *wait);

/* Frees the job, and gives its finished task. */
CO__INLINE co_handle co_job_wait_await_resume(co_job_wait *wait)
{
    if (!wait->job)
        return wait->pending;
    co_handle task = wait->job->task;
    co__job_free(wait->job);
    return task;
}

CO_END_DECLS

#endif
