/* tasks.c: the coroutines that bridge.cpp awaits. */
#include "tasks.h"
#include <cawait.h>

co_handle parked;
int cleanups;

co_task(int) twice(int n) { co_return 2 * n; }

co_task(int) park_then_give(int n)
{
    co_defer cleanups++;
    parked = co_self();
    co_await co_suspend_always();
    co_return n;
}

co_task(void) throw_code(int code) { co_throw code; }

co_task(int) sleep_then_give(int n)
{
    co_await co_sleep(co_ms(1));
    co_return n;
}

static co_task(void) idle_until(void (*start)(void), const bool *done)
{
    start();
    while (!*done)
        co_await co_sleep(co_ms(1));
}

void run_loop_until(void (*start)(void), const bool *done) { co_run(idle_until(start, done)); }
