/* await_other.c: the other file of await.c. */
#include "await_other.h"
#include <cawait/core.h>

co_task(long) fib_there(int n)
{
    co_return n < 2 ? n : co_await fib_here(n - 1) + co_await fib_here(n - 2);
}
