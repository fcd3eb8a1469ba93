/* threads.h: what the runtime's threads sleep, lock and order memory with.
 *
 * None of it is a pthread mutex or condition, which a hook could turn into a fiber's suspension. */
#ifndef CO_LOOP_THREADS_H
#define CO_LOOP_THREADS_H

#include <cawait/guard.h>
#include <pthread.h>

int64_t co__real_now(void);

/* Sleeps while `*word` is `value`, for at most `timeout` ns if that is not negative. */
void co__futex_wait(int *word, int value, int64_t timeout);
void co__futex_wake(int *word);

/* The second runs a fence on every thread of the process. It needs the first to have given true. */
bool co__register_fences(void);
void co__fence_all_threads(void);

/* For a thread that looks again and again for what another is about to do. */
void co__back_off(unsigned round);
/* The same with no spinning. No hook can turn its sleep into a suspension. */
void co__give_up_core(unsigned round);

static inline void co__relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Starts a thread that takes no asynchronous signals. Returns 0 or a negative errno value. */
int co__thread_start(pthread_t *thread, void *(*function)(void *), void *argument);

/* A guard that has been entered. */
struct co__held {
    co_guard *guard;
    co_guard_pass pass;
};

static inline struct co__held co__hold(co_guard *guard)
{
    return (struct co__held){guard, co_guard_enter(guard)};
}

static inline void co__let_go(struct co__held held) { co_guard_leave(held.guard, held.pass); }

/* Enters the guard that an address hashes to. It outlives the object there, so a thread can use it
 * to learn whether the object still exists. Never hold two. */
struct co__held co__hold_stripe(const void *address);

/* A program under ThreadSanitizer may link a library built without it, whose atomics it cannot see.
 * These tell it that what precedes a release happens before what follows an acquire. */
CO_API __attribute__((weak)) void __tsan_acquire(void *address);
CO_API __attribute__((weak)) void __tsan_release(void *address);

static inline void co__note_release(void *address)
{
    if (co__unlikely(__tsan_release))
        __tsan_release(address);
}

static inline void co__note_acquire(void *address)
{
    if (co__unlikely(__tsan_acquire))
        __tsan_acquire(address);
}

#endif
