/* source.c: recovers columns and comments by reading the user's files again.
 *
 * A preprocessor keeps lines but not columns. The tokens of a line are matched with the source's
 * from both ends; what is left in the middle is macro calls, where only the arguments match.
 * Nothing but diagnostics depends on the result. */
#include "translate/source.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_LINE_TOKENS = 512, MAX_COLUMN = 60000, MAX_COMMENT_LINES = 20 };

static char *read_regular_file(const char *path)
{
    struct stat status;
    FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!stream)
        return NULL;
    char *text = NEW_ARRAY(char, (size_t)status.st_size + 1);
    text[fread(text, 1, (size_t)status.st_size, stream)] = '\0';
    fclose(stream);
    return text;
}

static const char *line_of(SourceFile *file, uint32_t number)
{
    if (!file->was_read) {
        file->was_read = true;
        char *at = read_regular_file(file->path);
        if (at && !strncmp(at, "\xEF\xBB\xBF", 3))
            at += 3;
        while (at && *at) {
            PUSH(file->lines, at);
            char *end = at + strcspn(at, "\r\n");
            at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
            *end = '\0';
        }
    }
    return number >= 1 && number <= file->lines.count ? file->lines.items[number - 1] : NULL;
}

const char *source_line(const Token *token) { return line_of(file_of(token), token->line); }

typedef struct Line {
    const char *text;
    Token tokens[MAX_LINE_TOKENS];
    size_t count;
} Line;

static bool split_line(Line *line)
{
    uint32_t newlines = 0;
    const char *at = line->text, *comment_end = strstr(at, "*/"), *comment = strstr(at, "/*");
    if (comment_end && (!comment || comment_end < comment))
        at = comment_end + 2;
    for (line->count = 0; *(at = skip_blanks(at, &newlines)); line->count++) {
        if (line->count == MAX_LINE_TOKENS || at - line->text > MAX_COLUMN)
            return false;
        line->tokens[line->count].located = false;
        at = scan_token(at, &line->tokens[line->count]);
    }
    return line->count > 0;
}

static bool matches(const Token *token, const Token *written)
{
    size_t prefix = is_our_keyword(token) ? 2 : 0;
    return token->size - prefix == written->size &&
           !memcmp(token->text + prefix, written->text, written->size);
}

static void place(Token *token, const Line *line, size_t index, bool from_macro)
{
    token->column = (uint16_t)(line->tokens[index].text - line->text + 1);
    token->from_macro = from_macro;
}

static bool is_distinctive(const Token *token)
{
    return (token->kind >= T_IDENTIFIER && token->kind <= T_CHARACTER) || is_our_keyword(token);
}

/* Where `token` stands in [low, high), looking first from `from`; `high` if nowhere. */
static size_t find_written(const Token *token, const Line *line, size_t low, size_t high,
                           size_t from)
{
    for (size_t i = 0; is_distinctive(token) && i < high - low; i++) {
        size_t index = low + (from - low + i) % (high - low);
        if (matches(token, &line->tokens[index]))
            return index;
    }
    return high;
}

/* A name in the source that no token matches is a macro's. Each token that a macro made is put at
 * the last such name before the next argument. */
static void place_at_macros(Token *first, Token *last, const Line *line, size_t low, size_t high)
{
    size_t macro = high;
    for (Token *token = last; token >= first; token--) {
        if (!token->from_macro) {
            macro = token->column - 1U;
            place(token, line, macro, false);
            continue;
        }
        while (macro > low && (macro == high || line->tokens[macro].located ||
                               line->tokens[macro].kind != T_IDENTIFIER))
            macro--;
        place(token, line, macro < line->count ? macro : 0, true);
    }
}

/* An argument is found by its first name or literal, but an operator may come before that. */
static void match_prefix(Token *token, const Line *line, size_t index)
{
    if (token->from_macro && strchr("&*-~!", token->kind) && matches(token, &line->tokens[index])) {
        token->from_macro = false;
        token->column = (uint16_t)(index + 1);
    }
}

/* Until place_at_macros, a token's column is the index of its match, plus one. */
static void match_macro_calls(Token *first, Token *last, Line *line, size_t low, size_t high)
{
    size_t next = low;
    bool in_argument = false;
    for (Token *token = first; token <= last; token++) {
        bool continues = in_argument && next < high && matches(token, &line->tokens[next]);
        size_t index = continues ? next : find_written(token, line, low, high, next);
        in_argument = index < high;
        token->from_macro = !in_argument;
        if (in_argument && !continues && token > first && index > low)
            match_prefix(token - 1, line, index - 1);
        if (in_argument) {
            line->tokens[index].located = true;
            token->column = (uint16_t)(next = index + 1);
        }
    }
    place_at_macros(first, last, line, low, high);
}

static void match_line(Token *first, Token *last, Line *line)
{
    size_t low = 0, high = line->count;
    while (first <= last && low < high && matches(first, &line->tokens[low]))
        place(first++, line, low++, false);
    while (first <= last && low < high && matches(last, &line->tokens[high - 1]))
        place(last--, line, --high, false);
    match_macro_calls(first, last, line, low, high);
}

static bool is_on_line_of(const Token *token, const Token *other)
{
    return token->kind != T_END && token->line == other->line && token->file == other->file;
}

void locate_token(Token *token)
{
    if (token->located || token->kind == T_END)
        return;
    Token *first = token, *last = token;
    while (is_on_line_of(first - 1, token))
        first--;
    while (is_on_line_of(last + 1, token))
        last++;
    for (Token *each = first; each <= last; each++)
        each->located = true;
    static Line line;
    line.text = source_line(token);
    if (line.text && split_line(&line))
        match_line(first, last, &line);
}

bool follows_fall_through_comment(const Token *token)
{
    for (uint32_t back = 0; back < MAX_COMMENT_LINES && token->line - back >= token[-1].line;
         back++) {
        const char *text = line_of(file_of(token), token->line - back);
        const char *fall = text ? strcasestr(text, "fall") : NULL;
        if (fall && strcasestr(fall, "thr"))
            return true;
    }
    return false;
}
