/* locals.h: how a job's local values are kept, for locals.c and for reports. */
#ifndef CO_LOOP_LOCALS_H
#define CO_LOOP_LOCALS_H

#include <stddef.h>

struct co__local {
    const void *key;
    void *value;
};

struct co__locals {
    size_t references, count;
    struct co__local entries[];
};

/* Its address is the key of a job's name. */
extern const char co__name_key;

#endif
