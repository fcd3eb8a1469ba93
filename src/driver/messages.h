/* messages.h: merges what the preprocessing and the compiling of one file had to say. */
#ifndef CO_DRIVER_MESSAGES_H
#define CO_DRIVER_MESSAGES_H

#include "text.h"

/* Prints those warnings in `earlier` that `later` does not repeat. */
void print_unrepeated(const struct text *earlier, const struct text *later);

/* Prints those of gcc's messages that end in [-W`name`] or [-Werror=`name`], with their notes.
 * Returns whether any was an error. */
bool print_tagged(const struct text *messages, const char *name);

#endif
