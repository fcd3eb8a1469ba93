/* await_other.h: the two halves of a Fibonacci whose calls all cross between files. */
#ifndef AWAIT_OTHER_H
#define AWAIT_OTHER_H

#include <cawait/types.h>

co_task(long) fib_here(int n);
co_task(long) fib_there(int n);

#endif
