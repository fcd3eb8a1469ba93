/* arena.c: bump allocation from chunks. */
#include "translate/arena.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 256 * 1024, ALIGNMENT = sizeof(void *) };

struct Chunk {
    struct Chunk *older;
};

Arena lasting_arena, tree_arena, code_arena;

void *checked_realloc(void *block, size_t size)
{
    block = realloc(block, size);
    if (!block) {
        fputs("cawait: error: out of memory\n", stderr);
        exit(1);
    }
    return block;
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->chunk || size > (size_t)(arena->end - arena->next)) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        struct Chunk *chunk = checked_realloc(NULL, sizeof *chunk + room);
        chunk->older = arena->chunk;
        *arena = (Arena){chunk, (char *)(chunk + 1), (char *)(chunk + 1) + room};
    }
    void *block = arena->next;
    arena->next += size;
    return memset(block, 0, size);
}

void arena_rewind(Arena *arena, Arena mark)
{
    while (arena->chunk != mark.chunk) {
        struct Chunk *older = arena->chunk->older;
        free(arena->chunk);
        arena->chunk = older;
    }
    *arena = mark;
}

void *vector_grow(void *items, size_t *capacity, size_t item_size)
{
    size_t count = *capacity;
    *capacity = count ? 2 * count : 4;
    void *grown = arena_alloc(&lasting_arena, *capacity * item_size);
    return count ? memcpy(grown, items, count * item_size) : grown;
}

char *arena_format(Arena *arena, const char *format, va_list arguments)
{
    char small[128];
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(small, sizeof small, format, arguments) + 1;
    char *text = arena_alloc(arena, size);
    if (size <= sizeof small)
        memcpy(text, small, size);
    else
        vsnprintf(text, size, format, again);
    va_end(again);
    return text;
}

char *textf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_format(&lasting_arena, format, arguments);
    va_end(arguments);
    return text;
}

_Bool is_one_of(const char *word, const char *words)
{
    size_t size = strlen(word);
    for (const char *at = words; size && (at = strstr(at, word)); at += size)
        if ((at == words || at[-1] == ' ') && (at[size] == ' ' || at[size] == '\0'))
            return 1;
    return 0;
}
