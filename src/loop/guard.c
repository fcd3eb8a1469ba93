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
 * A mutex that threads share earns no bias, and would pay one atomic instruction to lock and
 * another to unlock. So the thread that locks it may keep `locked` on loan, and take it up again in
 * the way that a biased thread enters. Others wait for that, and if it is slow to come they recall
 * the loan in the way that a bias is revoked.
 *
 * tests/models/guard.pml checks the protocol. */
#include "loop/threads.h"

#ifdef __GLIBC__
#include <sys/single_threaded.h>
#define ONLY_THREAD __libc_single_threaded
#else
#define ONLY_THREAD false
#endif

/* Tags on guard->thread; a bias has none. A revoked thread may still be about to write `busy`, so
 * nobody else can earn the bias until that thread has come back through `locked`. */
enum { EARNING = 1, REVOKED = 2, BORROWING = 3, TAGS = 3 };

/* guard->sharing. Only the thread that sets RECALLING may change that, and only the holder of
 * `locked` may change UNSHARED or RECALLED. */
enum { UNSHARED, SHARED, RECALLING, RECALLED };

enum { FIRST_STREAK = 1024, MOST_DOUBLINGS = 12, SPIN_ROUNDS = 8 };

/* A recall costs as much as a revocation, so after one this many loans are refused. */
enum { ENOUGH_CREDIT = 8192 };

/* Rounds of backing off. Waiting for a loan starts at the first, because each look takes the cache
 * line that the borrower is about to need. One that lasts through the second is recalled. */
enum { LOAN_ROUND = 4, RECALL_ROUND = 6 };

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
    may_bias = !MUST_ANNOTATE && co__register_fences();
}

/* Looking less and less often lets the holder keep the cache line for a run of entries. */
static void back_off(unsigned round)
{
    if (round >= SPIN_ROUNDS)
        co__give_up_core(round - SPIN_ROUNDS);
    else
        for (unsigned spins = 1U << round; spins; spins--)
            co__relax();
}

static uintptr_t thread_of(const co_guard *guard)
{
    return __atomic_load_n(&guard->thread, __ATOMIC_ACQUIRE); /* from co__guard_lend */
}

static bool is_lent(uintptr_t thread) { return (thread & TAGS) == BORROWING; }

static void set_thread(co_guard *guard, uintptr_t thread)
{
    __atomic_store_n(&guard->thread, thread, __ATOMIC_RELAXED);
}

static uint32_t streak_of(const co_guard *guard)
{
    return __atomic_load_n(&guard->streak, __ATOMIC_RELAXED);
}

static void set_streak(co_guard *guard, uint32_t streak)
{
    __atomic_store_n(&guard->streak, streak, __ATOMIC_RELAXED);
}

static uint8_t sharing_of(const co_guard *guard)
{
    return __atomic_load_n(&guard->sharing, __ATOMIC_ACQUIRE);
}

static void set_sharing(co_guard *guard, uint8_t sharing)
{
    __atomic_store_n(&guard->sharing, sharing, __ATOMIC_RELEASE);
}

/* After this, whoever sets `busy` will see all that this thread has written. */
static void outwait_busy(co_guard *guard)
{
    co__fence_all_threads();
    for (unsigned round = 0; __atomic_load_n(&guard->busy, __ATOMIC_ACQUIRE); round++)
        back_off(round);
}

/* True if this thread had `locked` on loan, and now holds it. */
static bool take_up_loan(co_guard *guard)
{
    uintptr_t self = (uintptr_t)&co__thread;
    if (thread_of(guard) != (self | BORROWING))
        return false;
    __atomic_store_n(&guard->busy, 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* a recaller's membarrier makes this a full fence */
    bool stands = co__likely(sharing_of(guard) == SHARED) &&
                  co__likely(thread_of(guard) == (self | BORROWING));
    if (stands)
        set_thread(guard, self | EARNING);
    __atomic_store_n(&guard->busy, 0, __ATOMIC_RELEASE);
    return stands;
}

/* True if `locked` was on loan, and this thread now holds it. */
static bool recall_loan(co_guard *guard)
{
    if (!__atomic_compare_exchange_n(&guard->sharing, &(uint8_t){SHARED}, RECALLING, false,
                                     __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    outwait_busy(guard);
    uintptr_t thread = thread_of(guard);
    if (is_lent(thread))
        set_thread(guard, thread - BORROWING + REVOKED);
    set_sharing(guard, is_lent(thread) ? RECALLED : SHARED);
    return is_lent(thread);
}

__attribute__((noinline)) static void take_contended(co_guard *guard)
{
    for (unsigned round = is_lent(thread_of(guard)) ? LOAN_ROUND : 0;; round++) {
        uint32_t streak = streak_of(guard);
        back_off(round);
        if (!__atomic_load_n(&guard->locked, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&guard->locked, 1, __ATOMIC_ACQUIRE))
            return;
        if (round >= RECALL_ROUND && is_lent(thread_of(guard)) && streak_of(guard) == streak &&
            recall_loan(guard))
            return;
    }
}

__attribute__((noinline)) static void revoke_bias(co_guard *guard)
{
    set_thread(guard, guard->thread | REVOKED);
    set_streak(guard, 0);
    guard->revocations += guard->revocations < MOST_DOUBLINGS;
    outwait_busy(guard);
}

static void mark_shared(co_guard *guard)
{
    if (sharing_of(guard) == UNSHARED)
        set_sharing(guard, SHARED);
}

static void count_entry(co_guard *guard)
{
    uintptr_t self = (uintptr_t)&co__thread, thread = guard->thread;
    if (thread == (self | EARNING)) {
        set_streak(guard, guard->streak + 1);
        if (guard->streak >= (uint32_t)FIRST_STREAK << guard->revocations && may_bias)
            set_thread(guard, self);
    } else if (thread && !(thread & TAGS)) {
        mark_shared(guard);
        revoke_bias(guard);
    } else if (!(thread & REVOKED) || thread == (self | REVOKED)) {
        if (thread)
            mark_shared(guard);
        set_thread(guard, self | EARNING);
        set_streak(guard, 0);
    }
}

void co__guard_lock(co_guard *guard)
{
    if (ONLY_THREAD && sharing_of(guard) == UNSHARED)
        guard->locked = 1; /* in case the holder starts a thread */
    else if (!take_up_loan(guard) &&
             __atomic_exchange_n(&guard->locked, 1, __ATOMIC_ACQUIRE)) /* from co__guard_unlock */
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

void co__guard_lend(co_guard *guard, uint16_t *credit)
{
    uintptr_t self = (uintptr_t)&co__thread;
    uint8_t sharing = sharing_of(guard);
    if (sharing == RECALLED) {
        *credit = 0;
        set_sharing(guard, SHARED);
    } else if (*credit < ENOUGH_CREDIT) {
        *credit += sharing == SHARED && may_bias;
    } else if (guard->thread == (self | EARNING)) {
        __atomic_store_n(&guard->thread, self | BORROWING, __ATOMIC_RELEASE);
        return;
    }
    co__guard_unlock(guard);
}
