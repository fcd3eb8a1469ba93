/* wrapper.h: hand-written tasks that give the value of another, whatever its type.
 *
 * A task's value must follow its frame, so such a task keeps its state in front: a struct whose
 * last member is a co__wrapper. */
#ifndef CO_SCHED_WRAPPER_H
#define CO_SCHED_WRAPPER_H

#include "core/core.h"
#include "loop/links.h"
#include <cawait/lowered.h>

struct co__wrapper {
    size_t value_size;
    uint32_t front, align; /* how far into its block the frame is; the value's alignment */
    struct co__frame frame;
};

#define co__wrapper_of(frame_, type) co__holder(frame_, type, wrapper.frame)

/* Gives the frame of a new `type`, or null. */
#define co__wrapper_new(type, frame_type, size, align)                                             \
    co__wrapper_alloc(frame_type, offsetof(type, wrapper.frame), size, align)

static inline size_t co__wrapper_bytes(size_t front, size_t size, size_t block_align)
{
    return front + co__offset_after(sizeof(struct co__frame), block_align) + size;
}

CO__INLINE struct co__wrapper *co__wrapper_place(size_t state, size_t size, size_t block_align)
{
    size_t front = co__offset_after(state, block_align);
    char *block = co__frame_alloc(co__wrapper_bytes(front, size, block_align), block_align);
    if (co__unlikely(!block))
        return NULL;
    struct co__wrapper *wrapper = co__holder(block + front, struct co__wrapper, frame);
    wrapper->front = (uint32_t)front;
    return wrapper;
}

/* The usual alignment is picked out, here and below, so that the sums are done when compiling. */
CO__INLINE co_handle co__wrapper_alloc(const struct co__type *type, size_t state, size_t size,
                                       size_t align)
{
    struct co__wrapper *wrapper = co__likely(align <= CO__GRAIN)
                                      ? co__wrapper_place(state, size, CO__GRAIN)
                                      : co__wrapper_place(state, size, align);
    if (co__unlikely(!wrapper))
        return NULL;
    wrapper->value_size = size;
    wrapper->align = (uint32_t)align;
    co__frame_init(&wrapper->frame, type, CO__NEW);
    return &wrapper->frame;
}

CO__INLINE void co__wrapper_free(struct co__wrapper *wrapper, size_t block_align)
{
    co__frame_free((char *)&wrapper->frame - wrapper->front,
                   co__wrapper_bytes(wrapper->front, wrapper->value_size, block_align),
                   block_align);
}

/* The `release` of every wrapper. */
static inline void co__wrapper_release(co_handle frame)
{
    struct co__wrapper *wrapper = co__holder(frame, struct co__wrapper, frame);
    if (co__likely(wrapper->align <= CO__GRAIN))
        co__wrapper_free(wrapper, CO__GRAIN);
    else
        co__wrapper_free(wrapper, wrapper->align);
}

/* Finishes `frame` with a finished task's error, or else copies its value. Frees the task. */
CO__INLINE co_handle co__finish_as(co_handle frame, co_handle task, void *value, size_t size,
                                   size_t align)
{
    if (co__likely(!task->error) && size)
        co__copy_value(value, co__result_slot(task, align), size);
    co__finish(frame, CO__DONE, task->error, task->error ? task->wait.thrown_at : NULL);
    co__release(task);
    return frame;
}

CO__INLINE co_handle co__wrapper_finish(struct co__wrapper *wrapper, co_handle task)
{
    return co__finish_as(&wrapper->frame, task, co__result_slot(&wrapper->frame, wrapper->align),
                         wrapper->value_size, wrapper->align);
}

/* What a call gives when it cannot get a frame to wrap `task` in. */
static inline void *co__no_frame_for(co_handle task)
{
    co__destroy(task);
    return &co__no_memory;
}

#endif
