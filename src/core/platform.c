/* platform.c: where frames come from when the thread has none cached, and what aborting does. */
#include "core/core.h"

#if __STDC_HOSTED__
#define DEFAULT_ABORT co__hosted_abort
#else
#define DEFAULT_ABORT NULL
#endif

co_platform co__platform = {.abort = DEFAULT_ABORT};

void co_set_platform(const co_platform *platform)
{
#if __STDC_HOSTED__
    co__cache_flush();
#endif
    co__platform = *platform;
    if (!platform->abort)
        co__platform.abort = DEFAULT_ABORT;
}

void *co__frame_alloc_slow(size_t size, size_t align)
{
    if (co__platform.alloc)
        return co__platform.alloc(size, align);
#if __STDC_HOSTED__
    return co__cache_alloc(size, align);
#else
    return NULL;
#endif
}

void co__frame_free_slow(void *frame, size_t size, size_t align)
{
    (void)align;
    if (co__platform.free)
        co__platform.free(frame, size);
#if __STDC_HOSTED__
    else if (co__platform.alloc)
        co__heap_free(frame);
    else
        co__cache_free(frame, size, align);
#endif
}
