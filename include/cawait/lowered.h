/* cawait/lowered.h: the calls that translated code makes. Not for users.
 *
 * The translator's output is not preprocessed again, so nothing here may be a macro. */
#ifndef CAWAIT_LOWERED_H
#define CAWAIT_LOWERED_H

#include "types.h"

CO_API co_handle co__enter_started(co_handle child);
CO_API void co__drop_argument(co_handle argument);
CO_API void co__abandon_start(co_handle child);

/* Runs an awaited task as a nested call. Unless the task is then done, the caller must link it
 * with co__await_child and hand the returned frame to the trampoline. */
CO__INLINE co_handle co__enter(co_handle child)
{
    if (co__unlikely(!child || child->status != CO__NEW))
        return co__enter_started(child);
    if (co__unlikely(co__too_deep())) {
        child->status = CO__READY;
        return child;
    }
    child->status = CO__RUNNING;
    return child->type->step(child);
}

CO__INLINE void co__await_child(co_handle frame, unsigned point, co_handle child)
{
    frame->point = (uint16_t)point;
    frame->status = CO__AWAITING;
    frame->wait.child = child;
    child->parent = frame;
}

CO__INLINE void co__suspend(co_handle frame, unsigned point, void *awaiter,
                            const struct co__awaiter *hooks)
{
    frame->point = (uint16_t)point;
    frame->status = CO__SUSPENDING;
    frame->wait.awaiter = awaiter;
    frame->link.hooks = hooks;
}

CO__INLINE co_handle co__finish(co_handle frame, enum co__status status, int error,
                                const char *thrown_at)
{
    frame->status = (uint8_t)status;
    if (error) {
        frame->error = error;
        frame->wait.thrown_at = thrown_at;
    }
    return frame;
}

#endif
