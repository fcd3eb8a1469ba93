/* cawait/fiber.h: fibers, which have their own stack and so can suspend from any depth of calls.
 * It builds with a plain C or C++ compiler. docs/fibers.md is the guide.
 *
 * A fiber works wherever a co_handle does: co_resume, co_done, co_destroy, and as the target of a
 * transfer. co_destroy frees the stack without unwinding it; co_fiber_close asks for that first.
 *
 * Threads: any thread may create, start or destroy a fiber. Once started, it runs only on that
 * thread, because compiled code keeps the addresses of thread-locals across calls. */
#ifndef CAWAIT_FIBER_H
#define CAWAIT_FIBER_H

#include "jump.h"
#include "types.h"

CO_BEGIN_DECLS

typedef struct co_fiber co_fiber;

enum { CO_FIBER_STACK_MIN = 4096, CO_FIBER_STACK_DEFAULT = 256 * 1024, CO_FIBER_NAME_SIZE = 32 };

/* A fiber that will call fn(arg), suspended at its start. End it with co_destroy.
 * Its stack is guarded, holds at least `stack_size` bytes (0 picks the default), and takes memory
 * only as it is used.
 * Returns: null if `stack_size` is below CO_FIBER_STACK_MIN, or there is no memory for it. */
CO_API co_fiber *co_fiber_new(void *(*fn)(void *), void *arg, size_t stack_size);

typedef struct co_fiber_options {
    size_t stack_size;
    /* Null, or `stack_size` bytes of yours that hold the fiber and its stack until co_destroy.
     * We cannot guard them. An overflow is caught at once if you put a guard below them, and
     * otherwise when the fiber ends, if it wrote over their first word. */
    void *stack;
    const char *name;   /* as for co_fiber_set_name */
    bool measure_stack; /* start from a clean stack, so that co_fiber_stack_used is exact */
} co_fiber_options;

/* co_fiber_new with more choices. Members left zero keep their defaults. */
CO_API co_fiber *co_fiber_new_with(void *(*fn)(void *), void *arg, const co_fiber_options *options);

/* Runs a fiber, and returns what it yields or returns. `in` becomes the result of the call that
 * suspended it; the first `in` is dropped.
 * Aborts if it is running, finished, scheduled, or was started on another thread. */
CO__INLINE void *co_fiber_resume(co_fiber *fiber, void *in);

/* Goes back to the resumer, and returns the next `in`. In a scheduled fiber it lets the other jobs
 * run, and returns null. Aborts outside a fiber. */
CO__INLINE void *co_fiber_yield(void *out);

/* Suspends this fiber and runs the target in its place, so the target yields to this one's resumer.
 * Returns this fiber's next `in`. Where there is no resumer to hand over, outside a fiber or in a
 * scheduled one, it is co_fiber_resume. Aborts as that does. */
CO__INLINE void *co_fiber_switch(co_fiber *target, void *in);

/* The running fiber, or null. */
CO__INLINE co_fiber *co_fiber_self(void) { return co__thread.fiber; }

/* Pull iterators. The producer is a fiber that calls co_fiber_give for each item, which returns
 * false once co_fiber_close wants it to stop. co_fiber_pull returns false after the last item. */
CO__INLINE bool co_fiber_pull(co_fiber *producer, void **item);
CO__INLINE bool co_fiber_give(void *item);

/* Push iterators. The consumer is a fiber that calls co_fiber_take for each item, which returns
 * false once co_fiber_close says there are no more. co_fiber_push returns false if the consumer had
 * finished, and so did not take the item. */
CO__INLINE bool co_fiber_push(co_fiber *consumer, void *item);
CO__INLINE bool co_fiber_take(void **item);

/* Lets a suspended fiber clean up, then destroys it. It is resumed once more with a null `in`, and
 * from then on co_fiber_give and co_fiber_take return false at once. Null does nothing.
 * Returns: what the fiber's function returned, or null if it never started or yielded again. */
CO_API void *co_fiber_close(co_fiber *fiber);

/* Names a fiber in messages. The first CO_FIBER_NAME_SIZE - 1 bytes are copied. */
CO_API void co_fiber_set_name(co_fiber *fiber, const char *name);
/* Its name, or "". */
CO_API const char *co_fiber_name(const co_fiber *fiber);

/* How many bytes of stack it has, and the most that it has written to so far. Stacks are reused, so
 * without `measure_stack` the mark may be that of an earlier, deeper fiber. */
CO_API size_t co_fiber_stack_size(const co_fiber *fiber);
CO_API size_t co_fiber_stack_used(const co_fiber *fiber);

#ifndef _WIN32
/* For a SIGSEGV handler that replaces ours, installed with SA_SIGINFO | SA_ONSTACK: give it the
 * handler's second and third arguments. If the fault is a fiber's stack overflowing, it aborts with
 * the usual message. Otherwise it returns. */
CO_API void co_fiber_check_fault(const void *siginfo, const void *context);
#endif

/* Names a value that each fiber has its own copy of: `static co_fiber_key key = {free};` */
typedef struct co_fiber_key {
    void (*destroy)(void *value); /* given each non-null value when its fiber is destroyed */
} co_fiber_key;

/* Stores a fiber's value, without destroying the one before. Returns: 0 or -ENOMEM. */
CO_API int co_fiber_set(co_fiber *fiber, const co_fiber_key *key, void *value);
/* The value last stored, or null. */
CO_API void *co_fiber_get(const co_fiber *fiber, const co_fiber_key *key);

/* The rest is not for users. */

/* It lies at the top of its own stack, so an idle fiber takes one page. */
struct co_fiber {
    struct co__frame frame;
    struct co__place place; /* while it is not the one that is executing */
    co_fiber *outer;        /* while it runs: the fiber that resumed it, or null */
    uintptr_t plain_on;     /* `thread` if a bare jump is all that a switch needs, or all ones */
    bool closing, scheduled;

    uintptr_t thread; /* the serial of the thread that started it, or 0 */
    void *(*fn)(void *);
    void *value;               /* fn's argument, and then its result */
    struct co__fiber_job *job; /* if it is scheduled */
    struct co__stack *stack;
    struct co__fiber_local *locals;
    struct co__fiber_tools *tools; /* null unless a sanitizer or Valgrind is watching */
    char name[CO_FIBER_NAME_SIZE];
};

/* __cxa_eh_globals, from the Itanium C++ ABI. */
struct co__exceptions {
    void *caught;
    unsigned uncaught;
};

/* The same three calls in the library, where they check for misuse and cope with everything. */
CO_API void *co__fiber_resume(co_fiber *fiber, void *in);
CO_API void *co__fiber_yield(void *out);
CO_API void *co__fiber_switch(co_fiber *target, void *in);

/* The bookkeeping for each kind of switch. Each gives the fiber to jump to. Here null stands for
 * the thread's own stack. */
CO__INLINE co_fiber *co__fiber_enter(co_fiber *fiber, co_fiber *innermost)
{
    fiber->frame.status = CO__RUNNING;
    fiber->outer = co__thread.fiber;
    return co__thread.fiber = innermost;
}

CO__INLINE co_fiber *co__fiber_leave(co_fiber *self, enum co__status status)
{
    self->frame.status = (uint8_t)status;
    return co__thread.fiber = self->outer;
}

CO__INLINE co_fiber *co__fiber_replace(co_fiber *self, co_fiber *target)
{
    target->outer = self->outer;
    target->frame.status = CO__RUNNING;
    self->frame.status = CO__SUSPENDED;
    return co__thread.fiber = target;
}

CO__INLINE struct co__place *co__place_of(co_fiber *fiber)
{
    return fiber ? &fiber->place : &co__thread.place;
}

#ifdef CO__JUMP_INLINE

/* Code that is inside a task's step or a C++ handler has thread state to take along. */
CO__INLINE bool co__fiber_is_plain(const co_fiber *fiber)
{
    return co__likely(fiber && fiber->plain_on == co__thread.serial) &&
           co__likely(!(co__thread.stack_base | (uintptr_t)co__thread.exceptions->caught |
                        co__thread.exceptions->uncaught));
}

CO__INLINE bool co__fiber_is_idle(const co_fiber *fiber)
{
    return co__fiber_is_plain(fiber) && co__likely(fiber->frame.status == CO__SUSPENDED);
}

#endif

CO__INLINE void *co_fiber_resume(co_fiber *fiber, void *in)
{
#ifdef CO__JUMP_INLINE
    struct co__place *here = co__place_of(co__thread.fiber);
    if (CO__JUMP_INLINE && co__fiber_is_idle(fiber))
        return co__jump(here, co__fiber_enter(fiber, fiber)->place, in);
#endif
    return co__fiber_resume(fiber, in);
}

CO__INLINE void *co_fiber_yield(void *out)
{
#ifdef CO__JUMP_INLINE
    co_fiber *self = co__thread.fiber;
    if (CO__JUMP_INLINE && co__fiber_is_plain(self))
        return co__jump(&self->place, *co__place_of(co__fiber_leave(self, CO__SUSPENDED)), out);
#endif
    return co__fiber_yield(out);
}

CO__INLINE void *co_fiber_switch(co_fiber *target, void *in)
{
#ifdef CO__JUMP_INLINE
    co_fiber *self = co__thread.fiber;
    if (CO__JUMP_INLINE && co__fiber_is_idle(target) && co__likely(self && !self->scheduled))
        return co__jump(&self->place, co__fiber_replace(self, target)->place, in);
#endif
    return co__fiber_switch(target, in);
}

/* Hands a task to the scheduled fiber's job, if a bare jump will do; false if it will not. */
CO__INLINE bool co__fiber_waited(co_handle task)
{
#ifdef CO__JUMP_INLINE
    co_fiber *self = co__thread.fiber;
    if (CO__JUMP_INLINE && self && self->scheduled && task && co__fiber_is_plain(self)) {
        self->frame.wait.child = task;
        co__jump(&self->place, *co__place_of(co__fiber_leave(self, CO__SUSPENDED)), NULL);
        return true;
    }
#endif
    return (void)task, false;
}

CO__INLINE bool co__fiber_is_closing(void) { return co__thread.fiber && co__thread.fiber->closing; }

CO__INLINE bool co_fiber_pull(co_fiber *producer, void **item)
{
    if (producer->frame.status == CO__DONE)
        return false;
    void *given = co_fiber_resume(producer, NULL);
    if (producer->frame.status == CO__DONE)
        return false;
    *item = given;
    return true;
}

CO__INLINE bool co_fiber_give(void *item)
{
    if (co__fiber_is_closing())
        return false;
    co_fiber_yield(item);
    return !co__fiber_is_closing();
}

CO__INLINE bool co_fiber_push(co_fiber *consumer, void *item)
{
    if (co__unlikely(consumer->frame.status == CO__NEW))
        co__fiber_resume(consumer, NULL);
    if (consumer->frame.status == CO__DONE)
        return false;
    co_fiber_resume(consumer, item);
    return true;
}

CO__INLINE bool co_fiber_take(void **item)
{
    if (co__fiber_is_closing())
        return false;
    void *pushed = co_fiber_yield(NULL);
    if (co__fiber_is_closing())
        return false;
    *item = pushed;
    return true;
}

CO_END_DECLS

#endif
