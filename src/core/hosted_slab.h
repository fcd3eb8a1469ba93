/* hosted_slab.h: the process's store of small frames, which threads draw on in batches. */
#ifndef CO_CORE_HOSTED_SLAB_H
#define CO_CORE_HOSTED_SLAB_H

#include "core/core.h"

/* Gives a list of up to `*count` blocks of a size class, and their number. Null: no memory. */
struct co__block *co__slab_take(size_t index, unsigned *count);

/* Takes back the first `count` blocks of a list, from any thread, and gives the rest. */
struct co__block *co__slab_return(size_t index, struct co__block *blocks, unsigned count);

#endif
