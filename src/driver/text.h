/* text.h: strings, lists of strings and whole files, for a process that lives a fraction of a
 * second. Small results are never freed, and running out of memory ends the command. */
#ifndef CO_DRIVER_TEXT_H
#define CO_DRIVER_TEXT_H

#include "translate/arena.h"

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

/* Prints "cawait: error: ..." and exits with status 1. */
PRINTF_LIKE(1) __attribute__((noreturn)) void fail(const char *message, ...);

/* Makes room for one more item in an array of `count` that only this function has allocated. */
void *grow(void *items, size_t count, size_t item_size);

PRINTF_LIKE(1) char *format(const char *pattern, ...);
bool equal(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Is `word` in the space-separated `list`? An entry that ends in '*' matches any ending. */
bool listed(const char *word, const char *list);

const char *base_name(const char *path);
const char *directory_of(const char *path);
const char *extension_of(const char *path); /* with its dot, or "" */
const char *with_extension(const char *path, const char *extension);

/* Once anything has been added, items[count] is null. */
struct words {
    const char **items;
    size_t count;
};
void add_word(struct words *words, const char *word);
void add_words(struct words *words, struct words more);
void add_each(struct words *words, const char *list); /* space-separated */

/* Once anything has been appended, data[size] is 0. */
struct text {
    char *data;
    size_t size, capacity;
};
void append(struct text *text, const char *bytes, size_t size);
void append_range(struct text *text, const char *begin, const char *end);
PRINTF_LIKE(2) void append_format(struct text *text, const char *pattern, ...);
bool contains(const struct text *text, const char *needle);
void release(struct text *text);

/* These append what is left to read. False, with errno set, on failure. */
bool read_descriptor(int descriptor, struct text *text);
bool read_file(const char *path, struct text *text);
void write_file(const char *path, const struct text *text);
void print(const struct text *text);

#endif
