/* stack.c: the pool of stacks.
 *
 * Stacks come in power-of-two sizes, carved from chunks that all threads share:
 *
 *     | guard | stack | top page | guard | stack | top page | ...
 *
 * A freed stack goes to its thread's cache. The first few stay as they are; the next many keep only
 * their top page, which is all that most fibers touch; the rest go back to their chunk with no
 * memory, and a chunk with no stack in use is unmapped, page tables and all. */
#include "fiber/system.h"
#include <stdlib.h>

enum {
    CHUNK_BYTES = 64 << 20, /* fewer slots where they would exceed this */
    WARM_BYTES = 16 << 20,  /* of stacks that a cache keeps as they are, for each size */
    TRIM_BYTES = 2 << 20,   /* of those beyond, that are trimmed at a time */
    CACHED_STACKS = 1024,
    CACHE_LINE = 64,
    COLOURS = 29
};

/* Under co__fibers_lock, as are the chunks. */
static struct co__chunk *with_room[CO__STACK_CLASSES];
static unsigned next_colour;
struct co__link *co__chunks;

static size_t class_size(unsigned size_class) { return (size_t)CO__SMALLEST_STACK << size_class; }

static unsigned class_of(size_t size)
{
    if (size <= CO__SMALLEST_STACK)
        return 0;
    return 64 - (unsigned)__builtin_clzll((size - 1) / CO__SMALLEST_STACK);
}

static size_t usable_size(unsigned size_class) { return class_size(size_class) + co__page_size(); }
static size_t slot_size(unsigned size_class) { return CO__GUARD_SIZE + usable_size(size_class); }
static uint64_t all_slots(const struct co__chunk *chunk) { return ~0ULL >> (64 - chunk->slots); }

static size_t slot_of(const struct co__stack *stack)
{
    return (size_t)(stack->low - stack->chunk->base) / slot_size(stack->size_class);
}

static void list_chunk(struct co__chunk *chunk, unsigned size_class)
{
    chunk->link = &with_room[size_class];
    chunk->next = *chunk->link;
    if (chunk->next)
        chunk->next->link = &chunk->next;
    *chunk->link = chunk;
}

static void unlist_chunk(struct co__chunk *chunk)
{
    *chunk->link = chunk->next;
    if (chunk->next)
        chunk->next->link = chunk->link;
}

static struct co__chunk *new_chunk(unsigned size_class)
{
    struct co__chunk *chunk = calloc(1, sizeof *chunk);
    if (!chunk)
        return NULL;
    size_t fit = CHUNK_BYTES / slot_size(size_class);
    chunk->slots = fit > CO__CHUNK_SLOTS ? CO__CHUNK_SLOTS : fit ? (unsigned)fit : 1;
    chunk->free = all_slots(chunk);
    chunk->base = co__pages_reserve(chunk->slots * slot_size(size_class));
    if (!chunk->base) {
        free(chunk);
        return NULL;
    }
    list_chunk(chunk, size_class);
    co__link_insert(&co__chunks, &chunk->among_all);
    return chunk;
}

static void free_chunk_if_unused(struct co__chunk *chunk, unsigned size_class)
{
    if (chunk->free != all_slots(chunk))
        return;
    unlist_chunk(chunk);
    co__link_remove(&chunk->among_all);
    co__pages_release(chunk->base, chunk->slots * slot_size(size_class), chunk->mappings);
    free(chunk);
}

/* Returns the slot's first usable byte, or null if it cannot be guarded. */
static char *take_slot(struct co__chunk *chunk, unsigned size_class)
{
    unsigned slot = (unsigned)__builtin_ctzll(chunk->free);
    char *guard = chunk->base + slot * slot_size(size_class);
    if (slot == chunk->guarded) {
        if (!co__pages_guard(guard, usable_size(size_class), &chunk->mappings))
            return NULL;
        chunk->guarded++;
    }
    chunk->free &= chunk->free - 1;
    if (!chunk->free)
        unlist_chunk(chunk);
    return guard + CO__GUARD_SIZE;
}

/* Once guards run out, a later chunk may still have a slot that has one. */
static char *take_any_slot(unsigned size_class, struct co__chunk **from)
{
    struct co__chunk *chunk = with_room[size_class] ? with_room[size_class] : new_chunk(size_class);
    for (struct co__chunk *next; chunk; chunk = next) {
        next = chunk->next;
        char *low = take_slot(chunk, size_class);
        if (low) {
            *from = chunk;
            return low;
        }
        free_chunk_if_unused(chunk, size_class);
    }
    return NULL;
}

__attribute__((noinline)) static struct co__stack *get_clean(unsigned size_class)
{
    struct co__chunk *chunk = NULL;
    co__fibers_lock();
    char *low = take_any_slot(size_class, &chunk);
    size_t colour = next_colour++ % COLOURS;
    co__fibers_unlock();
    if (!low)
        return NULL;

    /* Tops at the same offset in their pages would all compete for the same few cache sets. */
    struct co__stack *stack = (void *)(low + usable_size(size_class) - (colour + 1) * CACHE_LINE);
    *stack = (struct co__stack){.low = low, .chunk = chunk, .size_class = size_class};
    chunk->stacks[slot_of(stack)] = stack;
    return stack;
}

__attribute__((noinline)) static void give_back(struct co__stack stack)
{
    co__pages_discard(stack.low, usable_size(stack.size_class));
    size_t slot = slot_of(&stack);
    stack.chunk->stacks[slot] = NULL;
    co__fibers_lock();
    if (!stack.chunk->free)
        list_chunk(stack.chunk, stack.size_class);
    stack.chunk->free |= 1ULL << slot;
    free_chunk_if_unused(stack.chunk, stack.size_class);
    co__fibers_unlock();
}

struct co__stack *co__stack_get(struct co__stack_cache *cache, size_t size)
{
    unsigned size_class = class_of(size);
    if (size_class >= CO__STACK_CLASSES)
        return NULL;
    struct co__stack *stack = cache ? cache->first[size_class] : NULL;
    if (co__unlikely(!stack))
        return get_clean(size_class);
    cache->first[size_class] = stack->next;
    cache->count[size_class]--;
    return stack;
}

/* Leaves a batch of cached stacks only their top pages. That is a system call each, but a stack can
 * have grown only by a page fault, and a program in a steady state has none. */
__attribute__((noinline)) static void trim(struct co__stack *stack)
{
    uint64_t faults = co__page_faults();
    size_t size = class_size(stack->size_class);
    for (size_t done = 0; done < TRIM_BYTES; done += size, stack = stack->next) {
        if (!faults || stack->trimmed_at != faults)
            co__pages_discard(stack->low, size);
        stack->trimmed_at = faults;
    }
}

void co__stack_put(struct co__stack_cache *cache, struct co__stack *stack)
{
    unsigned size_class = stack->size_class;
    if (co__unlikely(!cache || cache->count[size_class] == CACHED_STACKS)) {
        give_back(*stack);
        return;
    }
    stack->next = cache->first[size_class];
    cache->first[size_class] = stack;
    uint64_t bytes = ++cache->count[size_class] * (uint64_t)class_size(size_class);
    if (co__unlikely(bytes > WARM_BYTES) && bytes % TRIM_BYTES == 0)
        trim(stack);
}

void co__stack_cache_flush(struct co__stack_cache *cache)
{
    for (unsigned size_class = 0; size_class < CO__STACK_CLASSES; size_class++)
        while (cache->first[size_class])
            give_back(*co__stack_get(cache, class_size(size_class)));
}
