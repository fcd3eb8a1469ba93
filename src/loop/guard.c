/* guard.c: a spin lock that a lone thread can bias to itself.
 *
 * The biased thread enters by setting `busy` and checking that it still has the bias, with no fence
 * between the two. Everyone else takes `locked`. To revoke, they clear the bias and call
 * membarrier, which runs a fence on every thread of the process: after it, either the biased thread
 * sees the change or the revoker sees `busy`.
 *
 * That call costs as much as about a thousand atomic instructions, so a bias must be earned by that
 * many entries in a row, and by twice as many after each revocation.
 *
 * tests/models/guard.pml checks the protocol. */
#include "loop/threads.h"
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <sys/single_threaded.h>
#define ONLY_THREAD __libc_single_threaded
#else
#define ONLY_THREAD false
#endif

/* Tags on guard->thread; a bias has none. A revoked thread may still be about to write `busy`, so
 * nobody else can earn the bias until that thread has come back through `locked`. */
enum { EARNING = 1, REVOKED = 2, TAGS = 3 };

enum { FIRST_STREAK = 1024, MOST_DOUBLINGS = 12, SPIN_ROUNDS = 8, YIELD_ROUNDS = 64 };

/* From <linux/membarrier.h>, which musl's headers lack. */
enum { PRIVATE_EXPEDITED = 1 << 3, REGISTER_PRIVATE_EXPEDITED = 1 << 4 };

/* A program under ThreadSanitizer may link a library built without it. Such a library must tell the
 * sanitizer of each entry and exit, and so never biases. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define INSTRUMENTED
#endif
#endif
#if defined(__SANITIZE_THREAD__) || defined(INSTRUMENTED)
#define MUST_ANNOTATE false
#else
#define MUST_ANNOTATE co__unlikely(__tsan_acquire != NULL)
#endif

static bool may_bias;

/* Registering takes microseconds now, and milliseconds once there is a second thread. */
__attribute__((constructor)) static void register_for_membarrier(void)
{
    may_bias = !MUST_ANNOTATE && syscall(SYS_membarrier, REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

/* Looking less and less often lets the holder keep the cache line for a run of entries. A holder
 * that was preempted needs our core, and one of lower priority gets it only if we sleep. The sleep
 * is a raw system call so that no hook can turn it into a suspension. */
static void back_off(unsigned round)
{
    if (round < SPIN_ROUNDS) {
        for (unsigned spins = 1U << round; spins; spins--)
            co__relax();
    } else if (round < YIELD_ROUNDS) {
        sched_yield();
    } else {
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 50000}, NULL);
    }
}

__attribute__((noinline)) static void take_contended(co_guard *guard)
{
    unsigned round = 0;
    do
        back_off(round++);
    while (__atomic_load_n(&guard->locked, __ATOMIC_RELAXED) ||
           __atomic_exchange_n(&guard->locked, 1, __ATOMIC_ACQUIRE));
}

static void set_thread(co_guard *guard, uintptr_t thread)
{
    __atomic_store_n(&guard->thread, thread, __ATOMIC_RELAXED);
}

__attribute__((noinline)) static void revoke_bias(co_guard *guard)
{
    set_thread(guard, guard->thread | REVOKED);
    guard->streak = 0;
    guard->revocations += guard->revocations < MOST_DOUBLINGS;
    if (syscall(SYS_membarrier, PRIVATE_EXPEDITED, 0, 0) != 0)
        co__fatal("membarrier was forbidden after the program started");
    for (unsigned round = 0; __atomic_load_n(&guard->busy, __ATOMIC_ACQUIRE); round++)
        back_off(round);
}

static void mark_shared(co_guard *guard)
{
    __atomic_store_n(&guard->is_shared, 1, __ATOMIC_RELAXED);
}

static void count_entry(co_guard *guard)
{
    uintptr_t self = (uintptr_t)&co__thread, thread = guard->thread;
    if (thread == (self | EARNING)) {
        if (++guard->streak >= (uint32_t)FIRST_STREAK << guard->revocations && may_bias)
            set_thread(guard, self);
    } else if (thread && !(thread & TAGS)) {
        mark_shared(guard);
        revoke_bias(guard);
    } else if (!(thread & REVOKED) || thread == (self | REVOKED)) {
        if (thread)
            mark_shared(guard);
        set_thread(guard, self | EARNING);
        guard->streak = 0;
    }
}

void co__guard_lock(co_guard *guard)
{
    if (ONLY_THREAD)
        guard->locked = 1; /* in case the holder starts a thread */
    else if (__atomic_exchange_n(&guard->locked, 1, __ATOMIC_ACQUIRE)) /* from co__guard_unlock */
        take_contended(guard);
    if (MUST_ANNOTATE)
        __tsan_acquire(guard);
    count_entry(guard);
}

void co__guard_unlock(co_guard *guard)
{
    if (MUST_ANNOTATE)
        __tsan_release(guard);
    __atomic_store_n(&guard->locked, 0, __ATOMIC_RELEASE);
}
