/* response.h: response files, the `@file` arguments that stand for the words in a file. */
#ifndef CO_DRIVER_RESPONSE_H
#define CO_DRIVER_RESPONSE_H

#include "text.h"

/* Replaces each `@file`, to any sane depth. One that cannot be read stays as it is. */
struct words expand_response_files(struct words words);

void write_response_file(const char *path, struct words words);

#endif
