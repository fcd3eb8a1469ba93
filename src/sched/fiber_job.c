/* fiber_job.c: a task whose step runs a fiber.
 *
 * To wait, the fiber hands a task to that step, which awaits it as any coroutine would. So waits
 * run on the executor's stack, never on the fiber's: a small stack is enough, and nothing in the
 * runtime sees the fiber's errno, rounding mode or hooks. */
#include "sched/fiber_job.h"
#include "fiber/floats.h"
#include "fiber/transfer.h"
#include "loop/dispatch.h"
#include "sched/pool.h"
#include <cawait/lowered.h>
#include <errno.h>

CO__JUMPS co_handle co__fiber_wait(co_handle task)
{
    struct co__fiber_job *job = co__thread.fiber_job;
    co_fiber *self = job->innermost = co__thread.fiber;
    job->fiber->frame.wait.child = task;
    co__transfer(self, co__fiber_leave(job->fiber, CO__SUSPENDED), NULL);
    return task;
}

static void start(struct co__fiber_job *job)
{
    co__pin_to_thread();
    co__fiber_start(job->fiber);
    job->executor = co__thread.context ? co__thread.context->executor : NULL;
    job->float_control = co__float_control();
    job->thread_errno = &errno;
    job->plain_on = job->fiber->plain_on;
}

/* The full switch, for where a tool is watching or a C++ handler is running. */
CO__JUMPS static void transfer(co_fiber *from, co_fiber *to) { co__transfer(from, to, NULL); }

/* What the executor had, and gets back. */
struct outside {
    struct co__fiber_job *job;
    uintptr_t stack_base;
    uint64_t float_control;
    int *thread_errno, own_errno;
    bool is_plain; /* a bare jump will do, if it will for the fiber */
};

CO__INLINE void leave_executor(struct outside *outside)
{
    outside->job = co__thread.fiber_job;
    outside->stack_base = co__thread.stack_base;
    outside->own_errno = *outside->thread_errno;
    outside->is_plain = CO__BARE_JUMPS && !co__thread.fiber && !co__thread.exceptions->caught &&
                        !co__thread.exceptions->uncaught;
}

CO__INLINE void return_to_executor(const struct outside *outside, const struct co__fiber_job *last)
{
    co__thread.fiber_job = outside->job;
    co__thread.stack_base = outside->stack_base;
    co__thread.context = last->frame.context;
    *outside->thread_errno = outside->own_errno;
    if (co__unlikely(last->float_control != outside->float_control))
        co__set_float_control(outside->float_control);
}

/* Until it waits, yields or ends. `float_control` is what the thread has now. */
CO__INLINE void run_fiber(struct co__fiber_job *job, const struct outside *outside,
                          uint64_t float_control)
{
    co_fiber *fiber = job->fiber, *innermost = job->innermost;
    job->innermost = fiber;
    fiber->frame.wait.child = NULL;
    fiber->plain_on = job->plain_on;
    if (co__unlikely(job->float_control != float_control))
        co__set_float_control(job->float_control);
    *outside->thread_errno = job->own_errno;
    co__thread.fiber_job = job;
    co_fiber *self = co__thread.fiber;
    co__fiber_enter(fiber, innermost);
    co__thread.stack_base = 0;

    if (co__likely(outside->is_plain) && co__likely(job->plain_on != UINTPTR_MAX))
        co__any_jump(&co__thread.place, innermost->place, NULL);
    else
        transfer(self, innermost);

    fiber->plain_on = UINTPTR_MAX; /* so that nobody else can resume it */
    job->task = fiber->frame.wait.child;
    job->own_errno = *outside->thread_errno;
    job->float_control = co__float_control();
}

/* Fibers that it had resumed will never run again, but their owners may still destroy them. */
static void free_fiber(struct co__fiber_job *job)
{
    co_fiber *fiber = job->fiber;
    for (co_fiber *inner = job->innermost; inner != fiber; inner = inner->outer)
        inner->frame.status = CO__DONE;
    if (co__unlikely(job->on_end))
        job->on_end(job);
    job->fiber = NULL;
    co__fiber_release(&fiber->frame);
}

/* A task that the fiber will not collect. */
static void drop_task(struct co__fiber_job *job)
{
    co__destroy(job->task);
    job->task = NULL;
}

/* A task that the fiber waited for may have moved the job, and that is undone. */
static co_handle wake_at_home(void *executor, co_handle frame)
{
    bool has_moved = executor && frame->context && frame->context->executor != executor;
    if (!has_moved || !co_move_wait_await_suspend(&(co_move_wait){.executor = executor}, frame))
        co_wake(frame);
    return NULL;
}

enum { AWAITING, REQUEUED };

static co_handle requeue(struct co__fiber_job *job)
{
    static const struct co__awaiter hooks = {.suspend = wake_at_home, .never_transfers = true};
    co__suspend(&job->frame, REQUEUED, job->executor, &hooks);
    return &job->frame;
}

/* The same with no trip through the trampoline, for a step that is not a nested call. */
CO__INLINE bool requeue_in_place(struct co__fiber_job *job)
{
    struct co__context *context = job->frame.context;
    if (co__unlikely(!context) || co__unlikely(!co__at_home(context)) ||
        co__unlikely(context->executor != context->home) || co__unlikely(context->priority) ||
        co__unlikely(!co__is_calm(context)) || co__unlikely(context->executor != job->executor))
        return false;
    job->frame.point = REQUEUED;
    job->frame.status = CO__SUSPENDED;
    co__make_ready(context->home, &job->frame);
    return true;
}

static const struct co__type job_type;

CO__INLINE bool is_runnable_here(const struct co__fiber_job *job)
{
    return co__likely(job->fiber) && co__likely(job->fiber->thread) &&
           co__likely(job->fiber->thread == co__thread.serial);
}

/* Runs a fiber, and while it yields, the fibers that are next in the loop's queue. Reading the
 * floating-point control is the dearest part of a switch, and this way it is done once for each.
 * Gives the last job, whose frame is still running unless it has been queued. */
CO__INLINE struct co__fiber_job *run_fibers(struct co__fiber_job *job, struct outside *outside,
                                            bool is_nested)
{
    leave_executor(outside);
    for (uint64_t float_control = outside->float_control;;) {
        run_fiber(job, outside, float_control);
        if (co__unlikely(job->task) || co__unlikely(job->fiber->frame.status == CO__DONE) ||
            co__unlikely(is_nested) || !requeue_in_place(job))
            break;
        co_loop *loop = co__thread.loop;
        struct co__fiber_job *next = (struct co__fiber_job *)loop->executor.ready.head;
        if (co__unlikely(next->frame.type != &job_type) || !is_runnable_here(next) ||
            !co__loop_take_next(loop, outside->stack_base))
            break;
        float_control = job->float_control;
        job = next;
    }
    return_to_executor(outside, job);
    return job;
}

CO__JUMPS static co_handle step(co_handle frame)
{
    struct co__fiber_job *job = (struct co__fiber_job *)frame;
    bool is_first = false;
    if (!is_runnable_here(job)) {
        if (co__unlikely(!job->fiber))
            return co__finish(frame, CO__DONE, 0, NULL);
        if (co__unlikely(job->fiber->thread))
            return requeue(job); /* its task finished on another thread */
        start(job);
        is_first = true;
    }
    frame->context = co__thread.context;
    struct outside outside = {.thread_errno = job->thread_errno,
                              .float_control = is_first ? job->float_control : co__float_control()};
    for (co_handle task; (task = (job = run_fibers(job, &outside, is_first))->task);) {
        co_handle leaf = co__enter(task);
        if (task->status != CO__DONE) {
            co__await_child(&job->frame, AWAITING, task);
            return leaf;
        }
    }
    if (job->fiber->frame.status != CO__DONE)
        return job->frame.status == CO__RUNNING ? requeue(job) : NULL;
    job->result = job->fiber->value;
    free_fiber(job);
    return co__finish(&job->frame, CO__DONE, 0, NULL);
}

static co_handle unwind(co_handle frame)
{
    struct co__fiber_job *job = (struct co__fiber_job *)frame;
    if (frame->point == REQUEUED)
        drop_task(job);
    if (job->fiber)
        free_fiber(job);
    return NULL;
}

static const struct co__type job_type = {
    .step = step,
    .unwind = unwind,
    .size = sizeof(struct co__fiber_job),
    .align = _Alignof(struct co__fiber_job),
    .name = "fiber",
};

static co_handle refuse_to_step(co_handle frame)
{
    frame->status = CO__SUSPENDED;
    return co__fiber_resume((co_fiber *)frame, NULL);
}

void co__fiber_interrupt(struct co__fiber_job *job)
{
    if (job->task)
        job->task->parent = NULL;
    drop_task(job);
    if (job->frame.status == CO__AWAITING) {
        job->frame.point = REQUEUED;
        job->frame.status = CO__SUSPENDED;
        co_wake(&job->frame);
    }
}

/* co_destroy of the fiber itself: withdraws its wait, and lets its job finish with null. */
static void withdraw(co_handle frame)
{
    co_fiber *fiber = (co_fiber *)frame;
    struct co__fiber_job *job = fiber->job;
    if (fiber->thread != co__thread.serial)
        co__fiber_fatal(fiber, "destroyed a scheduled fiber that belongs to another thread");
    if (job->frame.status == CO__RUNNING)
        co__fiber_fatal(fiber, "destroyed a fiber that is running");
    co__fiber_interrupt(job);
    free_fiber(job);
}

static const struct co__type scheduled_type = {
    .step = refuse_to_step,
    .release = withdraw,
    .name = "fiber",
};

/* Takes over a new fiber, which may be null. Returns null when out of memory. */
static struct co__fiber_job *adopt(co_fiber *fiber)
{
    struct co__fiber_job *job = fiber ? co__frame_alloc(job_type.size, job_type.align) : NULL;
    if (!job) {
        co_destroy(fiber);
        return NULL;
    }
    co__frame_init(&job->frame, &job_type, CO__NEW);
    job->result = NULL;
    job->fiber = job->innermost = fiber;
    job->task = NULL;
    job->own_errno = 0;
    job->hooks_off = 0;
    job->watcher = NULL;
    job->streak = NULL;
    job->on_end = NULL;
    fiber->frame.type = &scheduled_type;
    fiber->scheduled = true;
    fiber->job = job;
    return job;
}

co_job(void *) co__spawn_fiber(void *(*fn)(void *), void *arg, size_t stack_size)
{
    struct co__fiber_job *job = adopt(co_fiber_new(fn, arg, stack_size));
    return job ? co__spawn(&job->frame) : NULL;
}

co_task(void *) co__fiber_task(void *(*fn)(void *), void *arg, const co_fiber_options *options)
{
    struct co__fiber_job *job =
        adopt(options ? co_fiber_new_with(fn, arg, options) : co_fiber_new(fn, arg, 0));
    return job ? (void *)job : (void *)&co__no_memory;
}

/* Weak, because libcawait-hook defines them too; src/hook/link.c says why. */
__typeof__(co_spawn_fiber) co_spawn_fiber __attribute__((weak, alias("co__spawn_fiber")));
__typeof__(co_fiber_task) co_fiber_task __attribute__((weak, alias("co__fiber_task")));
