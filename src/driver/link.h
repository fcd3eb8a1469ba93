/* link.h: adds the runtime to a command that links. */
#ifndef CO_DRIVER_LINK_H
#define CO_DRIVER_LINK_H

#include "build.h"

void add_runtime(struct build *build);

#endif
