/* job.c: a job's life, from co_spawn to its end. */
#include "sched/job.h"

/* Stands in for a job that there was no memory for. Never written to. */
static struct co__job no_memory = {.context = {.kind = CO__ROOT, .cancelled = true},
                                   .task = &co__no_memory.frame};

static struct co__job *alloc_job(void)
{
    return co__frame_alloc(sizeof(struct co__job), _Alignof(struct co__job));
}

struct co__job *co__job_new(co_executor *home, co_handle task, enum co__context_kind kind)
{
    if (task && task->status == CO__DONE)
        return NULL;
    if (!task || task->status != CO__NEW || task->flags)
        co__fatal("a job needs a task that has not started");
    struct co__job *job = alloc_job();
    if (job) {
        co__job_init(job, home, co__job_type(home->is_loop), task, kind);
        job->context.priority = (int8_t)co_get_priority();
        if (co__locals_inherit(&job->context, co__thread.context) &&
            co__shelter_inherit(&job->context, co__thread.context))
            return job;
        co__job_free(job);
    }
    task->parent = NULL;
    task->context = NULL;
    co__abandon_start(task);
    return NULL;
}

void co__job_start(struct co__job *job)
{
    struct co__context *context = &job->context;
    struct co__worker *worker = co__thread.worker;
    if (worker && &worker->pool->executor == context->home && !context->priority) {
        job->task->flags = CO__QUEUED;
        co__worker_fork(worker, job->task);
    } else {
        co__post(context->home, job->task, context);
    }
}

static struct co__job *finished_job(co_handle task)
{
    struct co__job *job = task->error == -CO__ENOMEM ? NULL : alloc_job();
    if (!job) {
        co__destroy(task);
        return &no_memory;
    }
    *job = (struct co__job){.context = {.cancelled = true, .finished = true}, .task = task};
    return job;
}

/* With `cancelled`, it is so from its first instruction. */
static struct co__job *spawn(co_executor *executor, co_handle task, bool cancelled)
{
    if (!executor)
        co__fatal("spawned a job on a null executor");
    struct co__job *job = co__job_new(executor, task, CO__JOB);
    if (!job)
        return finished_job(task);
    job->context.cancelled = cancelled;
    co__job_start(job);
    return job;
}

void *co__spawn_on(co_executor *executor, co_handle task) { return spawn(executor, task, false); }

struct co__job *co__spawn_from_here(co_executor *executor, co_handle task)
{
    return spawn(executor, task, co_cancelled());
}

void *co__spawn_outlined(co_handle task) { return spawn(co__current_executor(), task, false); }

void co__cancel_job(struct co__job *job)
{
    if (!job)
        return;
    if (co__thread.context && co__thread.context->lazy)
        co__context_sync(co__thread.context); /* the job may be the caller's own */
    co__context_cancel(&job->context);
}

static void free_detached(struct co__job *job)
{
    co_handle task = job->task;
    if (co__unlikely(task->error))
        co__fatal_thrown(task->error, task->wait.thrown_at);
    co__job_free(job);
    co__release(task);
}

/* On a pool the joiner goes on at once, which keeps fork-join depth first and its memory small. */
__attribute__((noinline)) static co_handle deliver_slowly(co_handle joiner)
{
    struct co__worker *worker = co__thread.worker;
    if (!worker || __atomic_load_n(&joiner->status, __ATOMIC_RELAXED) != CO__SUSPENDED ||
        joiner->context->executor != &worker->pool->executor || joiner->context->priority < 0) {
        co_wake(joiner);
        return NULL;
    }
    co__unwatch(joiner, true);
    co__thread.context = joiner->context;
    joiner->status = CO__READY;
    return joiner;
}

/* Would a frame that was queued now be the very next that this trampoline steps? */
CO__INLINE bool is_next_in_line(const co_loop *loop)
{
    return co__likely(!loop->executor.ready.head) && co__likely(!loop->choosy) &&
           co__likely(loop->stack_base == co__thread.stack_base);
}

co_handle co__job_deliver(co_handle joiner)
{
    struct co__context *context = __atomic_load_n(&joiner->context, __ATOMIC_ACQUIRE);
    if (!co__wakes_here(joiner, context) || !is_next_in_line(co__thread.loop))
        return deliver_slowly(joiner);
    if (co__unlikely(joiner->flags == CO__WATCHED) &&
        __atomic_load_n(&context->slot, __ATOMIC_ACQUIRE) == (uintptr_t)joiner)
        context->slot = 0;
    else if (co__unlikely(joiner->flags))
        return deliver_slowly(joiner);
    joiner->flags = 0;
    joiner->status = CO__READY;
    co__thread.context = context;
    co__thread.budget = CO__BUDGET;
    return joiner;
}

__attribute__((noinline)) static co_handle hand_over(struct co__job *job, uintptr_t joiner)
{
    if (joiner != CO__DETACHED)
        return co__job_deliver((co_handle)joiner);
    free_detached(job);
    return NULL;
}

/* A joiner on another thread may free the job as soon as it sees `finished`. */
CO__INLINE co_handle end_on_loop(struct co__job *job)
{
    uintptr_t joiner = __atomic_load_n(&job->context.up.joiner, __ATOMIC_RELAXED);
    __atomic_store_n(&job->context.finished, true, __ATOMIC_RELEASE);
    return joiner && !(joiner & CO__UNCONFIRMED) ? hand_over(job, joiner) : NULL;
}

__attribute__((noinline)) static co_handle finish_slowly(struct co__job *job)
{
    struct co__context *context = &job->context;
    if (context->extras)
        co__visit_end(context->extras);
    if (!co__at_home(context)) {
        co__post(context->home, job->task, context);
        return NULL;
    }
    if (context->kind == CO__SCOPED_JOB)
        return co__scope_job_finished(job);
    if (context->listed)
        co__link_remove(&context->member);
    co__note_release(job);
    return end_on_loop(job);
}

static co_handle finish_loop_job(co_handle frame)
{
    struct co__job *job = (struct co__job *)frame;
    struct co__context *context = &job->context;
    if (context->listed || context->extras || !co__at_home(context) || context->kind != CO__JOB ||
        __tsan_release)
        return finish_slowly(job);
    return end_on_loop(job);
}

static co_handle finish_shared_job(co_handle frame)
{
    struct co__job *job = (struct co__job *)frame;
    struct co__context *context = &job->context;
    if (co__unlikely(context->extras))
        co__visit_end(context->extras);
    if (context->kind == CO__SCOPED_JOB)
        return co__scope_job_finished(job);
    if (context->listed)
        co__job_unlist(context);
    co__note_release(job);
    uintptr_t joiner = __atomic_exchange_n(&context->up.joiner, CO__ENDED, __ATOMIC_ACQ_REL);
    if (!joiner)
        return NULL;
    co__note_acquire(job);
    return hand_over(job, joiner);
}

/* Another thread has left a joiner for the loop to take up. */
static void confirm_joiner(struct co__context *context)
{
    uintptr_t joiner = context->up.joiner & ~(uintptr_t)CO__UNCONFIRMED;
    __atomic_store_n(&context->up.joiner, joiner, __ATOMIC_RELAXED);
    if (!context->finished)
        return;
    if (joiner == CO__DETACHED)
        free_detached((struct co__job *)context);
    else
        co_wake((co_handle)joiner);
}

const struct co__context_type co__loop_job_type = {.frame.step = finish_loop_job,
                                                   .summoned = confirm_joiner};
const struct co__context_type co__shared_job_type = {.frame.step = finish_shared_job,
                                                     .never_on_loop = true};

bool co__job_has_finished(struct co__job *job)
{
    struct co__context *context = &job->context;
    if (job != &no_memory && !__atomic_load_n(&context->finished, __ATOMIC_ACQUIRE) &&
        __atomic_load_n(&context->up.joiner, __ATOMIC_ACQUIRE) != CO__ENDED)
        return false;
    co__note_acquire(job);
    return true;
}

/* A loop reviews what is posted to it after its last job finishes, under this same lock. */
static bool set_joiner_from_afar(struct co__job *job, uintptr_t joiner)
{
    struct co__held held = co__hold_cancel_lock();
    bool is_left = co__has_exited(job->context.home); /* first: a thread may end it, then exit */
    bool is_running = !co__job_has_finished(job);
    if (is_running && is_left && joiner != CO__DETACHED)
        co__fatal_stranded();
    if (is_running) {
        __atomic_store_n(&job->context.up.joiner, joiner | CO__UNCONFIRMED, __ATOMIC_RELAXED);
        co__context_summon(&job->context);
    }
    co__let_go(held);
    return is_running;
}

bool co__job_set_joiner(struct co__job *job, uintptr_t joiner)
{
    struct co__context *context = &job->context;
    if (co__job_has_finished(job))
        return false;
    uintptr_t old = __atomic_load_n(&context->up.joiner, __ATOMIC_RELAXED);
    if (co__unlikely(old && old != CO__ENDED))
        co__fatal("a job can be awaited or detached only once");
    if (co__at_home(context)) {
        __atomic_store_n(&context->up.joiner, joiner, __ATOMIC_RELAXED);
        return true;
    }
    if (context->type == &co__loop_job_type.frame)
        return set_joiner_from_afar(job, joiner);
    old = 0;
    co__note_release(job);
    if (__atomic_compare_exchange_n(&context->up.joiner, &old, joiner, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return true;
    co__note_acquire(job);
    return false;
}

void co__detach(struct co__job *job)
{
    if (job && !co__job_set_joiner(job, CO__DETACHED))
        free_detached(job);
}

void co__job_free_slow(struct co__job *job)
{
    if (job == &no_memory)
        return;
    co__context_retire(&job->context);
    co__frame_free(job, sizeof *job, _Alignof(struct co__job));
}

co_handle co__job_leave_call(struct co__job *job, enum co__context_kind kind, co_handle event)
{
    struct co__context *context = &job->context, *caller = context->up.parent;
    if (!context->lazy)
        co__context_unlink(context);
    if (job->task->status == CO__DONE) {
        co__thread.context = caller;
        return job->task;
    }
    if (event)
        event->context = co__thread.context;
    co__thread.context = caller;
    __atomic_store_n(&context->kind, (uint8_t)kind, __ATOMIC_RELAXED);
    if (kind == CO__JOB)
        context->up.joiner = 0;
    co__job_enrol(context);
    return event;
}
