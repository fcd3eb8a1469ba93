/* compile.h: `cawait CC ARGS...` */
#ifndef CO_DRIVER_COMPILE_H
#define CO_DRIVER_COMPILE_H

#include "build.h"

/* Does what the compiler would, translating on the way. Returns the exit status. */
int compile(struct build *build);

#endif
