/* parallel_for.h: the work of the parallel loop, shared with its peer. */
#ifndef PARALLEL_FOR_H
#define PARALLEL_FOR_H

enum { FOR_ITEMS = 100000, FOR_ROUNDS = 1000 };

/* One to eight rounds of mixing, so that items differ in cost. */
static inline unsigned scrambled(unsigned value)
{
    /* The peer is built by g++. clang would unroll this, and make the work itself a third slower.
     */
#pragma GCC unroll 1
    for (unsigned rounds = 1 + value / (FOR_ITEMS / 8); rounds; rounds--)
        value = (value ^ value >> 15) * 0x85EBCA6BU;
    return value;
}

#endif
