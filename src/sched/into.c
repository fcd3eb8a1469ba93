/* into.c: co_into, a task that keeps another's value. */
#include "sched/wrapper.h"
#include <cawait/gather.h>

struct into {
    struct co__frame frame;
    co_handle task;
    void *place;
    size_t size, align;
};

static co_handle step_into(co_handle frame)
{
    struct into *self = (struct into *)frame;
    co_handle event = frame->point == 0 ? co__enter(self->task) : NULL;
    if (self->task->status == CO__DONE)
        return co__finish_as(frame, self->task, self->place, self->size, self->align);
    co__await_child(frame, 1, self->task);
    return event;
}

static co_handle unwind_into(co_handle frame)
{
    if (frame->point == 0)
        co__drop_argument(((struct into *)frame)->task);
    return NULL;
}

void *co__into(void *place, co_handle task, size_t size, size_t align)
{
    static const struct co__type type = {
        .step = step_into, .unwind = unwind_into, CO__FRAMES_ARE(struct into), .name = "co_into"};
    struct into *self = co__frame_alloc(type.size, type.align);
    if (!self)
        return co__no_frame_for(task);
    *self = (struct into){.task = task, .place = place, .size = size, .align = align};
    co__frame_init(&self->frame, &type, CO__NEW);
    return self;
}
