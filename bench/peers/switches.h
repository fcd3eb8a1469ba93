/* switches.h: the harder fiber workloads, shared so that both sides run the same calls. */
#ifndef SWITCHES_H
#define SWITCHES_H

#include "bench.h"

enum { DEEP_ROUNDS = 1000000, RING_FIBERS = 10000, RING_LAPS = 500 };

/* Defines name(depth, arg), which runs `bottom` under `depth` real calls from alternating sites. */
#define DEFINE_DESCENT(name, bottom)                                                               \
    __attribute__((noinline)) static long name(long depth, void *arg)                              \
    {                                                                                              \
        if (depth == 0) {                                                                          \
            bottom;                                                                                \
            return 0;                                                                              \
        }                                                                                          \
        if (depth & 1)                                                                             \
            return opaque(name(depth - 1, arg)) + 1;                                               \
        return opaque(name(depth - 1, arg) - 1) + 2;                                               \
    }

/* How deep each side is in a given round. */
static inline long inner_depth(long round) { return 4 + round % 4; }
static inline long outer_depth(long round) { return 2 + round % 2; }

#endif
