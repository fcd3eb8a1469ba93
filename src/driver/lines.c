/* lines.c: just enough of a C lexer to find where lines really end and which are directives. It
 * also reads text that the preprocessor skips, so it takes unmatched quotes in its stride. */
#include "lines.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_DELIMITER = 16 };

static bool is_word_character(char c)
{
    return (unsigned char)((c | 0x20) - 'a') < 26 || (unsigned char)(c - '0') < 10 || c == '_' ||
           c == '$' || (c & 0x80);
}

/* The length of the backslash and line end at `at`, or 0. */
static size_t splice_size(const char *at)
{
    if (*at != '\\')
        return 0;
    size_t size = 1 + strspn(at + 1, " \t\r");
    return at[size] == '\n' ? size + 1 : 0;
}

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end) {
        if (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\f' || *at == '\v') {
            at++;
        } else if (splice_size(at)) {
            at += splice_size(at);
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = memmem(at + 2, (size_t)(end - at - 2), "*/", 2);
            at = close ? close + 2 : end;
        } else if (at[0] == '/' && at[1] == '/') {
            while (at < end && *at != '\n')
                at += splice_size(at) ? splice_size(at) : 1;
        } else {
            break;
        }
    }
    return at;
}

static const char *skip_quoted(const char *at, const char *end)
{
    char quote = *at++;
    while (at < end && *at != quote && *at != '\n')
        at += splice_size(at) ? splice_size(at) : *at == '\\' && at + 1 < end ? 2 : 1;
    return at + (at < end && *at == quote);
}

/* GNU C has R"x(...)x". `quote` is returned if this is not one. */
static const char *skip_raw_string(const char *quote, const char *end)
{
    size_t size = strcspn(quote + 1, "( \"\n");
    if (size > LONGEST_DELIMITER || quote[1 + size] != '(')
        return quote;
    char close[LONGEST_DELIMITER + 2] = ")";
    memcpy(close + 1, quote + 1, size);
    close[size + 1] = '"';
    const char *found = memmem(quote, (size_t)(end - quote), close, size + 2);
    return found ? found + size + 2 : quote;
}

static const char *skip_word(const char *at, const char *end)
{
    bool number = isdigit((unsigned char)*at);
    const char *begin = at;
    while (is_word_character(*at) || (number && *at == '\'' && is_word_character(at[1])))
        at++;
    bool raw = *at == '"' && at[-1] == 'R' && at - begin <= 3 && strchr("RLUu", *begin);
    return raw ? skip_raw_string(at, end) : at;
}

struct token next_token(const char *at, const char *end)
{
    at = skip_blanks(at, end);
    if (at >= end)
        return (struct token){end, end};
    if (is_word_character(*at))
        return (struct token){at, skip_word(at, end)};
    if (*at == '"' || *at == '\'')
        return (struct token){at, skip_quoted(at, end)};
    return (struct token){at, at + (at[0] == '%' && at[1] == ':' ? 2 : 1)};
}

int compare_tokens(struct token a, struct token b)
{
    ptrdiff_t size = a.end - a.begin, other_size = b.end - b.begin;
    if (size != other_size)
        return size < other_size ? -1 : 1;
    return memcmp(a.begin, b.begin, (size_t)size);
}

bool token_is(struct token token, const char *spelling)
{
    return compare_tokens(token, (struct token){spelling, spelling + strlen(spelling)}) == 0;
}

bool is_word(struct token token)
{
    return token.begin < token.end && is_word_character(*token.begin);
}

struct token directive_token(const struct line *line, int index)
{
    struct token token = next_token(line->begin, line->end);
    while (index-- >= 0)
        token = next_token(token.end, line->end);
    return token;
}

struct file {
    struct token name;        /* ends with a 0 */
    unsigned reading, visits; /* the visits are those counted by that call of split_lines */
};

static int compare_files(const void *a, const void *b)
{
    return compare_tokens(((const struct file *)a)->name, ((const struct file *)b)->name);
}

static struct file *find_file(struct token name, unsigned reading)
{
    static void *files;
    struct file **found = tfind(&(struct file){.name = name}, &files, compare_files);
    if (!found) {
        struct file *fresh = grow(NULL, 0, sizeof *fresh);
        const char *copy = format("%.*s", (int)(name.end - name.begin), name.begin);
        *fresh = (struct file){.name = {copy, copy + strlen(copy)}};
        if (!(found = tsearch(fresh, &files, compare_files)))
            fail("out of memory");
    }
    if ((*found)->reading != reading)
        **found = (struct file){.name = (*found)->name, .reading = reading};
    return *found;
}

/* Reads `# 12 "file" flags` and `#line 12 "file"`. */
static bool read_marker(const struct line *line, struct place *place, unsigned reading)
{
    struct token token = directive_token(line, 0);
    if (token_is(token, "line"))
        token = next_token(token.end, line->end);
    if (!isdigit((unsigned char)*token.begin))
        return false;
    place->line = (unsigned)strtoul(token.begin, NULL, 10);
    token = next_token(token.end, line->end);
    if (*token.begin != '"')
        return true;
    struct file *file = find_file(token, reading);
    place->system = false;
    while (is_word(token = next_token(token.end, line->end))) {
        file->visits += token_is(token, "1");
        place->system |= token_is(token, "3");
    }
    place->file = file->name.begin;
    place->visit = file->visits;
    return true;
}

static struct line read_line(const char *begin, const char *end)
{
    struct token token = next_token(begin, end);
    struct line line = {.begin = begin, .kind = CODE};
    if (token.begin == end || *token.begin == '\n')
        line.kind = BLANK;
    else if (token_is(token, "#") || token_is(token, "%:"))
        line.kind = DIRECTIVE;
    /* Most lines hold nothing that could hide their end. */
    const char *special = token.begin + strcspn(token.begin, "\n/\"'\\");
    if (*special == '\n')
        token = (struct token){special, special + 1};
    while (token.begin < end && *token.begin != '\n')
        token = next_token(token.end, end);
    line.end = token.end;
    for (const char *at = begin; (at = memchr(at, '\n', (size_t)(line.end - at))); at++)
        line.height++;
    line.height += line.end[-1] != '\n';
    return line;
}

struct lines split_lines(const struct text *text)
{
    static unsigned reading;
    reading++;
    struct lines lines = {0};
    struct place place = {.file = "\"\"", .line = 1};
    for (const char *at = text->data, *end = at + text->size; at < end;) {
        struct line line = read_line(at, end);
        line.place = place;
        if (line.kind == DIRECTIVE && read_marker(&line, &place, reading))
            line.kind = MARKER;
        else
            place.line += line.height;
        lines.items = grow(lines.items, lines.count, sizeof line);
        lines.items[lines.count++] = line;
        at = line.end;
    }
    return lines;
}

void append_marker(struct text *text, struct place place)
{
    append_format(text, "# %u %s%s\n", place.line, place.file, place.system ? " 3" : "");
}
