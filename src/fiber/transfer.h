/* transfer.h: a whole switch, which is a jump and the thread state that must go with it.
 *
 * Whoever leaves a stack takes its state along and leaves the thread's clear. So code that has none
 * can use a bare jump, as the inline calls in <cawait/fiber.h> do, whoever is on the other side. */
#ifndef CO_FIBER_TRANSFER_H
#define CO_FIBER_TRANSFER_H

#include "fiber/fiber.h"

/* For a function that jumps. It must stay a real call, since its callers may use registers that the
 * jump does not name. */
#if __has_attribute(noipa)
#define CO__JUMPS __attribute__((noipa, no_sanitize("address")))
#else
#define CO__JUMPS __attribute__((noinline, no_sanitize("address")))
#endif

#if CO__HAVE_JUMP && !defined(CO_PORTABLE_FIBERS)
#define CO__PORTABLE 0
#define co__any_jump co__jump

/* Where to jump to call `entry`, which never returns, on the stack below `top`. */
CO__INLINE struct co__place co__first_place(void (*entry)(void), char *low, void *top)
{
    (void)low;
    void **sp = top;
#ifdef _WIN32
    sp -= 4; /* where the callee may keep its arguments */
#endif
#ifdef __x86_64__
    *--sp = NULL; /* the return address, which ends a backtrace */
#endif
    return (struct co__place){.sp = sp, .pc = (void *)entry};
}
#else
#define CO__PORTABLE 1
/* From portable.c. */
void *co__any_jump(struct co__place *save, struct co__place to, void *value);
struct co__place co__first_place(void (*entry)(void), char *low, void *top);
#endif

#ifdef _WIN32
#define CO__BARE_JUMPS 0

/* Exceptions and stack probes read the running stack's bounds from the thread's block. */
struct co__bounds {
    void *base, *limit, *allocation;
};

CO__INLINE struct co__bounds co__get_bounds(void)
{
    struct co__bounds bounds;
    __asm__ volatile("mov %%gs:0x8, %0; mov %%gs:0x10, %1; mov %%gs:0x1478, %2"
                     : "=r"(bounds.base), "=r"(bounds.limit), "=r"(bounds.allocation));
    return bounds;
}

CO__INLINE void co__set_bounds(struct co__bounds bounds)
{
    __asm__ volatile("mov %0, %%gs:0x8; mov %1, %%gs:0x10; mov %2, %%gs:0x1478"
                     :
                     : "r"(bounds.base), "r"(bounds.limit), "r"(bounds.allocation)
                     : "memory");
}
#else
#define CO__BARE_JUMPS (!CO__PORTABLE)
#endif

#ifdef __ELF__
CO_API __attribute__((weak)) void __tsan_switch_to_fiber(void *fiber, unsigned flags);
#else
#define __tsan_switch_to_fiber(fiber, flags) ((void)0)
#endif

/* Without hardware support, or with the feature off, these instructions do nothing. */
static inline bool co__has_shadow_stack(void)
{
#if defined(__x86_64__) && !CO__PORTABLE
    uintptr_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer != 0;
#elif defined(__aarch64__) && !CO__PORTABLE
    register uintptr_t missing __asm__("x16") = 1;
    __asm__ volatile("hint #40" : "+r"(missing)); /* chkfeat */
    return !missing;
#else
    return false;
#endif
}

/* Jumps from one fiber's stack to another's; null is the thread's own. */
CO__INLINE void *co__transfer(co_fiber *from, co_fiber *to, void *value)
{
    uintptr_t stack_base = co__thread.stack_base;
    struct co__context *context = co__thread.context;
    struct co__exceptions exceptions = *co__thread.exceptions;
    bool handling = exceptions.caught || exceptions.uncaught, watched = (from ? from : to)->tools;
    co__thread.stack_base = 0;
    if (stack_base)
        co__thread.context = co__fiber_context();
    if (co__unlikely(handling))
        *co__thread.exceptions = (struct co__exceptions){0};
#ifdef _WIN32
    struct co__bounds bounds = co__get_bounds();
#endif
    if (co__unlikely(watched)) {
        void *tsan = co__tools_leave(from, to);
        if (tsan)
            __tsan_switch_to_fiber(tsan, 0);
    }

    value = co__any_jump(co__place_of(from), *co__place_of(to), value);

#ifdef _WIN32
    co__set_bounds(bounds);
#endif
    if (co__unlikely(watched))
        co__tools_arrive(from);
    if (co__unlikely(handling))
        *co__thread.exceptions = exceptions;
    co__thread.stack_base = stack_base;
    if (stack_base)
        co__thread.context = context;
    return value;
}

#endif
