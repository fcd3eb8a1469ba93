/* hosted.c: the heap and aborting, on a system with a C library. */
#include "core/core.h"
#include <stdio.h>
#include <stdlib.h>

void co__hosted_abort(const char *message)
{
    fprintf(stderr, "cawait: %s\n", message);
    abort();
}

#ifdef _WIN32

#include <malloc.h>

void *co__heap_alloc(size_t size, size_t align)
{
    return _aligned_malloc(size, align < CO__GRAIN ? CO__GRAIN : align);
}

void co__heap_free(void *block) { _aligned_free(block); }

#else

void *co__heap_alloc(size_t size, size_t align)
{
    if (align <= _Alignof(max_align_t))
        return malloc(size);
    return aligned_alloc(align, co__offset_after(size, align));
}

void co__heap_free(void *block) { free(block); }

#endif
