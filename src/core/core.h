/* core.h: what the files of the core share, and what it offers the layers above. */
#ifndef CO_CORE_CORE_H
#define CO_CORE_CORE_H

#include <cawait/lowered.h>

/* Deals with what a sequence's step returned. Gives the next frame to attend to, or null. */
co_handle co__sequence_settle(struct co__sequence *sequence);

/* The frame that resuming `root` should step, or null if that is waiting for something. */
co_handle co__sequence_rewind(struct co__sequence *root);

/* The innermost frame of the chain that `frame` owns. */
static inline co_handle co__innermost(co_handle frame)
{
    while (frame->status == CO__AWAITING || frame->status == CO__DELEGATING)
        frame = frame->wait.child;
    return frame;
}

/* The parent that co_start gives a task. */
extern CO_API const struct co__type co__callback_type;

extern CO_API co_platform co__platform;

#endif
