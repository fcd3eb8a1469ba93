/* common.h: the small tasks and awaiters that the scheduler's tests share. */
#ifndef CO_TESTS_SCHED_COMMON_H
#define CO_TESTS_SCHED_COMMON_H

#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define SHARED static __attribute__((unused))

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED (__has_feature(thread_sanitizer) || __has_feature(address_sanitizer))
#else
#define SANITIZED 0
#endif

/* Enough that any recursion would overflow the stack. */
enum { DEEP = 200000 };

SHARED char trail[256];

SHARED void note(char mark) { trail[strlen(trail)] = mark; }

SHARED co_task(int) give(int value) { co_return value; }

SHARED co_task(int) fail(int code) { co_throw code; }

SHARED co_task(void) mark(char mark)
{
    note(mark);
    co_return;
}

SHARED co_task(int) give_after(int ms, int value)
{
    int error = co_await co_ms(ms);
    co_return error ? error : value;
}

SHARED co_task(int) fail_after(int ms, int code)
{
    co_await co_ms(ms);
    co_throw code;
}

/* Waits until it is cancelled or destroyed, and counts that. */
SHARED co_task(int) linger(atomic_int *ended)
{
    co_defer atomic_fetch_add(ended, 1);
    co_return co_await co_forever();
}

/* Gives what the task threw, or 0. */
SHARED co_task(int) thrown_by(co_task(int) task)
{
    co_try {
        co_await task;
    }
    co_catch (int code) {
        co_return code;
    }
    co_return 0;
}

SHARED void spin_until(atomic_int *counter, int value)
{
    while (atomic_load(counter) < value)
        sched_yield();
}

/* glibc declares pthread_self const, so a compiler may reuse its answer. */
SHARED pthread_t (*volatile this_thread)(void) = pthread_self;

/* Resumes the coroutine on a new thread, which the test must join. */
typedef struct {
    pthread_t *thread;
} new_thread;

SHARED void *resume_handle(void *handle)
{
    co_resume((co_handle)handle);
    return NULL;
}

SHARED bool new_thread_await_ready(new_thread *self) { return (void)self, false; }
SHARED void new_thread_await_suspend(new_thread *self, co_handle handle)
{
    CO_CHECK_EQ(pthread_create(self->thread, NULL, resume_handle, handle), 0);
}
SHARED void new_thread_await_resume(new_thread *self) { (void)self; }

#endif
