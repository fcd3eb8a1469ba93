/* start.c: co_start, which gives a task a parent that calls back. */
#include "core/core.h"

struct callback {
    struct co__frame frame;
    void (*done)(co_handle, void *);
    void *context;
};

static co_handle call_back(co_handle frame)
{
    struct callback callback = *(struct callback *)frame;
    co_handle task = callback.frame.wait.child;
    task->parent = NULL;
    co__release(frame);
    callback.done(task, callback.context);
    return NULL;
}

const struct co__type co__callback_type = {
    .step = call_back,
    CO__FRAMES_ARE(struct callback),
    .name = "co_start",
};

static bool add_callback(co_handle task, void (*done)(co_handle, void *), void *context)
{
    struct callback *callback = co__frame_alloc(sizeof *callback, _Alignof(struct callback));
    if (!callback)
        return false;
    co__frame_init(&callback->frame, &co__callback_type, CO__NEW);
    callback->done = done;
    callback->context = context;
    co__await_child(&callback->frame, 0, task);
    return true;
}

void co__start(co_handle task, void (*done)(co_handle, void *), void *context)
{
    if (!task || (task->status != CO__NEW && task != &co__no_memory.frame))
        co__fatal("co_start needs a task that has not started");
    if (task->status == CO__NEW && done && !add_callback(task, done, context))
        co__abandon_start(task);
    if (task->status == CO__NEW)
        co__resume(task);
    else if (done)
        done(task, context);
}
