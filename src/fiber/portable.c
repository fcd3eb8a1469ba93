/* portable.c: the jump for architectures that have none in <cawait/jump.h>, on ucontext.
 * Build the library with -DCO_PORTABLE_FIBERS to use it anywhere. */
#include "fiber/transfer.h"

#if CO__PORTABLE
#include <signal.h>
#include <ucontext.h>

/* A place's `sp` points to one of these, on the suspended stack. */
struct parked {
    ucontext_t context;
    void *value;
};

__attribute__((no_sanitize("address"))) void *co__any_jump(struct co__place *save,
                                                           struct co__place to, void *value)
{
    struct parked self, *target = to.sp;
    save->sp = &self;
    self.context.uc_stack = (stack_t){0}; /* AddressSanitizer reads it */
    target->value = value;
    pthread_sigmask(SIG_SETMASK, NULL, &target->context.uc_sigmask); /* the thread's, not ours */
    swapcontext(&self.context, &target->context);
    return self.value;
}

struct co__place co__first_place(void (*entry)(void), char *low, void *top)
{
    struct parked *first = (struct parked *)top - 1;
    getcontext(&first->context);
    first->context.uc_stack = (stack_t){.ss_sp = low, .ss_size = (size_t)((char *)first - low)};
    first->context.uc_link = NULL;
    makecontext(&first->context, entry, 0);
    return (struct co__place){.sp = first};
}
#endif
