/* scope.c: co_scope.
 *
 * A scope and its jobs share one home. If that is a loop, they are counted and the block is woken
 * there, with no lock. On a pool, the block takes back the jobs that nobody has stolen and runs
 * them as plain calls, so only stolen ones cost an atomic instruction. */
#include "sched/scope.h"
#include <errno.h>

static struct co__held hold(co_scope_state *scope) { return co__hold_stripe(&scope->group.jobs); }

static bool is_on_loop(const co_scope_state *scope) { return scope->group.context.home->is_loop; }

static void take_up_caller(struct co__context *context)
{
    co_scope_state *scope = (co_scope_state *)context;
    if (co__scope_is_empty(scope))
        co_wake(scope->caller);
    else
        scope->waiter = scope->caller;
}

const struct co__context_type co__scope_type = {.summoned = take_up_caller};

/* Jobs on other threads must hear of a cancellation even while the block computes, so their scope
 * cannot stay lazy. */
CO__INLINE void nest(co_scope_state *scope, struct co__context *parent)
{
    struct co__context *context = &scope->group.context;
    co__context_nest(context, parent);
    if (co__unlikely(!co__at_home(context) || co__flag(&parent->cancelled)))
        co__context_sync(context);
}

void co__scope_open(co_scope_state *scope)
{
    struct co__context *parent = co__context_current();
    co__scope_init(scope, parent->executor->spawns);
    nest(scope, parent);
}

void co_scope_cancel(co_scope_state *scope)
{
    if (co__thread.context)
        co__context_sync(co__thread.context);
    co__context_cancel(&scope->group.context);
}

void co__scope_fail(co_scope_state *scope, int code, const char *thrown_at)
{
    struct co__held held = hold(scope);
    if (!scope->error) {
        scope->error = code;
        scope->thrown_at = thrown_at;
    }
    co__let_go(held);
    co__context_cancel(&scope->group.context);
}

CO__INLINE void take_result(co_scope_state *scope, co_handle task)
{
    if (co__unlikely(task->error))
        co__scope_fail(scope, task->error, task->wait.thrown_at);
    co__release(task);
}

/* On a loop a job is listed from the start, so that destroying the scope can find it. */
static void list_on_loop(co_scope_state *scope, struct co__job *job)
{
    scope->forked++;
    job->context.lazy = false;
    job->context.listed = true;
    job->context.cancelled = co__flag(&scope->group.context.cancelled);
    co__link_insert(&scope->group.jobs, &job->context.member);
}

__attribute__((noinline)) static void spawn_slowly(co_scope_state *scope, co_handle task)
{
    struct co__context *context = &scope->group.context;
    struct co__job *job = co__job_new(context->home, task, CO__SCOPED_JOB);
    if (!job) {
        take_result(scope, task);
        return;
    }
    job->context.up.parent = context;
    if (co__at_home(context))
        list_on_loop(scope, job);
    else if (co__thread.context == context && !is_on_loop(scope))
        scope->forked++;
    else
        __atomic_add_fetch(&scope->balance, 1, __ATOMIC_RELAXED);
    co__job_start(job);
}

void co__spawn_in(co_scope_state *scope, co_handle task)
{
    struct co__context *context = &scope->group.context, *spawner = co__thread.context;
    co_executor *home = context->home;
    bool is_plain = co__job_is_plain(task, spawner);
    struct co__deque *deque;
    if (is_plain && co__at_home(context) && co__likely(!co__flag(&context->cancelled))) {
        scope->forked++;
        co__scope_spawn_here(scope, home, task);
    } else if (is_plain && spawner == context && (deque = co__deque_with_room(home))) {
        scope->forked++;
        co__fork_quickly(deque, home, task, context);
    } else {
        spawn_slowly(scope, task);
    }
}

CO__INLINE co_handle count_out_on_loop(co_scope_state *scope)
{
    scope->forked--;
    co_handle waiter = scope->waiter;
    if (!waiter || co__scope_count(scope))
        return NULL;
    scope->waiter = NULL;
    return waiter;
}

/* Unless the block is waiting, it may close the scope as soon as the count changes. */
static co_handle count_out_shared(co_scope_state *scope)
{
    struct co__held held = hold(scope);
    co_handle waiter = scope->waiter;
    co__note_release(scope);
    if (__atomic_sub_fetch(&scope->balance, 1, __ATOMIC_ACQ_REL) != 0)
        waiter = NULL;
    co__let_go(held);
    return waiter;
}

co_handle co__scope_job_finished(struct co__job *job)
{
    co_scope_state *scope = (co_scope_state *)job->context.up.parent;
    co_handle task = job->task;
    if (job->context.listed)
        co__job_unlist(&job->context);
    co__job_free(job);
    co__thread.context = co__thread.root_context;
    take_result(scope, task);
    co_handle waiter = is_on_loop(scope) ? count_out_on_loop(scope) : count_out_shared(scope);
    return waiter ? co__job_deliver(waiter) : NULL;
}

CO__INLINE co_handle count_out(co_scope_state *scope)
{
    co_handle waiter = count_out_on_loop(scope);
    return waiter ? co__job_deliver(waiter) : NULL;
}

__attribute__((noinline)) static co_handle release_slowly(co_scope_state *scope, co_handle task)
{
    co__release(task);
    return count_out(scope);
}

/* co__scope_job_finished, cut down for a job that ends at home with nothing to report. It makes
 * only tail calls, and so need save no register. */
static co_handle finish_on_loop(co_handle frame)
{
    struct co__job *job = (struct co__job *)frame;
    struct co__context *context = &job->context;
    co_scope_state *scope = (co_scope_state *)context->up.parent;
    co_handle task = job->task;
    if (co__unlikely(!co__at_home(context) || context->extras || co__flag(&context->cancelled) ||
                     task->error))
        return co__loop_job_type.frame.step(frame);
    struct co__link member = context->member; /* the loop's to change, so read only at home */
    if (co__unlikely(!co__add_to_cached(CO__JOB_CLASS, job)))
        return co__loop_job_type.frame.step(frame);
    co__link_remove(&member);
    return co__release_quickly(task) ? count_out(scope) : release_slowly(scope, task);
}

const struct co__context_type co__scoped_loop_job_type = {.frame.step = finish_on_loop};

/* The newest job in the worker's deque, if it is the scope's. It must be taken before it is read.
 */
CO__INLINE struct co__job *take_back(co_scope_state *scope, struct co__worker *worker)
{
    co_handle task = co__join_gives_way(worker) ? NULL : co__deque_pop(&worker->deque);
    if (!task)
        return NULL;
    struct co__context *context = task->context;
    if (co__likely(context->kind == CO__SCOPED_JOB && context->up.parent == &scope->group.context))
        return (struct co__job *)context;
    co__worker_fork(worker, task);
    return NULL;
}

bool co_scope_wait_await_ready(co_scope_wait *wait)
{
    co_scope_state *scope = wait->scope;
    struct co__worker *worker = co__thread.worker;
    if (is_on_loop(scope))
        return co__at_home(&scope->group.context) && co__scope_is_empty(scope);
    for (struct co__job *job; worker && scope->forked > 0 && (job = take_back(scope, worker));) {
        co_handle task = co__job_call(job, CO__SCOPED_JOB, &scope->group.context);
        if (co__unlikely(!task || task->status != CO__DONE)) {
            wait->pending = task;
            return false;
        }
        scope->forked--;
        co__fork_free(job);
        take_result(scope, task);
    }
    return co__scope_is_empty(scope);
}

/* False if there is nothing left to wait for. */
static bool wait_shared(co_scope_state *scope, co_handle block)
{
    struct co__held held = hold(scope);
    bool waits = __atomic_add_fetch(&scope->balance, scope->forked, __ATOMIC_ACQ_REL) != 0;
    scope->forked = 0;
    scope->waiter = block;
    co__let_go(held);
    return waits;
}

co_handle co_scope_wait_await_suspend(co_scope_wait *wait, co_handle block)
{
    co_scope_state *scope = wait->scope;
    co_handle pending = wait->pending;
    if (!is_on_loop(scope))
        return wait_shared(scope, block) ? pending : block;
    if (co__at_home(&scope->group.context)) {
        scope->waiter = block;
        return NULL;
    }
    struct co__held held = co__hold_cancel_lock();
    if (co__has_exited(scope->group.context.home))
        co__fatal_stranded();
    scope->caller = block;
    co__context_summon(&scope->group.context);
    co__let_go(held);
    return NULL;
}

int co_scope_wait_await_resume(co_scope_wait *wait)
{
    co__scope_end(wait->scope);
    return wait->scope->error;
}

void co_scope_wait_await_abandon(co_scope_wait *wait)
{
    struct co__held held = hold(wait->scope);
    wait->scope->waiter = NULL;
    co__let_go(held);
}

static struct co__job *job_at_rest(co_scope_state *scope)
{
    for (struct co__link *link = scope->group.jobs; link; link = link->next)
        if (co__job_is_at_rest((struct co__job *)co__member_of(link)))
            return (struct co__job *)co__member_of(link);
    return NULL;
}

static bool has_emptied(void *scope) { return co__scope_is_empty(scope); }

/* Jobs that other threads may be running cannot be destroyed, so they are cancelled and awaited. */
void co__scope_abandon(co_scope_state *scope)
{
    struct co__context *context = &scope->group.context;
    for (struct co__job *job; co__at_home(context) && (job = job_at_rest(scope));)
        co__job_destroy(job);
    if (!co__scope_is_empty(scope)) {
        co__context_cancel(context);
        co__block_until(has_emptied, scope);
    }
    co__scope_end(scope);
    co__context_withdraw(context); /* it may have been summoned */
}

void co__scope_pause(co_scope_state *scope) { co__context_unnest(&scope->group.context); }

void co__scope_continue(co_scope_state *scope) { nest(scope, co__context_current()); }
