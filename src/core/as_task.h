/* as_task.h: makes a task of one of the library's waits, for co_as_task.
 *
 * A library wait is an awaiter on the public protocol, whose first member is
 * `co_task(R) (*as_task)(const void *wait)`. The task holds a copy of the wait. */
#ifndef CO_CORE_AS_TASK_H
#define CO_CORE_AS_TASK_H

#include <cawait/lowered.h>

/* Defines `co_task(R) function(const void *wait)` for the awaiter type A, whose await_resume gives
 * an R that is not void. `cancel`, `abandon` and `error` are A's optional hooks, or NULL. */
#define CO__DEFINE_AS_TASK(function, A, R, cancel, abandon, error)                                 \
    CO__DEFINE_OWNING_AS_TASK(function, A, R, cancel, abandon, error, NULL)

/* The same for a wait that owns something. drop(A *) is called if the wait will never begin. */
#define CO__DEFINE_OWNING_AS_TASK(function, A, R, cancel, abandon, error, drop)                    \
    struct function##_frame {                                                                      \
        struct co__frame frame;                                                                    \
        R result;                                                                                  \
        A wait;                                                                                    \
    };                                                                                             \
    static void (*const function##_cancel_hook)(A *) = cancel;                                     \
    static void (*const function##_abandon_hook)(A *) = abandon;                                   \
    static void (*const function##_drop_hook)(A *) = drop;                                         \
    static int (*const function##_error_hook)(A *) = error;                                        \
                                                                                                   \
    static co_handle function##_suspend(void *wait, co_handle frame)                               \
    {                                                                                              \
        return CO__CALL_SUSPEND(A, A##_await_suspend, wait, frame);                                \
    }                                                                                              \
    static void function##_cancel(void *wait)                                                      \
    {                                                                                              \
        if (function##_cancel_hook)                                                                \
            function##_cancel_hook(wait);                                                          \
    }                                                                                              \
    static co_handle function##_step(co_handle frame)                                              \
    {                                                                                              \
        enum { never = !co__same_type(__typeof__(A##_await_suspend(NULL, frame)), co_handle) };    \
        static const struct co__awaiter hooks[] = {{function##_suspend, function##_cancel, never}, \
                                                   {function##_suspend, NULL, never}};             \
        struct function##_frame *self = (struct function##_frame *)frame;                          \
        if (frame->point == 0 && !A##_await_ready(&self->wait)) {                                  \
            co__suspend(frame, 1, &self->wait, &hooks[!function##_cancel_hook]);                   \
            return frame;                                                                          \
        }                                                                                          \
        int code = function##_error_hook ? function##_error_hook(&self->wait) : 0;                 \
        if (!code)                                                                                 \
            self->result = A##_await_resume(&self->wait);                                          \
        return co__finish(frame, CO__DONE, code, #A);                                              \
    }                                                                                              \
    static co_handle function##_unwind(co_handle frame)                                            \
    {                                                                                              \
        A *wait = &((struct function##_frame *)frame)->wait;                                       \
        bool began = frame->point == 1 && !co__is_unhooked(frame);                                 \
        void (*hook)(A *) = began ? function##_abandon_hook : function##_drop_hook;                \
        if (hook)                                                                                  \
            hook(wait);                                                                            \
        return NULL;                                                                               \
    }                                                                                              \
    co_task(R) function(const void *wait)                                                          \
    {                                                                                              \
        static const struct co__type type = {.step = function##_step,                              \
                                             .unwind = function##_unwind,                          \
                                             CO__FRAMES_ARE(struct function##_frame),              \
                                             .name = #A};                                          \
        struct function##_frame *self = co__frame_alloc(type.size, type.align);                    \
        if (!self && function##_drop_hook)                                                         \
            function##_drop_hook((A *)wait);                                                       \
        if (!self)                                                                                 \
            return (co_task(R))(void *)&co__no_memory;                                             \
        co__frame_init(&self->frame, &type, CO__NEW);                                              \
        self->wait = *(const A *)wait;                                                             \
        return (co_task(R))(void *)self;                                                           \
    }                                                                                              \
    struct function##_frame

/* Calls any of the three kinds of await_suspend, and gives what the trampoline should run next. */
#define CO__CALL_SUSPEND(A, hook, wait, frame)                                                     \
    _Generic(&hook, void (*)(A *, co_handle)                                                       \
             : (hook(wait, frame), (co_handle)NULL), bool (*)(A *, co_handle)                      \
             : CO__VALUE_OR(0, hook(wait, frame)) ? NULL : co__not_suspended(frame), default       \
             : hook(wait, frame))

/* Keeps the branches that _Generic does not take well formed. */
#define CO__VALUE_OR(otherwise, call)                                                              \
    __builtin_choose_expr(co__same_type(__typeof__(call), void), otherwise, call)

#endif
