/* move.c: co_move_to, which changes where a job is woken.
 *
 * The job's home stays as it is. So that the other executor can cancel and await it all the same,
 * a visit stands for it in that executor's list. */
#include "core/as_task.h"
#include "sched/job.h"
#include <errno.h>

void co__context_move(struct co__context *context, co_executor *executor)
{
    for (; co__is_nested(context); context = context->up.parent) {
        context->executor = executor;
        if (context->up.parent->kind == CO__ROOT) {
            context->up.parent = &executor->root;
            return;
        }
    }
    if (context->kind == CO__ROOT)
        return;
    co__note_release(context);
    __atomic_store_n(&context->executor, executor, __ATOMIC_RELEASE); /* for co__job_is_at_rest */
}

static bool begin_visit(struct co__context *job, co_executor *executor)
{
    struct co__context *visit = NULL;
    if (executor != job->home) {
        if (!co__context_extras(job) ||
            !(visit = co__frame_alloc(sizeof *visit, _Alignof(struct co__context))))
            return false;
        co__context_init(visit, &co__plain_context.frame, CO__VISIT, executor);
        visit->up.parent = job;
    }
    if (job->extras) {
        co__visit_end(job->extras);
        job->extras->visit = visit;
    }
    if (visit)
        co__job_enrol(visit);
    return true;
}

bool co_move_wait_await_suspend(co_move_wait *wait, co_handle handle)
{
    if (!wait->executor)
        co__fatal("moved to a null executor");
    wait->mover = handle;
    if (co__is_root(handle->context)) {
        handle->context = &wait->executor->root;
    } else {
        struct co__context *job = co__job_around(handle->context);
        if (job && !begin_visit(job, wait->executor)) {
            wait->result = -ENOMEM;
            return false;
        }
        co__context_move(handle->context, wait->executor);
    }
    co_wake(handle);
    return true;
}

/* A job on its way home counts as being there just before the thread that it left wakes it. */
void co_move_wait_await_abandon(co_move_wait *wait) { co__block_until_woken(wait->mover); }

CO__DEFINE_AS_TASK(co__move_as_task, co_move_wait, int, NULL, co_move_wait_await_abandon, NULL);
