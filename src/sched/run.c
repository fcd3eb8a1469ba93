/* run.c: co_run and co_wait, which run this thread's loop until a task is done. */
#include "loop/trace.h"
#include "sched/fiber_job.h"
#include "sched/job.h"

static void run_loop(co_loop *loop, const uint8_t *done)
{
    if (!co__loop_run(loop, done))
        co__report_deadlock(loop);
    co__review_posted(loop);
    if (loop->fresh.next != &loop->fresh)
        co__timers_stamp(loop, co_now()); /* the loop may not run again for a long time */
}

/* The other jobs stay as they are from the moment that the wait ends. */
static co_handle finish_waited_job(co_handle job)
{
    if (co__at_home((struct co__context *)job))
        co__loop_interrupt(co__thread.loop);
    return co__loop_job_type.frame.step(job);
}

/* Most waits of plain code are answered at once, and then the loop is not touched. */
static void run_as_job(co_loop *loop, co_handle task)
{
    static const struct co__context_type type = {.frame.step = finish_waited_job};
    struct co__job job;
    co__job_init(&job, &loop->executor, &type.frame, task, CO__JOB);
    job.context.lazy = false;
    job.context.listed = true;
    co__link_insert(&loop->executor.jobs, &job.context.member);
    struct co__caller caller = co__dispatch_begin();
    task->flags = CO__QUEUED;
    co__loop_observe(loop, task);
    co__is_tracing() ? co__dispatch_traced(task) : co__dispatch(task);
    co__loop_observe(loop, NULL);
    co__dispatch_end(caller);
    if (!job.context.finished)
        run_loop(loop, &job.context.finished);
    co__context_end(&job.context);
    task->parent = NULL;
}

static co_handle await_started(co_handle frame)
{
    if (frame->point == 1)
        return co__finish(frame, CO__DONE, 0, NULL);
    co_handle task = frame->wait.child, event = co__enter(task);
    co__await_child(frame, 1, task);
    return event;
}

static co_handle wait_for(co_handle task, const char *misuse)
{
    static const struct co__type waiter_type = {.step = await_started, .name = "co_wait"};
    if (co__unlikely(co__thread.dispatching || co__thread.worker))
        co__fatal(misuse);
    if (co__unlikely(!task))
        co__fatal("waited for a null task");
    if (co__likely(task->status == CO__NEW && !task->flags)) {
        run_as_job(co__loop_current(), task);
    } else if (task->status != CO__DONE) {
        struct co__frame waiter = {.type = &waiter_type, .status = CO__NEW, .wait.child = task};
        run_as_job(co__loop_current(), &waiter);
    }
    return task;
}

co_handle co__wait(co_handle task)
{
    if (co__thread.fiber_job && task)
        return co__fiber_wait(task);
    return wait_for(task, "co_wait inside a job would block its thread; use co_await, or a fiber");
}

void co__loop_drain(co_loop *loop)
{
    static const uint8_t never = false;
    co_executor_cancel(&loop->executor);
    loop->is_draining = true;
    run_loop(loop, &never);
    loop->is_draining = false;
    __atomic_store_n(&loop->executor.closing, false, __ATOMIC_RELAXED);
}

co_handle co__run(co_handle task)
{
    wait_for(task, "co_run inside a job; use co_await");
    co__loop_drain(co__loop_current());
    return task;
}
