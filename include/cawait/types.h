/* cawait/types.h: the coroutine types and the calls on their handles. It defines no keyword, so a
 * library's public header can include it, and it builds with any C or C++ compiler. */
#ifndef CAWAIT_TYPES_H
#define CAWAIT_TYPES_H

#include "frame.h"
#include "generic.h"

CO_BEGIN_DECLS

/* A lazy coroutine with one result; T may be void. */
#define co_task(...) co__typed(co_task_tag, __VA_ARGS__)
/* A lazy sequence that yields and never awaits. */
#define co_generator(...) co__typed(co_generator_tag, __VA_ARGS__)
/* A lazy sequence that yields and awaits. */
#define co_stream(...) co__typed(co_stream_tag, __VA_ARGS__)
/* A task that an executor runs; see co_spawn. */
#define co_job(...) co__typed(co_job_tag, __VA_ARGS__)

/* The co_handle of a task, generator, stream or fiber. It does not own the coroutine. */
#define co_handle_of(x) co__handle_of(x)

/* Runs x until control comes back: it, and whatever it transfers to, has suspended or finished.
 * Aborts if x is running, finished, or waiting for a task.
 * Threads: any, one at a time. */
#define co_resume(x) co__resume(co_handle_of(x))
CO_API void co__resume(co_handle frame);

/* True once x rests at its final suspension point. */
#define co_done(x) co__done(co_handle_of(x))
CO__INLINE bool co__done(co_handle frame) { return frame->status == CO__DONE; }

/* Ends a suspended or finished coroutine: first the task it awaits, then its defers, then the
 * frame. Null does nothing. Aborts if x is running, or if another coroutine is awaiting it. */
#define co_destroy(x) co__destroy(co_handle_of(x))
CO_API void co__destroy(co_handle frame);

/* The code that a finished task or sequence threw, or 0. */
#define co_error(x) co__error(co_handle_of(x))
CO__INLINE int co__error(co_handle frame) { return frame->error; }

/* A finished task's value; it may be read again. Aborts if the task threw or has not finished. */
#define co_result(task)                                                                            \
    __extension__({                                                                                \
        co__auto co__finished = (task);                                                            \
        co__require_kind(co__finished, co_task_tag, "co_result needs a co_task");                  \
        co__value_at(co__finished, co__result((co_handle)(void *)co__finished,                     \
                                              __alignof__(co__storage_type(co__finished))));       \
    })

CO__INLINE void *co__result(co_handle frame, size_t align)
{
    if (co__unlikely(frame->status != CO__DONE))
        co__fatal("co_result of a task that has not finished");
    if (co__unlikely(frame->error))
        co__fatal_thrown(frame->error, frame->wait.thrown_at);
    return co__result_slot(frame, align);
}

/* Starts a task with no event loop. When it ends, done(handle, context) is called on the thread
 * that finished it, perhaps before co_start returns. The caller still owns the task, and may
 * destroy it inside `done`. `done` may be null. */
#define co_start(task, done, context) co__start(co_handle_of(task), done, context)
CO_API void co__start(co_handle task, void (*done)(co_handle, void *), void *context);

/* A handle whose resumption does nothing. */
CO_API co_handle co_noop(void);

/* From a pointer to a promise to its coroutine's handle, and back. */
#define co_from_promise(promise) co__from_promise(promise, __alignof__(__typeof__(*(promise))))
#define co_promise(P, handle) ((P *)co__result_slot(co_handle_of(handle), __alignof__(P)))

CO__INLINE co_handle co__from_promise(const void *promise, size_t align)
{
    return (co_handle)((uintptr_t)promise - co__offset_after(sizeof(struct co__frame), align));
}

/* The ready-made awaiter that always or never suspends. */
typedef struct co_suspension {
    bool ready;
} co_suspension;

CO__INLINE co_suspension co_suspend_always(void)
{
    co_suspension always = {false};
    return always;
}

CO__INLINE co_suspension co_suspend_never(void)
{
    co_suspension never = {true};
    return never;
}

CO__INLINE bool co_suspension_await_ready(co_suspension *self) { return self->ready; }
CO__INLINE void co_suspension_await_suspend(co_suspension *self, co_handle handle)
{
    (void)self, (void)handle;
}
CO__INLINE void co_suspension_await_resume(co_suspension *self) { (void)self; }

/* What the core needs from the system. */
typedef struct co_platform {
    void *(*alloc)(size_t size, size_t align); /* null when out of memory */
    void (*free)(void *frame, size_t size);
    void (*abort)(const char *message); /* must not return */
} co_platform;

/* Replaces frame allocation, the abort handler, or both; a null member keeps the default. Every
 * frame then goes straight to `alloc` and `free`. The members are copied. Call it while no frame
 * exists and no other thread uses cawait. */
CO_API void co_set_platform(const co_platform *platform);

CO_END_DECLS

#include "sequence.h"

#endif
