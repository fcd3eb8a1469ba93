/* indentation.h: gets gcc's -Wmisleading-indentation for a translated file. */
#ifndef CO_DRIVER_INDENTATION_H
#define CO_DRIVER_INDENTATION_H

#include "build.h"

/* Prints what gcc has to say of the source's indentation. False if any of that is an error. */
bool check_indentation(const struct build *build);

#endif
