/* hosted_cache.c: fills and spills a thread's lists of free frames.
 *
 * Small frames come from slabs. Large ones come from the heap, and a few of each recent size are
 * kept. Under a memory checker nothing is pooled, so that it sees every frame on its own. */
#include "core/core.h"

#ifdef __linux__

#include "core/hosted_slab.h"
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    LIST_BYTES = 256 * 1024, /* the most that one list holds */
    BATCH = 64,
    /* Cached frames keep their slabs from the system. A list that spills this often with no refill
     * between is seeing a burst end, and shrinks to one batch. */
    SPILLS_IN_A_BURST = 3,
    LARGE_LISTS = 16
};

struct large_list {
    size_t size, align, bytes;
    struct co__block *blocks;
};

struct pool {
    uint8_t spills[CO__CLASSES];
    struct large_list large[LARGE_LISTS];
};

/* The program may be instrumented when this library is not. */
CO_API __attribute__((weak)) void __lsan_disable(void);
CO_API __attribute__((weak)) void __tsan_acquire(void *address);
CO_API __attribute__((weak)) void __msan_init(void);

static bool is_checked;
static pthread_key_t exit_key;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void on_thread_exit(void *pool)
{
    co__cache_flush();
    co__thread.pool = NULL;
    free(pool);
}

static void set_up(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    is_checked = __lsan_disable || __tsan_acquire || __msan_init ||
                 (preloaded && strstr(preloaded, "/vgpreload_memcheck")) ||
                 pthread_key_create(&exit_key, on_thread_exit) != 0;
}

/* Null if this thread cannot cache frames. */
static struct pool *own_pool(void)
{
    if (co__likely(co__thread.pool))
        return co__thread.pool;
    pthread_once(&once, set_up);
    struct pool *pool = is_checked ? NULL : calloc(1, sizeof *pool);
    if (pool && pthread_setspecific(exit_key, pool) != 0) {
        free(pool);
        return NULL;
    }
    return co__thread.pool = pool;
}

static unsigned capacity(size_t index) { return LIST_BYTES / CO__GRAIN / (unsigned)(index + 1); }

static struct co__block *take_batch(struct pool *pool, size_t index)
{
    unsigned count = BATCH;
    struct co__block *blocks = co__slab_take(index, &count);
    for (struct co__block *block = blocks; block; block = block->next)
        block->room = capacity(index) - count--;
    pool->spills[index] = 0;
    return blocks;
}

static void *refill(struct pool *pool, size_t index)
{
    if (!pool)
        return co__slab_take(index, &(unsigned){1});
    co__thread.cached[index] = take_batch(pool, index);
    return co__thread.cached[index] ? co__take_cached(index) : NULL;
}

/* The list is full or empty. An empty one is filled, or a program whose frames just use it up would
 * come here with each of them. */
static void free_small(struct pool *pool, size_t index, struct co__block *block)
{
    struct co__block *rest = co__thread.cached[index];
    if (!pool) {
        co__slab_return(index, block, 1);
        return;
    }
    if (!rest) {
        rest = take_batch(pool, index);
    } else if (pool->spills[index] < SPILLS_IN_A_BURST) {
        pool->spills[index]++;
        rest = co__slab_return(index, rest, capacity(index) / 2);
    } else {
        rest = co__slab_return(index, rest, UINT_MAX);
    }
    *block = (struct co__block){rest, rest ? rest->room - 1 : BATCH};
    co__thread.cached[index] = block;
}

static struct large_list *large_list(struct pool *pool, size_t size)
{
    return &pool->large[(size * 0x9E3779B1U >> 20) % LARGE_LISTS];
}

static void empty_large(struct large_list *list)
{
    for (struct co__block *block; (block = list->blocks);) {
        list->blocks = block->next;
        co__heap_free(block);
    }
    list->bytes = 0;
}

static void *take_large(struct large_list *list, size_t size, size_t align)
{
    struct co__block *block = list->blocks;
    if (!block || list->size != size || list->align != align)
        return co__heap_alloc(size, align);
    list->blocks = block->next;
    list->bytes -= size;
    return block;
}

static void keep_large(struct large_list *list, struct co__block *block, size_t size, size_t align)
{
    if (list->size != size || list->align != align) {
        empty_large(list);
        list->size = size;
        list->align = align;
    }
    if (list->bytes + size > LIST_BYTES) {
        co__heap_free(block);
        return;
    }
    block->next = list->blocks;
    list->blocks = block;
    list->bytes += size;
}

void *co__cache_alloc(size_t size, size_t align)
{
    struct pool *pool = own_pool();
    if (co__has_class(size, align) && !is_checked)
        return refill(pool, (size - 1) / CO__GRAIN);
    return pool ? take_large(large_list(pool, size), size, align) : co__heap_alloc(size, align);
}

void co__cache_free(void *frame, size_t size, size_t align)
{
    struct pool *pool = own_pool();
    if (co__has_class(size, align) && !is_checked)
        free_small(pool, (size - 1) / CO__GRAIN, frame);
    else if (pool)
        keep_large(large_list(pool, size), frame, size, align);
    else
        co__heap_free(frame);
}

void co__cache_flush(void)
{
    struct pool *pool = co__thread.pool;
    for (size_t i = 0; pool && i < CO__CLASSES; i++)
        if (co__thread.cached[i])
            co__thread.cached[i] = co__slab_return(i, co__thread.cached[i], UINT_MAX);
    for (size_t i = 0; pool && i < LARGE_LISTS; i++)
        empty_large(&pool->large[i]);
}

#else

void *co__cache_alloc(size_t size, size_t align) { return co__heap_alloc(size, align); }

void co__cache_free(void *frame, size_t size, size_t align)
{
    (void)size, (void)align;
    co__heap_free(frame);
}

void co__cache_flush(void) {}

#endif
