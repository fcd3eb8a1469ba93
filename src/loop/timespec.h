/* timespec.h: nanoseconds, as the kernel's calls take them. */
#ifndef CO_LOOP_TIMESPEC_H
#define CO_LOOP_TIMESPEC_H

#include <stdint.h>
#include <time.h>

enum { CO__NS_PER_MS = 1000000, CO__NS_PER_S = 1000000000 };

static inline struct timespec co__timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / CO__NS_PER_S, .tv_nsec = ns % CO__NS_PER_S};
}

#endif
