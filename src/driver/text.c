/* text.c: strings, lists of strings and whole files. */
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Arena strings; /* outlasts every translation */

void fail(const char *message, ...)
{
    va_list arguments;
    va_start(arguments, message);
    fputs("cawait: error: ", stderr);
    vfprintf(stderr, message, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *grow(void *items, size_t count, size_t item_size)
{
    bool full = (count & (count - 1)) == 0;
    return full ? checked_realloc(items, (2 * count + 2) * item_size) : items;
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *result = arena_format(&strings, pattern, arguments);
    va_end(arguments);
    return result;
}

bool equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && equal(text + size - suffix_size, suffix);
}

bool listed(const char *word, const char *list)
{
    while (*list) {
        size_t size = strcspn(list, " ");
        bool open = list[size - 1] == '*';
        if (strncmp(word, list, size - open) == 0 && (open || !word[size]))
            return true;
        list += size + (list[size] == ' ');
    }
    return false;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *directory_of(const char *path)
{
    int size = (int)(base_name(path) - path);
    return size ? format("%.*s", size > 1 ? size - 1 : size, path) : ".";
}

const char *extension_of(const char *path)
{
    const char *dot = strrchr(base_name(path), '.');
    return dot ? dot : path + strlen(path);
}

const char *with_extension(const char *path, const char *extension)
{
    return format("%.*s%s", (int)(extension_of(path) - path), path, extension);
}

void add_word(struct words *words, const char *word)
{
    words->items = grow(words->items, words->count, sizeof *words->items);
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void add_words(struct words *words, struct words more)
{
    for (size_t i = 0; i < more.count; i++)
        add_word(words, more.items[i]);
}

void add_each(struct words *words, const char *list)
{
    char *rest = format("%s", list);
    for (char *word; (word = strsep(&rest, " "));)
        if (*word)
            add_word(words, word);
}

static void reserve(struct text *text, size_t more)
{
    if (text->data && text->size + more < text->capacity)
        return;
    text->capacity = 2 * (text->size + more) + 1;
    text->data = checked_realloc(text->data, text->capacity);
}

void append(struct text *text, const char *bytes, size_t size)
{
    reserve(text, size);
    if (size)
        memcpy(text->data + text->size, bytes, size);
    text->size += size;
    text->data[text->size] = 0;
}

void append_range(struct text *text, const char *begin, const char *end)
{
    append(text, begin, (size_t)(end - begin));
}

void append_format(struct text *text, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    Arena mark = strings;
    char *piece = arena_format(&strings, pattern, arguments);
    va_end(arguments);
    append(text, piece, strlen(piece));
    arena_rewind(&strings, mark);
}

bool contains(const struct text *text, const char *needle)
{
    return text->size && memmem(text->data, text->size, needle, strlen(needle));
}

void release(struct text *text)
{
    free(text->data);
    *text = (struct text){0};
}

bool read_descriptor(int descriptor, struct text *text)
{
    ssize_t got;
    do {
        reserve(text, 1 << 16);
        got = read(descriptor, text->data + text->size, text->capacity - text->size - 1);
        text->size += got > 0 ? (size_t)got : 0;
    } while (got > 0);
    text->data[text->size] = 0;
    return got == 0;
}

bool read_file(const char *path, struct text *text)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool whole = read_descriptor(descriptor, text);
    close(descriptor);
    return whole;
}

void write_file(const char *path, const struct text *text)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(text->data, 1, text->size, file) != text->size || fclose(file) != 0)
        fail("cannot write '%s': %s", path, strerror(errno));
}

void print(const struct text *text)
{
    if (text->size && (fwrite(text->data, 1, text->size, stdout) != text->size || fflush(stdout)))
        fail("cannot write the output: %s", strerror(errno));
}
