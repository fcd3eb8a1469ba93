/* doubler.c: a library that is written with coroutines. */
#include "doubler.h"
#include <cawait.h>

co_task(int) slow_double(int n)
{
    co_await co_sleep(co_ms(1));
    co_return 2 * n;
}
