/* timeout.c: co_timeout, co_with_deadline and co_shield: tasks that run another in a nested
 * context. */
#include "loop/context.h"
#include "loop/dispatch.h"
#include "sched/wrapper.h"
#include <cawait/timers.h>

enum point { START, AWAITING, GONE_HOME, COME_BACK };

struct nest {
    struct co__group group; /* a shield's jobs are those that it shelters */
    struct co__timer timer;
    co_handle task;
    int64_t ns;
    co_deadline *deadline;
    bool is_signed, timed_out;
    struct co__wrapper wrapper;
};

co_deadline co_deadline_after(co_duration allowance)
{
    return (co_deadline){.due = co__later(co_now(), allowance.ns), .allowance = allowance.ns};
}

/* The timer is left alone, and finds out when it fires. */
void co_deadline_reset(co_deadline *deadline)
{
    __atomic_store_n(&deadline->due, co__later(co_now(), deadline->allowance), __ATOMIC_RELAXED);
}

static int64_t time_left(const co_deadline *deadline)
{
    return __atomic_load_n(&deadline->due, __ATOMIC_RELAXED) - co_now();
}

static void expire(struct co__timer *timer)
{
    struct nest *self = co__holder(timer, struct nest, timer);
    int64_t left = self->deadline ? time_left(self->deadline) : 0;
    if (left > 0) {
        co__timer_again(timer, left);
        return;
    }
    self->timed_out = !co__flag(&self->group.context.cancelled);
    co__context_cancel(&self->group.context);
}

CO__INLINE void leave(struct nest *self)
{
    co__timer_disarm(&self->timer);
    co__context_unnest(&self->group.context);
    if (co__unlikely(self->group.context.listed))
        co__shelter_close(&self->group.context);
    co__context_end(&self->group.context);
}

#define REPLACE_IF(type)                                                                           \
    if (size == sizeof(type) && *(type *)value == -ECANCELED)                                      \
    *(type *)value = -ETIMEDOUT

static void blame_timeout(struct nest *self)
{
    co_handle frame = &self->wrapper.frame;
    void *value = co__result_slot(frame, self->wrapper.align);
    size_t size = self->is_signed && !frame->error ? self->wrapper.value_size : 0;
    if (frame->error == -ECANCELED)
        frame->error = -ETIMEDOUT;
    REPLACE_IF(int8_t);
    REPLACE_IF(int16_t);
    REPLACE_IF(int32_t);
    REPLACE_IF(int64_t);
}

static co_handle post_to(void *executor, co_handle frame)
{
    co__unwatch(frame, true);
    co__post(executor, frame, frame->context);
    return NULL;
}

static co_handle hop(co_handle frame, enum point point, co_executor *executor)
{
    static const struct co__awaiter hooks = {.suspend = post_to};
    co__suspend(frame, point, executor, &hooks);
    return frame;
}

/* Only a loop's own thread may stop its timers, and the task may have ended on another. */
__attribute__((noinline)) static co_handle finish(struct nest *self)
{
    co_handle frame = &self->wrapper.frame;
    struct co__context *context = &self->group.context;
    if (co__unlikely(!co__at_home(context)) && self->timer.action.fire && !self->timer.shared &&
        frame->point != COME_BACK)
        return hop(frame, GONE_HOME, context->home);
    if (co__unlikely(frame->point == GONE_HOME) && context->executor != context->home) {
        co__timer_stop(&self->timer);
        return hop(frame, COME_BACK, context->executor);
    }
    leave(self);
    co__wrapper_finish(&self->wrapper, self->task);
    if (co__unlikely(self->timed_out))
        blame_timeout(self);
    return frame;
}

CO__INLINE void enter(struct nest *self, enum co__context_kind kind)
{
    struct co__context *parent = co__context_current();
    co__context_init(&self->group.context, &co__plain_context.frame, kind, parent->home);
    co__context_nest(&self->group.context, parent);
}

CO__INLINE co_handle run_task(struct nest *self)
{
    co_handle event = co__enter(self->task);
    if (self->task->status == CO__DONE)
        return finish(self);
    co__await_child(&self->wrapper.frame, AWAITING, self->task);
    return event;
}

__attribute__((cold)) static co_handle give_up(struct nest *self)
{
    leave(self);
    co__destroy(self->task);
    return co__finish(&self->wrapper.frame, CO__DONE, -ENOMEM,
                      "a timeout whose timer thread could not start");
}

__attribute__((noinline)) static co_handle begin_timeout(struct nest *self)
{
    int64_t ns = co__unlikely(self->deadline) ? time_left(self->deadline) : self->ns;
    enter(self, CO__NESTED);
    self->timer = (struct co__timer){.action.fire = expire};
    return co__unlikely(co__timer_arm(&self->timer, ns)) ? give_up(self) : run_task(self);
}

static co_handle step_timeout(co_handle frame)
{
    struct nest *self = co__wrapper_of(frame, struct nest);
    return frame->point == START ? begin_timeout(self) : finish(self);
}

static co_handle step_shield(co_handle frame)
{
    struct nest *self = co__wrapper_of(frame, struct nest);
    if (frame->point != START)
        return finish(self);
    enter(self, CO__SHIELD);
    self->group.jobs = NULL;
    self->timer = (struct co__timer){0};
    return run_task(self);
}

static co_handle unwind(co_handle frame)
{
    struct nest *self = co__wrapper_of(frame, struct nest);
    if (frame->point != START)
        leave(self);
    if (frame->point != AWAITING)
        co__drop_argument(self->task);
    return NULL;
}

#define NEST_TYPE(call, its_step)                                                                  \
    {                                                                                              \
        .step = (its_step), .unwind = unwind, .release = co__wrapper_release, .name = #call        \
    }

static const struct co__type timeout_type = NEST_TYPE(co_timeout, step_timeout),
                             deadline_type = NEST_TYPE(co_with_deadline, step_timeout),
                             shield_type = NEST_TYPE(co_shield, step_shield);

CO__INLINE struct nest *make(const struct co__type *type, co_handle task, size_t size, size_t align)
{
    co_handle frame = co__wrapper_new(struct nest, type, size, align);
    if (co__unlikely(!frame))
        return NULL;
    struct nest *self = co__wrapper_of(frame, struct nest);
    self->task = task;
    self->timed_out = false;
    return self;
}

void *co__timeout(co_duration duration, co_deadline *deadline, co_handle task, bool is_signed,
                  size_t size, size_t align)
{
    struct nest *self = make(deadline ? &deadline_type : &timeout_type, task, size, align);
    if (co__unlikely(!self))
        return co__no_frame_for(task);
    self->ns = duration.ns;
    self->deadline = deadline;
    self->is_signed = is_signed;
    return &self->wrapper.frame;
}

void *co__shield(co_handle task, size_t size, size_t align)
{
    struct nest *self = make(&shield_type, task, size, align);
    return self ? &self->wrapper.frame : co__no_frame_for(task);
}
