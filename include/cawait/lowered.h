/* cawait/lowered.h: the calls that translated code makes. Not for users.
 *
 * The translator's output is not preprocessed again, so it can use no macro. */
#ifndef CAWAIT_LOWERED_H
#define CAWAIT_LOWERED_H

#include "context.h"
#include "types.h"

CO_API co_handle co__enter_started(co_handle child);
CO_API void co__drop_argument(co_handle argument);
CO_API void co__abandon_start(co_handle child);
CO_API void co__release_outlined(co_handle frame);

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

/* After co__suspend, in a step that the trampoline called, for a hook that returns nothing and has
 * no await_cancel. True: the trampoline would do no more than this, so call the hook now. */
CO__INLINE bool co__suspends_in_place(co_handle frame)
{
    struct co__context *context = co__thread.context;
    if (co__likely(context)) {
        if (co__unlikely(!co__at_home(context)) || co__unlikely(!co__is_calm(context)))
            return false;
    } else if (co__runtime) {
        return false;
    }
    frame->context = context;
    frame->status = CO__SUSPENDED;
    return true;
}

/* For a frame that is being destroyed, which another thread may be waking at the same time. */
CO__INLINE bool co__is_unhooked(co_handle frame)
{
    return __atomic_load_n(&frame->flags, __ATOMIC_RELAXED) & CO__UNHOOKED;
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

/* memcpy for a literal array of structs, such as a select's cases. gcc 12 builds that on the stack
 * member by member, and would then stall on each load of two members at once. */
CO__INLINE void *co__copy_records(void *to, const void *from, size_t size)
{
#if !defined(__clang__) && __GNUC__ >= 8
    if (size <= 64 * sizeof(void *) && size % sizeof(void *) == 0) {
#pragma GCC unroll 64
        for (size_t at = 0; at < size; at += sizeof(void *))
            __builtin_memcpy((char *)to + at, (const char *)from + at, sizeof(void *));
        return to;
    }
#endif
    return __builtin_memcpy(to, from, size);
}

/* A code on its way to a catch. */
struct co__thrown {
    int code;
    const char *at;
};

CO__INLINE void co__throw(struct co__thrown *thrown, int code, const char *at)
{
    if (co__unlikely(!code))
        co__fatal("co_throw of 0; a code must not be zero");
    thrown->code = code;
    thrown->at = at;
}

/* Did this finished coroutine throw? */
CO__INLINE bool co__failure(co_handle frame, struct co__thrown *thrown)
{
    if (co__likely(!frame->error))
        return false;
    thrown->code = frame->error;
    thrown->at = frame->wait.thrown_at;
    return true;
}

/* Where a finished child's result is. If it threw instead, frees it and returns null. */
CO__INLINE void *co__outcome(co_handle child, size_t align, struct co__thrown *thrown)
{
    if (!co__failure(child, thrown))
        return co__result_slot(child, align);
    co__release_outlined(child);
    return NULL;
}

CO__INLINE void *co__new_frame(const struct co__type *type, size_t size, size_t align)
{
    co_handle frame = (co_handle)co__frame_alloc(size, align);
    if (co__likely(frame))
        co__frame_init(frame, type, CO__NEW);
    return frame;
}

CO__INLINE void co__begin(co_handle frame) { co__resume(frame); }
CO__INLINE void co__drop(co_handle frame) { co__destroy(frame); }

/* Does co_destroy's part after one unwinding of a generator that is run in place. Returns true if
 * that handed over a sequence, and so must be unwound again. */
CO__INLINE bool co__drop_handed_over(co_handle frame)
{
    bool has_child = frame->status == CO__AWAITING;
    if (has_child)
        frame->wait.child->parent = NULL;
    if (has_child || co__thread.orphans)
        co__destroy(has_child ? frame->wait.child : co_noop());
    return has_child;
}

CO__INLINE void co__sequence_init(struct co__sequence *sequence)
{
    sequence->frame.status = CO__YIELDED;
    sequence->leaf = sequence->root = sequence;
}

CO__INLINE co_handle co__yield(co_handle frame, unsigned point)
{
    frame->point = (uint16_t)point;
    frame->status = CO__YIELDED;
    return frame;
}

/* False if the sequence has already ended. */
CO_API bool co__can_delegate(co_handle sequence);

CO__INLINE co_handle co__delegate(co_handle frame, unsigned point, co_handle sequence)
{
    co__await_child(frame, point, sequence);
    frame->status = CO__DELEGATING;
    return frame;
}

/* A frameless call returns its value and a `pending` handle. That is null if it finished, the frame
 * that it made if it must wait, or this mark if it threw. The rest goes through the thread. */
#define CO__THREW ((co_handle)1)

CO__INLINE co_handle co__pending_leaf(void) { return co__thread.leaf; }

/* Gives `pending` for a body that must wait. Run as a step, it gives what a step does instead. */
CO__INLINE co_handle co__stop(bool is_step, co_handle frame, co_handle leaf)
{
    if (is_step)
        return leaf;
    co__thread.leaf = leaf;
    return frame;
}

CO__INLINE co_handle co__throw_to_caller(const struct co__thrown *thrown)
{
    co__thread.error = thrown->code;
    co__thread.thrown_at = thrown->at;
    return CO__THREW;
}

CO__INLINE bool co__has_thrown(co_handle pending, struct co__thrown *thrown)
{
    if (co__likely(pending != CO__THREW))
        return false;
    thrown->code = co__thread.error;
    thrown->at = co__thread.thrown_at;
    return true;
}

/* Gives `pending` for a new task that is yet to be started. */
CO__INLINE co_handle co__unstarted(void *task, enum co__status status)
{
    co_handle frame = (co_handle)task;
    struct co__thrown thrown;
    if (co__failure(frame, &thrown))
        return co__throw_to_caller(&thrown);
    if (frame == CO__THREW)
        __builtin_unreachable();
    frame->status = (uint8_t)status;
    return frame;
}

/* The same, leaving it for the trampoline. */
CO__INLINE co_handle co__postpone(void *task)
{
    return co__thread.leaf = co__unstarted(task, CO__READY);
}

/* The point at which the frame's parent waits, if that is of the given type; else 0. */
CO__INLINE unsigned co__point_of_parent(co_handle frame, const struct co__type *type)
{
    co_handle parent = frame->parent;
    return co__likely(parent && parent->type == type) ? parent->point : 0;
}

/* Frees a finished frame, and gives its parent to go on with. */
CO__INLINE void *co__climb(co_handle frame, size_t size, size_t align)
{
    co_handle parent = frame->parent;
    co__frame_free(frame, size, align);
    parent->status = CO__RUNNING;
    return parent;
}

/* Gives `pending` for a task that has a frame from the start, and copies out its value. */
CO__INLINE co_handle co__call_task(co_handle task, void *value, size_t size, size_t align)
{
    co_handle leaf = co__enter(task);
    if (task->status != CO__DONE) {
        co__thread.leaf = leaf;
        return task;
    }
    struct co__thrown thrown;
    const void *result = co__outcome(task, align, &thrown);
    if (co__unlikely(!result))
        return co__throw_to_caller(&thrown);
    if (size)
        __builtin_memcpy(value, result, size);
    co__release(task);
    return NULL;
}

/* Tells the translator that a frameless call can be offered to other files. */
#ifdef __ELF__
enum { CO__HAS_WEAK_SYMBOLS };
#endif

/* The same as real calls, for code that is large or not optimised. */
CO_API __typeof__(co__enter) co__enter_outlined;
CO_API __typeof__(co__await_child) co__await_child_outlined;
CO_API __typeof__(co__suspend) co__suspend_outlined;
CO_API __typeof__(co__finish) co__finish_outlined;
CO_API __typeof__(co__throw) co__throw_outlined;
CO_API __typeof__(co__outcome) co__outcome_outlined;
CO_API __typeof__(co__yield) co__yield_outlined;

/* co__entry_of(child)(child) is co__enter(child), in a form that a debugger can step into. */
CO_API __typeof__(co__enter) *co__entry_of(co_handle child);

/* These do nothing. Unoptimised steps call them, so that a debugger can follow a coroutine. */
CO_API void co__leaving(void);
CO_API void co__ending(void);
CO_API void co__resumed(void);

/* Every coroutine makes a frame, so this call ties unoptimised objects to the layout too. */
#define co__new_frame_versioned CO__VERSIONED(new_frame)
CO_API __typeof__(co__new_frame) co__new_frame_versioned;

CO__INLINE void *co__new_frame_outlined(const struct co__type *type, size_t size, size_t align)
{
    return co__new_frame_versioned(type, size, align);
}

#endif
