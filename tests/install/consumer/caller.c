/* caller.c: runs the library's coroutine with no keyword, as C or C++, and prints 42. */
#include "doubler.h"
#include <cawait.h>
#include <stdio.h>

int main(void) { printf("%d\n", co_run(slow_double(21))); }
