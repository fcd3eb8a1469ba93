/* hello.c: awaits the library's coroutine, and prints 42. */
#include "doubler.h"
#include <cawait.h>
#include <stdio.h>

static co_task(int) app(void)
{
    co_job(int) first = co_spawn(slow_double(1));
    printf("%d\n", co_await slow_double(20) + co_await first);
    co_return 0;
}

int main(void) { return co_run(app()); }
