/* hosted_slab.c: cuts small frames from slabs, each of one size class.
 *
 * A slab is aligned to its size, so a frame needs no header to find it. One that empties goes back
 * to the system, but for a few that are kept to absorb a load that rises and falls.
 *
 * With very many frames, page faults and TLB misses cost several times what a job does. So a
 * process that already has many slabs gets more a huge page at a time. */
#ifdef __linux__

#include "core/hosted_slab.h"
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

enum { SLAB_SIZE = 256 * 1024, MOST_SPARES = 16, HUGE_PAGE = 8 * SLAB_SIZE, MANY_SLABS = 32 };

struct slab {
    _Alignas(64) struct slab *next; /* among those that have blocks to give */
    struct slab **back;             /* null while it has none */
    struct co__block *returned;
    char *untouched;
    size_t in_use;
};

struct shelf {
    _Alignas(64) bool locked;
    struct slab *slabs;
    size_t count; /* of spares */
};

static struct shelf shelves[CO__CLASSES], spares;
static size_t mapped; /* slabs; atomic */

/* Not a pthread mutex, which a hook could turn into a fiber's suspension. */
static void lock(struct shelf *shelf)
{
    while (__atomic_test_and_set(&shelf->locked, __ATOMIC_ACQUIRE))
        sched_yield();
}

static void unlock(struct shelf *shelf) { __atomic_clear(&shelf->locked, __ATOMIC_RELEASE); }

static void lock_all(void)
{
    for (size_t i = 0; i < CO__CLASSES; i++)
        lock(&shelves[i]);
    lock(&spares);
}

static void unlock_all(void)
{
    unlock(&spares);
    for (size_t i = 0; i < CO__CLASSES; i++)
        unlock(&shelves[i]);
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(lock_all, unlock_all, unlock_all);
}

static void shelve(struct shelf *shelf, struct slab *slab)
{
    slab->next = shelf->slabs;
    slab->back = &shelf->slabs;
    if (slab->next)
        slab->next->back = &slab->next;
    shelf->slabs = slab;
}

static void unshelve(struct slab *slab)
{
    *slab->back = slab->next;
    if (slab->next)
        slab->next->back = slab->back;
    slab->back = NULL;
}

/* Keeps the highest aligned part. The kernel maps downwards, so the next slab will adjoin this one
 * and share its mapping, of which a process may have only so many. */
static char *map_aligned(size_t size)
{
    char *start = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t excess = (uintptr_t)start % size;
    char *kept = start + size - excess;
    munmap(start, size - excess);
    if (excess)
        munmap(kept + size, excess);
    __atomic_add_fetch(&mapped, size / SLAB_SIZE, __ATOMIC_RELAXED);
    return kept;
}

static void discard(struct slab *slab)
{
    lock(&spares);
    bool kept = spares.count < MOST_SPARES;
    if (kept) {
        shelve(&spares, slab);
        spares.count++;
    }
    unlock(&spares);
    if (!kept) {
        munmap(slab, SLAB_SIZE);
        __atomic_sub_fetch(&mapped, 1, __ATOMIC_RELAXED);
    }
}

static struct slab *map_slab(void)
{
    bool has_many = __atomic_load_n(&mapped, __ATOMIC_RELAXED) >= MANY_SLABS;
    char *page = has_many ? map_aligned(HUGE_PAGE) : NULL;
    if (!page)
        return (struct slab *)map_aligned(SLAB_SIZE);
    madvise(page, HUGE_PAGE, MADV_HUGEPAGE); /* only a hint */
    for (size_t offset = HUGE_PAGE - SLAB_SIZE; offset; offset -= SLAB_SIZE)
        discard((struct slab *)(page + offset));
    return (struct slab *)page;
}

static struct slab *new_slab(void)
{
    lock(&spares);
    struct slab *slab = spares.slabs;
    if (slab) {
        unshelve(slab);
        spares.count--;
    }
    unlock(&spares);
    if (slab || (slab = map_slab()))
        *slab = (struct slab){.untouched = (char *)(slab + 1)};
    return slab;
}

static bool is_exhausted(const struct slab *slab, size_t size)
{
    return !slab->returned && (size_t)((char *)slab + SLAB_SIZE - slab->untouched) < size;
}

static struct co__block *cut(struct slab *slab, size_t size)
{
    struct co__block *block = slab->returned;
    if (block) {
        slab->returned = block->next;
    } else {
        block = (struct co__block *)slab->untouched;
        slab->untouched += size;
    }
    return block;
}

struct co__block *co__slab_take(size_t index, unsigned *count)
{
    struct shelf *shelf = &shelves[index];
    struct co__block *blocks = NULL, **end = &blocks;
    size_t size = (index + 1) * CO__GRAIN;
    unsigned taken = 0;
    lock(shelf);
    struct slab *slab = shelf->slabs;
    if (!slab && (slab = new_slab()))
        shelve(shelf, slab);
    if (slab) {
        for (; taken < *count && !is_exhausted(slab, size); taken++, end = &(*end)->next)
            *end = cut(slab, size);
        *end = NULL;
        slab->in_use += taken;
        if (is_exhausted(slab, size))
            unshelve(slab);
    }
    unlock(shelf);
    *count = taken;
    return blocks;
}

struct co__block *co__slab_return(size_t index, struct co__block *blocks, unsigned count)
{
    struct shelf *shelf = &shelves[index];
    lock(shelf);
    for (; blocks && count; count--) {
        struct co__block *block = blocks;
        struct slab *slab = (struct slab *)((char *)block - (uintptr_t)block % SLAB_SIZE);
        blocks = block->next;
        block->next = slab->returned;
        slab->returned = block;
        if (!slab->back)
            shelve(shelf, slab);
        if (--slab->in_use == 0) {
            unshelve(slab);
            discard(slab);
        }
    }
    unlock(shelf);
    return blocks;
}

#else
typedef int co__no_slabs; /* C forbids an empty file */
#endif
