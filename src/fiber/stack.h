/* stack.h: guarded stacks, and the pool that they come from. */
#ifndef CO_FIBER_STACK_H
#define CO_FIBER_STACK_H

#include <cawait/context.h>

enum {
    /* Wide, so that a large frame cannot step over it. It costs only page-table entries. */
    CO__GUARD_SIZE = 128 * 1024,
    CO__CHUNK_SLOTS = 64,
    CO__SMALLEST_STACK = 16 * 1024,
    CO__STACK_CLASSES = sizeof(void *) > 4 ? 22 : 16 /* each twice the size of the one before */
};

/* It lies at the top of the stack that it describes. */
struct co__stack {
    char *low;               /* the first usable byte; the guard ends here */
    struct co__chunk *chunk; /* null if the memory is the caller's */
    struct co__stack *next;  /* in a cache */
    unsigned size_class;
    uint64_t trimmed_at; /* co__page_faults when it last had only its top page; 0 if unknown */
};

/* A mapping that stacks are carved from. */
struct co__chunk {
    struct co__link among_all;
    char *base;
    uint64_t free; /* a bit for each slot */
    unsigned slots;
    unsigned guarded;               /* slots are taken lowest first, and guarded on first use */
    unsigned mappings;              /* that those guards cost */
    struct co__chunk *next, **link; /* while it has a free slot */
    struct co__stack *stacks[CO__CHUNK_SLOTS]; /* each set by whoever takes its slot */
};

/* Every chunk, by which co_dump and a debugger find the fibers. */
extern struct co__link *co__chunks;

/* One thread's free stacks. */
struct co__stack_cache {
    struct co__stack *first[CO__STACK_CLASSES];
    unsigned count[CO__STACK_CLASSES];
};

/* A stack of at least `size` bytes, or null. A null cache gives one that is all zeros. */
struct co__stack *co__stack_get(struct co__stack_cache *cache, size_t size);

/* Frees a stack into any thread's cache, or, if that is null, to the system. */
void co__stack_put(struct co__stack_cache *cache, struct co__stack *stack);

void co__stack_cache_flush(struct co__stack_cache *cache);

#endif
