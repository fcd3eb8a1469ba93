/* response.c: reads and writes response files by gcc's rules, which clang shares. White space
 * parts words, either kind of quote groups, and a backslash protects any one character. */
#include "response.h"

#include <ctype.h>

enum { MOST_NESTED = 64 };

static const char *read_word(const char **cursor)
{
    struct text word = {0};
    append(&word, "", 0);
    const char *at = *cursor;
    for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++) {
        if (*at == '\\' && at[1])
            append(&word, ++at, 1);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            append(&word, at, 1);
    }
    *cursor = at;
    return word.data;
}

static void expand(struct words *expanded, const char *word, int depth)
{
    struct text file = {0};
    if (word[0] != '@' || !read_file(word + 1, &file)) {
        add_word(expanded, word);
        return;
    }
    if (depth == MOST_NESTED)
        fail("response file '%s' includes itself", word + 1);
    for (const char *at = file.data; *at;) {
        if (isspace((unsigned char)*at))
            at++;
        else
            expand(expanded, read_word(&at), depth + 1);
    }
    release(&file);
}

struct words expand_response_files(struct words words)
{
    struct words expanded = {0};
    for (size_t i = 0; i < words.count; i++)
        expand(&expanded, words.items[i], 0);
    return expanded;
}

void write_response_file(const char *path, struct words words)
{
    struct text file = {0};
    for (size_t i = 0; i < words.count; i++) {
        append(&file, "\"", 1);
        for (const char *at = words.items[i]; *at; at++) {
            if (*at == '"' || *at == '\\')
                append(&file, "\\", 1);
            append(&file, at, 1);
        }
        append(&file, "\"\n", 2);
    }
    write_file(path, &file);
    release(&file);
}
