/* threads.c: futexes, fences, striped guards and thread creation. */
#include "loop/threads.h"
#include "loop/timespec.h"
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From <linux/futex.h>, which musl's headers lack. */
enum { WAIT_PRIVATE = 128, WAKE_PRIVATE = 129 };

/* From <linux/membarrier.h>, which musl's headers lack. */
enum { PRIVATE_EXPEDITED = 1 << 3, REGISTER_PRIVATE_EXPEDITED = 1 << 4 };

enum { STRIPE_BITS = 11, SPIN_ROUNDS = 64, YIELD_ROUNDS = 64, NAP = 100000 };

int64_t co__real_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * CO__NS_PER_S + now.tv_nsec;
}

void co__futex_wait(int *word, int value, int64_t timeout)
{
    int saved = errno;
    struct timespec limit = co__timespec(timeout);
    syscall(SYS_futex, word, WAIT_PRIVATE, value, timeout < 0 ? NULL : &limit);
    errno = saved;
}

void co__futex_wake(int *word) { syscall(SYS_futex, word, WAKE_PRIVATE, 1); }

bool co__register_fences(void)
{
    return syscall(SYS_membarrier, REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void co__fence_all_threads(void)
{
    if (syscall(SYS_membarrier, PRIVATE_EXPEDITED, 0, 0) != 0)
        co__fatal("membarrier was forbidden after the program started");
}

/* A thread that was preempted needs our core, and one of lower priority gets it only if we sleep.
 */
void co__give_up_core(unsigned round)
{
    if (round < YIELD_ROUNDS)
        sched_yield();
    else
        co__futex_wait(&(int){0}, 0, NAP);
}

void co__back_off(unsigned round)
{
    if (round < SPIN_ROUNDS)
        co__relax();
    else
        co__give_up_core(round - SPIN_ROUNDS);
}

int co__thread_start(pthread_t *thread, void *(*function)(void *), void *argument)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, old;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &old);
    int error = pthread_create(thread, NULL, function, argument);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return -error;
}

static struct {
    _Alignas(64) co_guard guard;
} stripes[1 << STRIPE_BITS];

struct co__held co__hold_stripe(const void *address)
{
    uint64_t hash = (uintptr_t)address * UINT64_C(0x9E3779B97F4A7C15);
    return co__hold(&stripes[hash >> (64 - STRIPE_BITS)].guard);
}

static void reset_stripes(void) { memset(stripes, 0, sizeof stripes); }

__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, reset_stripes);
}
