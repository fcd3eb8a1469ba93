/* explain.h: `cawait explain CC ARGS... FILE` */
#ifndef CO_DRIVER_EXPLAIN_H
#define CO_DRIVER_EXPLAIN_H

#include "build.h"

/* Prints each coroutine's frame size, what is in the frame and why, and where it suspends. */
int explain(struct build *build);

#endif
