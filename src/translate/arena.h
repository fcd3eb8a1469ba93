/* arena.h: memory that lasts for one translation, and the vectors and strings made from it. */
#ifndef CO_TRANSLATE_ARENA_H
#define CO_TRANSLATE_ARENA_H

#include <stdarg.h>
#include <stddef.h>

typedef struct Arena {
    struct Chunk *chunk;
    char *next, *end;
} Arena;

/* The syntax tree and lowered code have their own arenas, so that a body with nothing to translate,
 * and code that has been emitted, can be dropped. */
extern Arena lasting_arena, tree_arena, code_arena;

/* Zeroed. Exits with a message when out of memory. */
void *arena_alloc(Arena *arena, size_t size);
/* Frees all that was allocated since `mark` was copied from `*arena`; a zero mark frees it all. */
void arena_rewind(Arena *arena, Arena mark);
void *checked_realloc(void *block, size_t size);

#define NEW(T) ((T *)arena_alloc(&lasting_arena, sizeof(T)))
#define NEW_ARRAY(T, count) ((T *)arena_alloc(&lasting_arena, sizeof(T) * (count)))
#define NEW_IN_TREE(T) ((T *)arena_alloc(&tree_arena, sizeof(T)))
#define NEW_IN_CODE(T) ((T *)arena_alloc(&code_arena, sizeof(T)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

char *textf(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *arena_format(Arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Is `word` one of the space-separated `words`? */
_Bool is_one_of(const char *word, const char *words);

#define VECTOR(T)                                                                                  \
    struct {                                                                                       \
        T *items;                                                                                  \
        size_t count, capacity;                                                                    \
    }

void *vector_grow(void *items, size_t *capacity, size_t item_size);

#define PUSH(vector, ...)                                                                          \
    do {                                                                                           \
        __typeof__(*(vector).items) pushed = __VA_ARGS__;                                          \
        if ((vector).count == (vector).capacity)                                                   \
            (vector).items = vector_grow((vector).items, &(vector).capacity, sizeof pushed);       \
        (vector).items[(vector).count++] = pushed;                                                 \
    } while (0)

#define TOP(vector) ((vector).items[(vector).count - 1])

#endif
