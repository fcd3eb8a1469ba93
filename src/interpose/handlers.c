/* handlers.c: wraps the program's signal handlers, to tell a library when one runs. The program is
 * always shown its own handler, never the wrapper. */
#include "interpose/handlers.h"
#include "interpose/next.h"
#include <setjmp.h>

typedef void (*handler)(int, siginfo_t *, void *);

/* By signal, for handlers without and with SA_SIGINFO. They are kept apart so that a handler never
 * runs under the flags of the one that it is just replacing. */
static handler handlers[2][NSIG];

static void run(handler *slot, int number, siginfo_t *info, void *context)
{
    co__before_handler(number);
    __atomic_load_n(slot, __ATOMIC_ACQUIRE)(number, info, context);
    co__after_handler();
}

/* It passes on three arguments too, for old programs that read them without asking. */
static void run_plain(int number, siginfo_t *info, void *context)
{
    run(&handlers[false][number], number, info, context);
}

static void run_with_info(int number, siginfo_t *info, void *context)
{
    run(&handlers[true][number], number, info, context);
}

static void *const wrappers[2] = {(void *)run_plain, (void *)run_with_info};

/* The program's handlers for one signal, from before a change. */
struct previous {
    void *handlers[2];
};

static struct previous remember(int number)
{
    struct previous previous = {{NULL, NULL}};
    for (int kind = 0; kind < 2 && number > 0 && number < NSIG; kind++)
        previous.handlers[kind] =
            (void *)__atomic_load_n(&handlers[kind][number], __ATOMIC_ACQUIRE);
    return previous;
}

static sighandler_t wrap(int number, sighandler_t given, bool with_info)
{
    if (number <= 0 || number >= NSIG || given == SIG_DFL || given == SIG_IGN || given == SIG_ERR ||
        given == SIG_HOLD || (void *)given == wrappers[false] || (void *)given == wrappers[true])
        return given;
    __atomic_store_n(&handlers[with_info][number], (handler)(void *)given, __ATOMIC_RELEASE);
    return (sighandler_t)wrappers[with_info];
}

static sighandler_t unwrap(sighandler_t installed, struct previous previous)
{
    for (int kind = 0; kind < 2; kind++)
        if ((void *)installed == wrappers[kind])
            return (sighandler_t)previous.handlers[kind];
    return installed;
}

CO__DEFINE_NEXT(sigaction)

int co__real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return next_sigaction()(number, action, old);
}

CO__EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    struct previous previous = remember(number);
    struct sigaction wrapped;
    if (action) {
        wrapped = *action;
        wrapped.sa_handler = wrap(number, action->sa_handler, action->sa_flags & SA_SIGINFO);
    }
    int result = co__real_sigaction(number, action ? &wrapped : NULL, old);
    if (result == 0 && old)
        old->sa_handler = unwrap(old->sa_handler, previous);
    return result;
}

CO__EXPORT __typeof__(sigaction) __sigaction __THROW __attribute__((alias("sigaction")));

/* sigset also changes the mask. It is obsolete, but programs still call it. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define WRAPS_HANDLER(name)                                                                        \
    CO__DEFINE_NEXT(name)                                                                          \
    CO__EXPORT sighandler_t name(int number, sighandler_t given)                                   \
    {                                                                                              \
        struct previous previous = remember(number);                                               \
        sighandler_t installed = next_##name()(number, wrap(number, given, false));                \
        co__after_installing();                                                                    \
        return unwrap(installed, previous);                                                        \
    }

sighandler_t bsd_signal(int number, sighandler_t given);

WRAPS_HANDLER(signal)
WRAPS_HANDLER(bsd_signal)
WRAPS_HANDLER(ssignal)
WRAPS_HANDLER(sysv_signal)
WRAPS_HANDLER(__sysv_signal)
WRAPS_HANDLER(sigset)

#define TELLS_OF_JUMP(name)                                                                        \
    CO__DEFINE_NEXT(name)                                                                          \
    CO__EXPORT void name(sigjmp_buf target, int value)                                             \
    {                                                                                              \
        co__before_jump(target->__mask_was_saved);                                                 \
        next_##name()(target, value);                                                              \
        __builtin_unreachable();                                                                   \
    }

void __longjmp_chk(sigjmp_buf target, int value);

TELLS_OF_JUMP(siglongjmp)
TELLS_OF_JUMP(longjmp)
TELLS_OF_JUMP(_longjmp)
TELLS_OF_JUMP(__longjmp_chk)
