/* switch.c: resume, yield and switch in full, and a fiber's first and last steps.
 * The inline calls come here for whatever needs more than a bare jump. */
#include "fiber/transfer.h"

#if CO__PORTABLE || !defined(__ELF__)
#elif defined(__x86_64__)
#define RETURN_COLUMN "16"
#elif defined(__aarch64__)
#define RETURN_COLUMN "30"
#elif defined(__riscv)
#define RETURN_COLUMN "1"
#endif

/* The outermost frame of every fiber. */
CO__JUMPS static void fiber_main(void)
{
    /* A backtrace ends here, whether it follows frame pointers or DWARF. */
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));
#if defined(__GCC_HAVE_DWARF2_CFI_ASM) && defined(RETURN_COLUMN)
    __asm__ volatile(".cfi_undefined " RETURN_COLUMN);
#endif
    co_fiber *self = co__thread.fiber;
#ifdef _WIN32
    co__set_bounds((struct co__bounds){self, self->stack->low, self->stack->low});
#endif
    if (co__unlikely(self->tools))
        co__tools_arrive(self);
    self->value = self->fn(self->value);
    if (co__unlikely(!self->stack->chunk))
        co__fiber_check_canary(self);
    co__transfer(self, co__fiber_leave(self, CO__DONE), self->value);
    __builtin_trap();
}

void co__fiber_start(co_fiber *fiber)
{
    struct co__fiber_thread *thread = co__fiber_thread();
    if (co__unlikely(!thread))
        co__fiber_fatal(fiber, "no memory to start a fiber on this thread");
    fiber->thread = co__thread.serial;
    if (thread->plain)
        fiber->plain_on = co__thread.serial;
    /* Word by word, or gcc builds it in memory and then stalls on a wider load. */
    struct co__place first = co__first_place(fiber_main, fiber->stack->low, fiber);
    volatile struct co__place *place = &fiber->place;
    place->sp = first.sp;
    place->pc = first.pc;
    place->fp = place->bp = NULL;
}

__attribute__((noreturn, cold)) static void refuse(const co_fiber *fiber)
{
    if (fiber->thread && fiber->thread != co__thread.serial)
        co__fiber_fatal(fiber, "resumed a fiber that belongs to another thread");
    if (fiber->frame.status == CO__DONE)
        co__fiber_fatal(fiber, "resumed a fiber that has finished");
    if (fiber->scheduled && fiber->frame.status != CO__RUNNING)
        co__fiber_fatal(fiber, "resumed a fiber that the scheduler runs");
    co__fiber_fatal(fiber, "resumed a fiber that is running");
}

CO__INLINE void make_ready(co_fiber *fiber)
{
    if (co__unlikely(!fiber))
        co__fatal("resumed a null fiber");
    if (co__unlikely(fiber->scheduled))
        refuse(fiber);
    if (fiber->frame.status == CO__NEW)
        co__fiber_start(fiber);
    else if (co__unlikely(fiber->frame.status != CO__SUSPENDED ||
                          fiber->thread != co__thread.serial))
        refuse(fiber);
}

CO__JUMPS void *co__fiber_resume(co_fiber *fiber, void *in)
{
    make_ready(fiber);
    co_fiber *self = co__thread.fiber;
    return co__transfer(self, co__fiber_enter(fiber, fiber), in);
}

CO__JUMPS void *co__fiber_yield(void *out)
{
    co_fiber *self = co__thread.fiber;
    if (co__unlikely(!self))
        co__fatal("yielded outside a fiber");
    return co__transfer(self, co__fiber_leave(self, CO__SUSPENDED), out);
}

CO__JUMPS void *co__fiber_switch(co_fiber *target, void *in)
{
    co_fiber *self = co__thread.fiber;
    if (!self || self->scheduled)
        return co__fiber_resume(target, in);
    make_ready(target);
    return co__transfer(self, co__fiber_replace(self, target), in);
}
