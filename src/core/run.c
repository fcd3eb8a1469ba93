/* run.c: resuming a coroutine. The trampoline itself is in run.h. */
#include "core/run.h"

const struct co__runtime *co__runtime;

CO__THREAD_LOCAL struct co__thread_state co__thread;

static void release_nothing(co_handle frame) { (void)frame; }

static const struct co__type static_type = {.release = release_nothing, .name = "(none)"};
static struct co__frame noop = {.type = &static_type, .status = CO__NOOP};

struct co__sequence co__no_memory = {
    .frame = {.type = &static_type,
              .error = -CO__ENOMEM,
              .status = CO__DONE,
              .wait.thrown_at = "a call that could not get a frame"},
    .leaf = &co__no_memory,
};

co_handle co_noop(void) { return &noop; }

co_handle co__stand_in(co_handle frame)
{
    co__check_alive(frame);
    if (frame->flags & CO__QUEUED)
        co__fatal("resumed a coroutine that is already queued to run");
    switch (frame->status) {
    case CO__SUSPENDED: co__runtime->unwatch(frame); return frame;
    case CO__NOOP: return NULL;
    case CO__DONE: co__fatal("resumed a coroutine that has finished");
    case CO__AWAITING: co__fatal("resumed a coroutine that is waiting for a task");
    case CO__YIELDED:
    case CO__HOLDING:
    case CO__DELEGATING: return co__sequence_rewind((struct co__sequence *)frame);
    default: co__fatal("resumed a coroutine that is running");
    }
}

/* Apart from co__resume, so that a step which suspends in place saves fewer registers. */
__attribute__((noinline)) static void go_on(co_handle event)
{
    for (co_handle frame; (frame = co__attend(event));)
        event = co__outermost_step(frame);
}

void co__resume(co_handle frame)
{
    if (co__unlikely(!frame))
        co__fatal("resumed a null handle");
    struct co__context *outer_context = co__thread.context;
    uintptr_t outer_base = co__thread.stack_base;
    co__thread.stack_base = (uintptr_t)__builtin_frame_address(0);
    frame = co__take_over(frame);
    if (co__likely(frame)) {
        if (frame->parent)
            __builtin_prefetch(frame->parent, 1); /* which runs next if this step is its last */
        co_handle event = co__outermost_step(frame);
        if (co__unlikely(event))
            go_on(event);
    }
    co__thread.stack_base = outer_base;
    co__thread.context = co__context_to_restore(outer_context, outer_base);
}

static co_handle pass_on(co_handle frame) { return frame->wait.child; }

void co__attend_to(co_handle request)
{
    static const struct co__type type = {.step = pass_on};
    struct co__frame bearer = {
        .type = &type, .status = CO__NEW, .context = request->context, .wait.child = request};
    co__resume(&bearer);
}

co_handle co__enter_started(co_handle child)
{
    if (!child)
        co__fatal("awaited a null task; a task can be awaited only once");
    co__check_alive(child);
    if (child->status == CO__RUNNING || (child->status != CO__DONE && child->parent))
        co__fatal("awaited a task that is running or already has a waiter");
    if (child->status != CO__DONE && co__runtime)
        return co__runtime->claim(child);
    return NULL;
}
