/* run.h: the trampoline, inline so that executors can run it without a call for each job.
 *
 * A step never calls the next step of another chain. It saves its state and returns the frame that
 * needs attention. So transfers take no stack at any optimisation level, and by the time a hook can
 * hand a coroutine to another thread, this one has let go of it and of all its parents.
 *
 * Only a new task may be stepped as a nested call. A task that is resumed therefore knows that it
 * has no parent on the C stack, and may call a simple await_suspend itself. */
#ifndef CO_CORE_RUN_H
#define CO_CORE_RUN_H

#include "core/core.h"

/* For a handle that is not simply new or suspended: the frame to step in its place, or null. */
co_handle co__stand_in(co_handle frame);

/* Takes over a handle that somebody resumed or transferred to. */
CO__INLINE co_handle co__take_over(co_handle frame)
{
    if (co__unlikely((frame->status != CO__SUSPENDED && frame->status != CO__NEW) ||
                     (frame->flags & (CO__WATCHED | CO__QUEUED))))
        frame = co__stand_in(frame);
    if (frame)
        co__thread.context = co__likely(frame->context) ? frame->context : co__thread.root_context;
    return frame;
}

CO__INLINE bool co__is_request(co_handle frame)
{
    return frame->status >= CO__READY && frame->status <= CO__FINISHING;
}

CO__INLINE bool co__is_root(const struct co__context *context)
{
    return !context || context->kind == CO__ROOT;
}

/* Is this one of the user's own coroutines, which a transfer to it may bring into a job? */
CO__INLINE bool co__needs_host(co_handle frame)
{
    const struct co__context *context = frame->context;
    return frame->type->has_promise && frame->status == CO__SUSPENDED &&
           (co__is_root(context) || context->kind == CO__GUEST);
}

/* The hook may give the frame away, so this is our last touch. */
CO__INLINE co_handle co__call_suspend(co_handle frame)
{
    return frame->link.hooks->suspend(frame->wait.awaiter, frame);
}

CO__INLINE co_handle co__watch_at_home(struct co__context *context, co_handle frame)
{
    bool was_in_hook = co__thread.in_hook;
    context->slot = (uintptr_t)frame;
    frame->flags |= CO__WATCHED;
    co__thread.in_hook = true;
    co_handle next = co__call_suspend(frame);
    co__thread.in_hook = was_in_hook;
    return next;
}

/* At home, nothing can deliver a cancellation until the hook returns, so no handshake is needed. */
CO__INLINE co_handle co__suspend_at_home(struct co__context *context, co_handle frame)
{
    co_handle next =
        frame->link.hooks->cancel ? co__watch_at_home(context, frame) : co__call_suspend(frame);
    if (next && co__unlikely(co__needs_host(next)))
        co__runtime->host(next);
    return next;
}

/* Calls await_suspend, and gives the handle that it transfers to. */
CO__INLINE co_handle co__suspend_frame(co_handle frame)
{
    struct co__context *context = co__thread.context;
    frame->context = context;
    if (co__unlikely(frame->status == CO__FINISHING)) {
        frame->status = CO__DONE;
        return co__call_suspend(frame);
    }
    frame->status = CO__SUSPENDED;
    if (!context)
        return co__runtime ? co__runtime->suspend(frame) : co__call_suspend(frame);
    if (co__unlikely(!co__at_home(context) || !co__is_calm(context)))
        return co__runtime->suspend(frame);
    return context->kind == CO__ROOT ? co__call_suspend(frame)
                                     : co__suspend_at_home(context, frame);
}

/* Does what a step asked for. Returns the next frame to step, or null. */
CO__INLINE co_handle co__attend(co_handle frame)
{
    while (frame) {
        if (frame->status == CO__DONE)
            return frame->parent;
        if (frame->status == CO__READY)
            return frame;
        if (co__unlikely(frame->status >= CO__YIELDED)) {
            frame = co__sequence_settle((struct co__sequence *)frame);
        } else {
            frame = co__suspend_frame(frame);
            /* A hook that returns a request has left the request's context in it. */
            if (frame && co__is_request(frame))
                co__thread.context = frame->context;
        }
        if (frame && !co__is_request(frame))
            return co__take_over(frame);
    }
    return NULL;
}

/* A step with no parent on the C stack. The debugger's script ends a backtrace at this name. */
CO__INLINE co_handle co__outermost_step(co_handle frame) { return co__step(frame); }

/* Steps a frame that has been taken over, and whatever follows from it. */
CO__INLINE void co__trampoline(co_handle frame)
{
    while (frame)
        frame = co__attend(co__outermost_step(frame));
}

#endif
