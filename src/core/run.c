/* run.c: the trampoline.
 *
 * A step never calls the next step of another chain, and never calls await_suspend. It saves its
 * state and returns the frame that needs attention. So transfers take no stack at any optimisation
 * level, and by the time a hook can hand a coroutine to another thread, this one has let go of it
 * and of all its parents. */
#include "core/core.h"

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

/* For a handle that is neither new nor suspended: the frame to step in its place, or null. */
static co_handle stand_in(co_handle frame)
{
    switch (frame->status) {
    case CO__NOOP: return NULL;
    case CO__DONE: co__fatal("resumed a coroutine that has finished");
    case CO__AWAITING: co__fatal("resumed a coroutine that is waiting for a task");
    case CO__YIELDED:
    case CO__HOLDING:
    case CO__DELEGATING: return co__sequence_rewind((struct co__sequence *)frame);
    default: co__fatal("resumed a coroutine that is running");
    }
}

/* Takes over a handle that somebody resumed or transferred to. */
static inline co_handle enter(co_handle frame)
{
    if (co__unlikely(frame->status != CO__SUSPENDED && frame->status != CO__NEW))
        frame = stand_in(frame);
    if (frame)
        co__thread.context = frame->context ? frame->context : co__thread.root_context;
    return frame;
}

static inline bool is_request(co_handle frame)
{
    return frame->status >= CO__READY && frame->status <= CO__FINISHING;
}

/* Does what a step asked for. Returns the next frame to step, or null. */
static inline co_handle attend(co_handle frame)
{
    while (frame) {
        if (frame->status == CO__DONE)
            return frame->parent;
        if (frame->status == CO__READY)
            return frame;
        if (co__unlikely(frame->status >= CO__YIELDED)) {
            frame = co__sequence_settle((struct co__sequence *)frame);
        } else {
            frame->status = frame->status == CO__FINISHING ? CO__DONE : CO__SUSPENDED;
            frame->context = co__thread.context;
            /* The hook may give the frame away, so this is our last touch. */
            frame = frame->link.hooks->suspend(frame->wait.awaiter, frame);
        }
        if (frame && !is_request(frame))
            return enter(frame);
    }
    return NULL;
}

void co__resume(co_handle frame)
{
    if (co__unlikely(!frame))
        co__fatal("resumed a null handle");
    struct co__context *outer_context = co__thread.context;
    uintptr_t outer_base = co__thread.stack_base;
    co__thread.stack_base = (uintptr_t)__builtin_frame_address(0);
    for (frame = enter(frame); frame; frame = attend(frame->type->step(frame)))
        frame->status = CO__RUNNING;
    co__thread.stack_base = outer_base;
    co__thread.context = outer_context;
}

co_handle co__enter_started(co_handle child)
{
    if (!child)
        co__fatal("awaited a null task; a task can be awaited only once");
    if (child->status == CO__RUNNING || (child->status != CO__DONE && child->parent))
        co__fatal("awaited a task that is running or already has a waiter");
    return NULL;
}
