/* overflow.c: turns a fault in a fiber's guard into a message, on POSIX systems.
 *
 * The handler runs on a signal stack, as the fiber's is full. It passes every other fault on to
 * whatever the program had installed, with that handler's own mask and flags. */
#ifndef _WIN32
#include "fiber/system.h"
#include <pthread.h>
#include <signal.h>

static struct sigaction programs;

static uintptr_t stack_pointer(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    return context->uc_mcontext.sp;
#elif defined(__riscv)
    return context->uc_mcontext.__gregs[REG_SP];
#else
    (void)context;
    return UINTPTR_MAX; /* unknown, so only a fault inside a guard counts */
#endif
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    struct sigaction action = programs;
    bool sent = info->si_code <= 0;
    if (action.sa_handler == SIG_IGN && sent)
        return;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        /* A faulting instruction runs again, and so leaves its own address in the core file. */
        signal(number, SIG_DFL);
        if (sent || info->si_code == SI_KERNEL)
            raise(number);
        return;
    }
    if (action.sa_flags & SA_RESETHAND)
        programs.sa_handler = SIG_DFL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

void co_fiber_check_fault(const void *siginfo, const void *context)
{
    const siginfo_t *info = siginfo;
    /* A null pointer also faults at 0, but then the code is not SI_KERNEL. */
    if (info->si_code == SI_KERNEL || (info->si_code > 0 && info->si_addr)) {
        co_fiber *fiber = co__fiber_overflowed((uintptr_t)info->si_addr, stack_pointer(context));
        if (fiber)
            co__fiber_fatal(fiber, "stack overflow");
    }
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    co_fiber_check_fault(info, context);
    pass_on(number, info, context);
}

static void install_handler(void)
{
    sigaction(SIGSEGV, NULL, &programs);
    struct sigaction ours = {
        .sa_sigaction = on_fault,
        .sa_mask = programs.sa_mask,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | (programs.sa_flags & (SA_NODEFER | SA_RESTART)),
    };
    sigaction(SIGSEGV, &ours, NULL);
}

bool co__overflow_watch(struct co__fiber_thread *thread)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);

    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && !(current.ss_flags & SS_DISABLE))
        return true;
    /* Roomy, since the program's own SA_ONSTACK handlers will now run here too. */
    struct co__stack *stack = thread->signal_stack = co__stack_get(NULL, CO_FIBER_STACK_DEFAULT);
    if (!stack)
        return false;
    stack_t ours = {.ss_sp = stack->low, .ss_size = (size_t)((char *)stack - stack->low)};
    return sigaltstack(&ours, NULL) == 0;
}

void co__overflow_unwatch(struct co__fiber_thread *thread)
{
    if (!thread->signal_stack)
        return;
    stack_t current, none = {.ss_flags = SS_DISABLE};
    sigaltstack(NULL, &current);
    if (current.ss_sp != thread->signal_stack->low || sigaltstack(&none, NULL) == 0)
        co__stack_put(NULL, thread->signal_stack);
}
#endif
