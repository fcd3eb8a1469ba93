/* mask.h: remembers the thread's signal mask, so that a switch need not ask the kernel.
 *
 * glibc makes a system call at every switch, to save one mask and set another. We make it only if
 * they differ or we do not know. Whatever else may change the mask just makes us forget it. */
#ifndef CO_UCONTEXT_MASK_H
#define CO_UCONTEXT_MASK_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The kernel's signals are the first word of a sigset_t. Two can never be blocked, so their bits
 * are free to say what we know, and one store changes it all, whenever a handler interrupts. */
#define CO__MASK_KNOWN (UINT64_C(1) << (SIGKILL - 1))
#define CO__MASK_ASKING (UINT64_C(1) << (SIGSTOP - 1))

extern __thread volatile uint64_t co__mask __attribute__((tls_model("initial-exec")));

/* Set for good once a handler is installed that we cannot wrap. */
extern bool co__mask_untrackable;

static inline uint64_t co__mask_as_known(const sigset_t *set)
{
    return (set->__val[0] & ~CO__MASK_ASKING) | CO__MASK_KNOWN;
}

/* The mask in the form above if we know it; otherwise something that no mask equals. */
static inline uint64_t co__mask_recall(void)
{
    return __atomic_load_n(&co__mask_untrackable, __ATOMIC_RELAXED) ? 0 : co__mask;
}

/* As sigprocmask(SIG_SETMASK, set, old), and remembers the result. */
int co__mask_exchange(const sigset_t *set, sigset_t *old);

void co__mask_forget(void);

#endif
