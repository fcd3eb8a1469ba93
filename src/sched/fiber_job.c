/* fiber_job.c: a task whose step runs a fiber.
 *
 * To wait, the fiber hands a task to that step, which awaits it as any coroutine would. So waits
 * run on the executor's stack, never on the fiber's: a small stack is enough, and nothing in the
 * runtime sees the fiber's errno, rounding mode or hooks. */
#include "sched/fiber_job.h"
#include "fiber/floats.h"
#include "fiber/transfer.h"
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

/* Until it waits, yields or ends. `outside` is the executor's floating-point control. */
CO__INLINE void run_fiber(struct co__fiber_job *job, uint64_t outside)
{
    co_fiber *self = co__thread.fiber, *fiber = job->fiber, *innermost = job->innermost;
    job->innermost = fiber;
    fiber->frame.wait.child = NULL;
    fiber->plain_on = job->plain_on;
    if (co__unlikely(job->float_control != outside))
        co__set_float_control(job->float_control);
    int outside_errno = *job->thread_errno;
    *job->thread_errno = job->own_errno;
    struct co__fiber_job *outer = co__thread.fiber_job;
    co__thread.fiber_job = job;

    co__fiber_enter(fiber, innermost);
    if (CO__BARE_JUMPS && co__likely(!self && job->plain_on != UINTPTR_MAX) &&
        co__likely(!co__thread.exceptions->caught && !co__thread.exceptions->uncaught)) {
        uintptr_t stack_base = co__thread.stack_base;
        co__thread.stack_base = 0;
        co__any_jump(&co__thread.place, innermost->place, NULL);
        co__thread.stack_base = stack_base;
        co__thread.context = job->frame.context;
    } else {
        transfer(self, innermost);
    }

    co__thread.fiber_job = outer;
    fiber->plain_on = UINTPTR_MAX; /* so that nobody else can resume it */
    job->task = fiber->frame.wait.child;
    job->own_errno = *job->thread_errno;
    *job->thread_errno = outside_errno;
    job->float_control = co__float_control();
    if (co__unlikely(job->float_control != outside))
        co__set_float_control(outside);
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
    job->frame.status = CO__SUSPENDED;
    if (!co__wakes_here(&job->frame, context) || co__unlikely(!co__is_calm(context)) ||
        co__unlikely(context->executor != job->executor || job->frame.flags))
        return false;
    job->frame.point = REQUEUED;
    co__make_ready(context->home, &job->frame);
    return true;
}

CO__JUMPS static co_handle step(co_handle frame)
{
    struct co__fiber_job *job = (struct co__fiber_job *)frame;
    co_fiber *fiber = job->fiber;
    if (co__unlikely(!fiber))
        return co__finish(frame, CO__DONE, 0, NULL);
    bool is_first = !fiber->thread;
    if (co__unlikely(is_first))
        start(job);
    else if (co__unlikely(fiber->thread != co__thread.serial))
        return requeue(job); /* its task finished on another thread */

    frame->context = co__thread.context;
    for (uint64_t outside = co__float_control();;) {
        run_fiber(job, outside);
        co_handle task = job->task;
        if (co__likely(!task))
            break;
        co_handle leaf = co__enter(task);
        if (task->status != CO__DONE) {
            co__await_child(frame, AWAITING, task);
            return leaf;
        }
    }
    if (co__likely(fiber->frame.status != CO__DONE))
        return co__likely(!is_first && requeue_in_place(job)) ? NULL : requeue(job);
    job->result = fiber->value;
    free_fiber(job);
    return co__finish(frame, CO__DONE, 0, NULL);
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
