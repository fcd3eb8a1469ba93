/* await.c: recursive Fibonacci with every call awaited, as in peers/cxx20.cpp. */
#include "await_other.h"
#include "bench.h"
#include <cawait/core.h>

/* The driver loop's one-slot run queue. */
static co_handle ready;

typedef struct {
    char unused;
} to_driver;

static bool to_driver_await_ready(to_driver *self) { return !self; }
static void to_driver_await_suspend(to_driver *self, co_handle handle)
{
    (void)self, ready = handle;
}
static void to_driver_await_resume(to_driver *self) { (void)self; }

static long drive(co_task(long) root)
{
    for (ready = co_handle_of(root); ready;) {
        co_handle next = ready;
        ready = NULL;
        co_resume(next);
    }
    long value = co_result(root);
    co_destroy(root);
    return value;
}

static co_task(long) fib(int n)
{
    if (n < 2)
        co_return n;
    long a = co_await fib(n - 1);
    long b = co_await fib(n - 2);
    co_return a + b;
}

static co_task(long) fib_suspending(int n)
{
    if (n < 2) {
        co_await (to_driver){0};
        co_return n;
    }
    long a = co_await fib_suspending(n - 1);
    long b = co_await fib_suspending(n - 2);
    co_return a + b;
}

static long open_calls;

static co_task(long) fib_guarded(int n)
{
    open_calls++;
    co_defer open_calls--;
    if (n < 0)
        co_throw n;
    co_return n < 2 ? n : co_await fib_guarded(n - 1) + co_await fib_guarded(n - 2);
}

/* Behind a function pointer, each call makes a frame. */
static co_task(long) fib_indirect(int n);
static co_task(long) (*volatile make_fib)(int) = fib_indirect;

static co_task(long) fib_indirect(int n)
{
    if (n < 2)
        co_return n;
    long a = co_await make_fib(n - 1);
    long b = co_await make_fib(n - 2);
    co_return a + b;
}

/* Every call crosses to the other file. */
co_task(long) fib_here(int n)
{
    if (n < 2)
        co_return n;
    long a = co_await fib_there(n - 1);
    long b = co_await fib_there(n - 2);
    co_return a + b;
}

static void bench(const char *name, co_task(long) (*root)(int), int n, int reps)
{
    long start = now_ns();
    for (int i = 0; i < reps; i++)
        CHECK(drive(root((int)opaque(n))) == fib_value(n) && !open_calls);
    report_ns(name, start, reps * fib_calls(n));
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "await"))
        bench(argv[1], fib, AWAIT_N, AWAIT_REPS);
    else if (wants(argc, argv, "await_suspend"))
        bench(argv[1], fib_suspending, SUSPEND_N, SUSPEND_REPS);
    else if (wants(argc, argv, "await_defer"))
        bench(argv[1], fib_guarded, AWAIT_N, AWAIT_REPS);
    else if (wants(argc, argv, "await_indirect"))
        bench(argv[1], fib_indirect, AWAIT_N, AWAIT_REPS);
    else if (wants(argc, argv, "await_files"))
        bench(argv[1], fib_here, AWAIT_N, AWAIT_REPS);
    else
        return usage("await await_suspend await_defer await_indirect await_files");
    return 0;
}
