/* emit.h: `cawait emit CC ARGS... FILE` */
#ifndef CO_DRIVER_EMIT_H
#define CO_DRIVER_EMIT_H

#include "build.h"

/* Prints the translation as plain C. With `as_source`, all but the translated functions stays as it
 * was written; otherwise the headers are read in and the macros expanded. */
int emit(struct build *build, bool as_source);

#endif
