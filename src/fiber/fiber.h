/* fiber.h: what the files of the fiber layer share, and what it offers the scheduler. */
#ifndef CO_FIBER_FIBER_H
#define CO_FIBER_FIBER_H

#include "fiber/stack.h"
#include <cawait/fiber.h>

/* How the sanitizers and Valgrind know one stack. */
struct co__fiber_tools {
    const void *bottom;
    size_t size;
    const void *left_at; /* its deepest frame when it was last left */
    void *fake_stack;    /* AddressSanitizer's, while the stack is not running */
    void *tsan;
    unsigned valgrind;
    struct co__fiber_tools *next, **link; /* among those of all fibers; under co__fibers_lock */
};

/* What co__thread.fibers points to. */
struct co__fiber_thread {
    struct co__stack_cache stacks;
    struct co__stack *signal_stack;
    bool watched;                     /* by a sanitizer or Valgrind */
    bool plain;                       /* a bare jump is all that a switch needs */
    bool left_own_stack;              /* in the switch that is under way */
    struct co__fiber_tools own_stack; /* the thread's */
};

enum { CO__FIBER_ALIGN = 64 }; /* a cache line */

/* Where the fiber that has this stack is. */
static inline co_fiber *co__fiber_on(struct co__stack *stack)
{
    char *highest = (char *)stack - sizeof(co_fiber);
    return (co_fiber *)(highest - (uintptr_t)highest % CO__FIBER_ALIGN);
}

/* thread.c */

/* Null when out of memory. */
struct co__fiber_thread *co__fiber_thread_new(void);
void co__fiber_thread_free(void *thread);

static inline struct co__fiber_thread *co__fiber_thread(void)
{
    return co__likely(co__thread.fibers) ? co__thread.fibers : co__fiber_thread_new();
}

/* fiber.c */

/* Frees a fiber that is not running. */
void co__fiber_release(co_handle frame);

/* Aborts with "<what>: fiber <name>". */
__attribute__((noreturn, cold)) void co__fiber_fatal(const co_fiber *fiber, const char *what);

/* Aborts if a fiber has written over the low end of the memory that its caller supplied. */
void co__fiber_check_canary(const co_fiber *fiber);

/* The running fiber whose stack overflowed, given a faulting access, or null if none did. `address`
 * is 0 if the kernel could not push a signal frame. */
co_fiber *co__fiber_overflowed(uintptr_t address, uintptr_t sp);

/* switch.c */

/* Makes this thread the one that runs a new fiber. */
void co__fiber_start(co_fiber *fiber);

/* locals.c */

void co__fiber_drop_locals(co_fiber *fiber);

/* tools.c */

/* Is any tool watching? Does one need to hear of each switch? Is it Valgrind? */
bool co__tools_present(void);
bool co__tools_follow_switches(void);
bool co__tools_valgrind(void);

/* Before anything is written to a stack that a fiber is about to get, and after its last use. */
struct co__fiber_tools *co__tools_add(const struct co__stack *stack);
void co__tools_remove(co_fiber *fiber);

/* Around a switch between two fibers, where null is the thread itself. co__tools_leave returns what
 * to give __tsan_switch_to_fiber, which must be called from the function that jumps. */
void *co__tools_leave(co_fiber *from, co_fiber *to);
void co__tools_arrive(co_fiber *at);

/* How many bytes of whole zero words a stack starts with. No tool objects to the reading. */
size_t co__tools_count_zeros(const void *stack, size_t size);

#endif
