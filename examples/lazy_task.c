/* A lazy task made by hand, from a promise and two awaiters, as one would in C++20. */
#include <cawait/core.h>
#include <stdio.h>

typedef struct {
    co_handle handle;
} lazy;

typedef struct {
    co_handle waiter;
    long value;
} lazy_promise;

/* At its end, a task transfers to whoever awaited it. */
typedef struct {
    co_handle to;
} hand_back;

static bool hand_back_await_ready(hand_back *self) { return !self; }
static co_handle hand_back_await_suspend(hand_back *self, co_handle done)
{
    return (void)done, self->to;
}
static void hand_back_await_resume(hand_back *self) { (void)self; }

static lazy lazy_get_return_object(lazy_promise *promise)
{
    return (lazy){co_from_promise(promise)};
}
static void lazy_return_value(lazy_promise *promise, long value) { promise->value = value; }
static hand_back lazy_final_suspend(lazy_promise *promise) { return (hand_back){promise->waiter}; }

static co_suspension lazy_initial_suspend(lazy_promise *promise)
{
    promise->waiter = co_noop();
    return co_suspend_always();
}

/* Awaiting a task transfers to it, and then takes its value. */
static bool lazy_await_ready(lazy *task) { return co_done(task->handle); }
static void lazy_await_abandon(lazy *task) { co_destroy(task->handle); }

static co_handle lazy_await_suspend(lazy *task, co_handle waiter)
{
    co_promise(lazy_promise, task->handle)->waiter = waiter;
    return task->handle;
}

static long lazy_await_resume(lazy *task)
{
    co_defer co_destroy(task->handle);
    return co_promise(lazy_promise, task->handle)->value;
}

static lazy sum_to(long n) { co_return n ? n + co_await sum_to(n - 1) : 0; }

int main(void)
{
    lazy task = sum_to(1000000); /* a million deep, and no stack to speak of */
    co_resume(task.handle);
    printf("%ld\n", lazy_await_resume(&task));
    return 0;
}
