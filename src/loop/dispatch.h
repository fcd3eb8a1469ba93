/* dispatch.h: how every executor runs a frame that it has taken from its queue.
 *
 * A queued frame is new or suspended, and so is to be resumed; or done, and so its parent is; or
 * it was destroyed while it waited its turn. */
#ifndef CO_LOOP_DISPATCH_H
#define CO_LOOP_DISPATCH_H

#include "core/run.h"
#include "loop/loop.h"
#include "loop/threads.h"

/* What an executor changes in its thread, and must put back. */
struct co__caller {
    struct co__context *context;
    uintptr_t stack_base;
    void *cancelling;
    bool dispatching, in_hook;
};

CO__INLINE struct co__caller co__dispatch_begin(void)
{
    struct co__caller caller = {co__thread.context, co__thread.stack_base, co__thread.cancelling,
                                co__thread.dispatching, co__thread.in_hook};
    co__thread.context = co__thread.root_context;
    co__thread.stack_base = (uintptr_t)__builtin_frame_address(0);
    co__thread.cancelling = NULL;
    co__thread.dispatching = true;
    co__thread.in_hook = false;
    return caller;
}

CO__INLINE void co__dispatch_end(struct co__caller caller)
{
    co__thread.context = caller.context;
    co__thread.stack_base = caller.stack_base;
    co__thread.cancelling = caller.cancelling;
    co__thread.dispatching = caller.dispatching;
    co__thread.in_hook = caller.in_hook;
}

/* Gives the frame to step, or null. */
co_handle co__dequeued_slow(co_handle frame);

CO__INLINE bool co__is_simply_queued(co_handle frame)
{
    return co__likely(frame->status == CO__SUSPENDED || frame->status == CO__NEW) &&
           co__likely(frame->flags == CO__QUEUED);
}

CO__INLINE void co__dispatch(co_handle frame)
{
    co__thread.budget = CO__BUDGET;
    if (co__is_simply_queued(frame)) {
        frame->flags = 0;
        co__thread.context = frame->context;
    } else {
        frame = co__dequeued_slow(frame);
    }
    co__trampoline(frame);
}

/* Queues a frame that nothing is watching, to run in `context`. */
static inline void co__post(co_executor *executor, co_handle frame, struct co__context *context)
{
    frame->context = context;
    frame->flags |= CO__QUEUED;
    co__note_release(frame);
    executor->ops->post(executor, frame);
}

/* A destroyed frame's context may be gone. */
static inline int co__priority_of(co_handle frame)
{
    return frame->status == CO__UNWINDING ? 0 : frame->context->priority;
}

static inline void co__queue_init(struct co__queue *queue)
{
    queue->head = NULL;
    queue->tail = &queue->head;
}

static inline co_handle co__queue_pop(struct co__queue *queue)
{
    co_handle frame = queue->head;
    if (frame && !(queue->head = frame->link.next))
        queue->tail = &queue->head;
    return frame;
}

/* For a step that has suspended, and can run the first ready frame more cheaply than the loop. If
 * the loop would step that next, takes it and makes it the running one. `stack_base` is that of the
 * step's trampoline. */
CO__INLINE bool co__loop_take_next(co_loop *loop, uintptr_t stack_base)
{
    co_handle frame = loop->executor.ready.head;
    if (co__unlikely(frame->status != CO__SUSPENDED) || co__unlikely(frame->flags != CO__QUEUED) ||
        co__unlikely(loop->quota_left <= 1) || co__unlikely(loop->stack_base != stack_base))
        return false;
    co__queue_pop(&loop->executor.ready);
    loop->quota_left--;
    frame->status = CO__RUNNING;
    frame->flags = 0;
    co__thread.budget = CO__BUDGET;
    co__thread.context = frame->context;
    return true;
}

#endif
