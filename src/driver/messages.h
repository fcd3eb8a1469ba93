/* messages.h: merges what the preprocessing and the compiling of one file had to say. */
#ifndef CO_DRIVER_MESSAGES_H
#define CO_DRIVER_MESSAGES_H

#include "text.h"

/* Prints those warnings in `earlier` that `later` does not repeat. */
void print_unrepeated(const struct text *earlier, const struct text *later);

#endif
