/* job_task.c: the await of a job as a task; and co_via, which spawns the job as well. */
#include "sched/job.h"
#include "sched/wrapper.h"

struct job_task {
    co_job_wait wait;
    co_executor *executor; /* if not null, `wait.pending` is a task to spawn there */
    struct co__wrapper wrapper;
};

static co_handle suspend(void *wait, co_handle frame)
{
    return co_job_wait_await_suspend(wait, frame);
}

static void cancel(void *wait) { co_job_wait_await_cancel(wait); }

static co_handle step(co_handle frame)
{
    static const struct co__awaiter hooks = {.suspend = suspend, .cancel = cancel};
    struct job_task *self = co__wrapper_of(frame, struct job_task);
    if (frame->point == 0) {
        if (self->executor)
            self->wait = co__job_wait(co__spawn_from_here(self->executor, self->wait.pending));
        self->executor = NULL;
        if (!co_job_wait_await_ready(&self->wait)) {
            co__suspend(frame, 1, &self->wait, &hooks);
            return frame;
        }
    }
    return co__wrapper_finish(&self->wrapper, co_job_wait_await_resume(&self->wait));
}

static co_handle unwind(co_handle frame)
{
    struct job_task *self = co__wrapper_of(frame, struct job_task);
    if (self->executor)
        co__drop_argument(self->wait.pending);
    else if (frame->point == 0 || co__is_unhooked(frame))
        co_job_wait_await_discard(&self->wait);
    else
        co_job_wait_await_abandon(&self->wait);
    return NULL;
}

static co_handle make(co_job_wait wait, co_executor *executor, size_t size, size_t align)
{
    static const struct co__type types[] = {
        {.step = step, .unwind = unwind, .release = co__wrapper_release, .name = "a job's await"},
        {.step = step, .unwind = unwind, .release = co__wrapper_release, .name = "co_via"}};
    co_handle frame = co__wrapper_new(struct job_task, &types[executor != NULL], size, align);
    if (frame) {
        co__wrapper_of(frame, struct job_task)->wait = wait;
        co__wrapper_of(frame, struct job_task)->executor = executor;
    }
    return frame;
}

void *co__job_as_task(void *job, size_t size, size_t align)
{
    if (!job)
        co__fatal("awaited a null job; a job can be awaited only once");
    co_handle frame = make(co__job_wait(job), NULL, size, align);
    if (frame)
        return frame;
    co__job_abandon(job, NULL);
    return &co__no_memory;
}

void *co__via(co_executor *executor, co_handle task, size_t size, size_t align)
{
    if (!executor)
        co__fatal("co_via needs an executor");
    co_handle frame = make((co_job_wait){.pending = task}, executor, size, align);
    return frame ? frame : co__no_frame_for(task);
}
