/* hosted.c: frame memory and aborting, on a system with a C library. */
#include "core/core.h"
#include <stdio.h>
#include <stdlib.h>

static void print_and_abort(const char *message)
{
    fprintf(stderr, "cawait: %s\n", message);
    abort();
}

co_platform co__platform = {.abort = print_and_abort};

void co_set_platform(const co_platform *platform)
{
    co__platform = *platform;
    if (!platform->abort)
        co__platform.abort = print_and_abort;
}

void *co__frame_alloc_slow(size_t size, size_t align)
{
    if (co__platform.alloc)
        return co__platform.alloc(size, align);
    return align <= CO__GRAIN ? malloc(size) : aligned_alloc(align, size);
}

void co__frame_free_slow(void *frame, size_t size, size_t align)
{
    (void)align;
    if (co__platform.free)
        co__platform.free(frame, size);
    else
        free(frame);
}
