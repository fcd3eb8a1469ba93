/* scope.h: the steps of a scope that hand-written tasks take too, inline for their sake. */
#ifndef CO_SCHED_SCOPE_H
#define CO_SCHED_SCOPE_H

#include "sched/job.h"

extern const struct co__context_type co__scope_type, co__scoped_loop_job_type;

CO__INLINE void co__scope_init(co_scope_state *scope, co_executor *home)
{
    co__context_init(&scope->group.context, &co__scope_type.frame, CO__SCOPE, home);
    scope->group.jobs = NULL;
    scope->forked = scope->balance = 0;
    scope->waiter = NULL;
    scope->error = 0;
    scope->thrown_at = NULL;
}

CO__INLINE void co__scope_end(co_scope_state *scope)
{
    co__context_unnest(&scope->group.context);
    co__context_end(&scope->group.context);
}

CO__INLINE long co__scope_count(co_scope_state *scope)
{
    return scope->forked + __atomic_load_n(&scope->balance, __ATOMIC_ACQUIRE);
}

/* Acquires what the jobs that finished elsewhere released. */
CO__INLINE bool co__scope_is_empty(co_scope_state *scope)
{
    if (co__scope_count(scope))
        return false;
    co__note_acquire(scope);
    return true;
}

/* Queues a plain job in a scope that is at home and not cancelled. The caller must count it. */
CO__INLINE void co__scope_spawn_here(co_scope_state *scope, co_executor *loop, co_handle task)
{
    struct co__job *job = co__take_cached(CO__JOB_CLASS);
    co__job_fill(job, loop, &co__scoped_loop_job_type.frame, task, CO__SCOPED_JOB,
                 &scope->group.context);
    co__link_insert(&scope->group.jobs, &job->context.member);
    co__make_ready(loop, task);
}

#endif
