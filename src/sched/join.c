/* join.c: awaiting a job, and ending one whose awaiter is destroyed. */
#include "sched/job.h"

/* Abandoned jobs may be awaiting others without limit. Past this depth they wait their turn. */
enum { DEEPEST_ABANDON = 32, PATIENCE_NS = 50000000 };

co_handle co__job_try_join(struct co__job *job)
{
    struct co__worker *worker = co__thread.worker;
    if (!job)
        co__fatal("awaited a null job; a job can be awaited only once");
    if (worker && !co__join_gives_way(worker) && co__worker_retract(worker, job->task))
        return co__job_call(job, CO__JOB, co__thread.context);
    return co__job_has_finished(job) ? job->task : NULL;
}

co_handle co_job_wait_await_suspend(co_job_wait *wait, co_handle joiner)
{
    co_handle pending = wait->pending;
    wait->pending = joiner;
    return co__job_set_joiner(wait->job, (uintptr_t)joiner) ? pending : joiner;
}

void co_job_wait_await_cancel(co_job_wait *wait) { co__context_cancel(&wait->job->context); }

bool co__job_is_at_rest(const struct co__job *job)
{
    const struct co__context *context = &job->context;
    if (!co__at_home(context) ||
        __atomic_load_n(&context->executor, __ATOMIC_ACQUIRE) != context->home)
        return false;
    co__note_acquire((void *)context);
    return true;
}

static struct co__job *first_job_in_scopes(struct co__job *job)
{
    for (struct co__context *context = &job->context; (context = co__inner(context));) {
        if (context->kind != CO__SCOPE || !co__at_home(context))
            continue;
        for (struct co__link *link = co__group_of(context)->jobs; link; link = link->next)
            if (co__job_is_at_rest((struct co__job *)co__member_of(link)))
                return (struct co__job *)co__member_of(link);
    }
    return NULL;
}

static void destroy_alone(struct co__job *job)
{
    struct co__context *context = &job->context;
    job->task->parent = NULL;
    co__destroy(job->task);
    if (context->listed)
        co__job_unlist(context);
    if (context->kind == CO__SCOPED_JOB)
        ((struct co_scope_state *)context->up.parent)->forked--;
    co__job_free(job);
}

void co__job_destroy(struct co__job *job)
{
    for (struct co__job *at = job, *below; at != job || first_job_in_scopes(job);) {
        while ((below = first_job_in_scopes(at)))
            at = below;
        struct co__context *owner = at->context.up.parent;
        while (co__is_nested(owner))
            owner = owner->up.parent;
        destroy_alone(at);
        at = (struct co__job *)owner;
    }
    destroy_alone(job);
}

static void destroy_in_turn(struct co__job *job)
{
    co_loop *loop = co__thread.loop;
    job->context.up.joiner = (uintptr_t)loop->doomed;
    loop->doomed = job;
    if (loop->dooming == DEEPEST_ABANDON)
        return;
    loop->dooming++;
    do {
        job = loop->doomed;
        loop->doomed = (struct co__job *)job->context.up.joiner;
        co__job_destroy(job);
    } while (loop->dooming == 1 && loop->doomed);
    loop->dooming--;
}

/* What we wait for may be queued behind us. A loop's other jobs do not expect to run in the middle
 * of a plain call, so they do only when it seems that nothing else will end the wait. */
void co__block_until(bool (*is_over)(void *), void *subject)
{
    struct co__worker *worker = co__thread.worker;
    co_executor *own = worker ? &worker->pool->executor : co__context_current()->executor;
    int64_t start = co__real_now();
    for (unsigned round = 0; !is_over(subject); round++) {
        bool can_help = own->is_loop ? (own == co__thread.loop && !co__thread.fiber_job &&
                                        co__real_now() - start > PATIENCE_NS)
                                     : co__thread.dispatching;
        if (can_help && own->ops->help)
            own->ops->help(own);
        co__back_off(round);
    }
}

static bool has_finished(void *subject)
{
    struct co__job *job = subject;
    bool is_left = job->context.type == co__job_type(true) && co__has_exited(job->context.home);
    if (co__job_has_finished(job))
        return true;
    if (is_left)
        co__fatal_stranded();
    return false;
}

static bool has_been_woken(void *subject)
{
    co_handle joiner = subject;
    if (!(__atomic_load_n(&joiner->flags, __ATOMIC_ACQUIRE) & (CO__QUEUED | CO__DISMISSED)))
        return false;
    co__note_acquire(joiner);
    return true;
}

void co__block_until_woken(co_handle frame) { co__block_until(has_been_woken, frame); }

void co__job_abandon(struct co__job *job, co_handle joiner)
{
    bool finished = co__job_has_finished(job);
    if (!finished && co__job_is_at_rest(job)) {
        if (job->context.up.joiner & CO__UNCONFIRMED)
            co__context_withdraw(&job->context);
        destroy_in_turn(job);
        return;
    }
    if (!finished)
        co__context_cancel(&job->context);
    if (joiner)
        co__block_until_woken(joiner);
    else if (!finished)
        co__block_until(has_finished, job);
    co_handle task = job->task;
    co__job_free(job);
    co__destroy(task);
}

void co_job_wait_await_abandon(co_job_wait *wait) { co__job_abandon(wait->job, wait->pending); }

void co_job_wait_await_discard(co_job_wait *wait)
{
    if (wait->pending)
        co__attend_to(wait->pending);
    co__job_abandon(wait->job, NULL);
}
