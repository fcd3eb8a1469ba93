/* mask.c: the system call, and every function of glibc's that leaves the mask changed. */
#include "ucontext/mask.h"
#include "interpose/handlers.h"
#include "interpose/next.h"
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread volatile uint64_t co__mask;
bool co__mask_untrackable;

/* Not inline: a caller may have changed thread since it last used a thread-local. */
__attribute__((noinline)) void co__mask_forget(void) { co__mask = 0; }

/* The kernel changes the mask on the way into a handler and on the way out. */
void co__before_handler(int number)
{
    (void)number;
    co__mask_forget();
}

void co__after_handler(void) { co__mask_forget(); }
void co__after_installing(void) { co__mask_forget(); }

void co__before_jump(bool restores_mask)
{
    if (restores_mask)
        co__mask_forget();
}

CO__DEFINE_NEXT(syscall)

/* Not inline, for the same reason: a handler may have switched contexts. */
__attribute__((noinline)) static void learn(uint64_t expected, uint64_t mask)
{
    __atomic_compare_exchange_n(&co__mask, &expected, mask, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

int co__mask_exchange(const sigset_t *set, sigset_t *old)
{
    /* A handler that runs meanwhile may change the mask, and then leaves 0 here. */
    uint64_t asking = co__mask = CO__MASK_ASKING;
    uint64_t wanted = set ? co__mask_as_known(set) : 0;
    if (next_syscall()(SYS_rt_sigprocmask, SIG_SETMASK, set, old, sizeof(uint64_t)) != 0)
        return -1;
    learn(asking, set ? wanted : co__mask_as_known(old));
    return 0;
}

#define FORGETS_AFTER(name, parameters, arguments)                                                 \
    CO__DEFINE_NEXT(name)                                                                          \
    CO__EXPORT int name parameters                                                                 \
    {                                                                                              \
        int result = next_##name() arguments;                                                      \
        co__mask_forget();                                                                         \
        return result;                                                                             \
    }

/* clang-format off */
FORGETS_AFTER(sigprocmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old))
FORGETS_AFTER(pthread_sigmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old))
FORGETS_AFTER(sigblock, (int mask), (mask))
FORGETS_AFTER(sigsetmask, (int mask), (mask))
FORGETS_AFTER(sighold, (int number), (number))
FORGETS_AFTER(sigrelse, (int number), (number))
/* clang-format on */

CO__EXPORT long syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    long d = va_arg(list, long), e = va_arg(list, long), f = va_arg(list, long);
    va_end(list);
    if (number == SYS_rt_sigaction && b)
        __atomic_store_n(&co__mask_untrackable, true, __ATOMIC_SEQ_CST);
    if (number == SYS_rt_sigprocmask)
        co__mask_forget();
    return next_syscall()(number, a, b, c, d, e, f);
}
