/* emit.c: turns lowered code into text.
 *
 * Each of the user's tokens goes back to its own line and column, so errors and breakpoints land
 * there. Our own text is marked as a system header's, where compilers do not warn. So is what the
 * user's macros made, since compilers would have held many warnings back for that. */
#include "translate/code.h"
#include "translate/source.h"
#include <stdlib.h>
#include <string.h>

enum { MAX_NEWLINES = 8, MAX_PADDED_COLUMN = 200, MAX_CONSTANT_TOKENS = 12 };

#define FALL_THROUGH "/* fall through */"

typedef struct Emitter {
    VECTOR(char) text;
    bool readable;
    uint32_t file, line, column;
    bool is_system, is_placed;
    const Token *previous; /* if the last thing written was the user's */
} Emitter;

static void write_bytes(Emitter *out, const char *bytes, size_t size)
{
    if (out->text.count + size >= out->text.capacity) {
        out->text.capacity = 2 * (out->text.count + size) + 4096;
        out->text.items = checked_realloc(out->text.items, out->text.capacity);
    }
    memcpy(out->text.items + out->text.count, bytes, size);
    out->text.count += size;
    out->column += (uint32_t)size;
}

static void write_newline(Emitter *out)
{
    write_bytes(out, "\n", 1);
    out->line++;
    out->column = 1;
}

static void write_marker(Emitter *out, const Token *place, bool is_system)
{
    const char *digits = decimal(place->line);
    if (out->column != 1)
        write_newline(out);
    write_bytes(out, "# ", 2);
    write_bytes(out, digits, strlen(digits));
    write_bytes(out, " ", 1);
    write_bytes(out, file_of(place)->quoted, strlen(file_of(place)->quoted));
    write_bytes(out, " 3", is_system ? 2 : 0);
    write_newline(out);
    out->file = place->file;
    out->line = place->line;
    out->is_system = is_system;
    out->is_placed = true;
}

/* `column` is 0 if any will do. */
static void move_to(Emitter *out, const Token *place, uint32_t column, bool is_system)
{
    if (out->readable)
        return;
    if (!out->is_placed || out->file != place->file || out->is_system != is_system ||
        place->line < out->line || place->line > out->line + MAX_NEWLINES ||
        (place->line == out->line && column && column < out->column))
        write_marker(out, place, is_system);
    while (out->line < place->line)
        write_newline(out);
    while (out->column < column)
        write_bytes(out, " ", 1);
}

/* A backslash starts a universal character name. */
static bool is_in_word(char c) { return is_word_byte(c) || c == '\\'; }

static bool would_paste(char last, char next)
{
    if (is_in_word(last))
        return is_in_word(next) || next == '"' || next == '\'';
    return !strchr(" \n(){}[];,", last) && !is_in_word(next) && !strchr(" (){}[];,", next);
}

static void write_apart(Emitter *out, const char *text, size_t size, bool wants_space)
{
    char last = out->column == 1 ? '\n' : TOP(out->text);
    if (would_paste(last, *text) || (wants_space && !strchr(" \n(", last)))
        write_bytes(out, " ", 1);
    write_bytes(out, text, size);
}

/* Is this part of a macro that is just a constant? Mistakes with those are the user's to hear of.
 */
static bool is_in_constant(const Token *token)
{
    const Token *first = token, *last = token;
    while (first[-1].from_macro && token - first <= MAX_CONSTANT_TOKENS)
        first--;
    while (last[1].from_macro && last - first <= MAX_CONSTANT_TOKENS)
        last++;
    bool has_constant = false;
    for (const Token *each = first; each <= last; each++) {
        if (each->kind == T_EQUALITY || each->kind == T_ORDER || strchr("<>=;{}", each->kind))
            return false;
        has_constant |= each->kind >= T_NUMBER && each->kind <= T_CHARACTER;
    }
    return has_constant && last - first < MAX_CONSTANT_TOKENS;
}

static bool is_quiet(const Token *token)
{
    if (!token->from_macro)
        return token->in_system_header;
    return !is_in_constant(token) || (token[-1].in_system_header && !token[-1].from_macro);
}

static void write_token(Emitter *out, Token *token, bool quiet)
{
    locate_token(token);
    bool follows = out->previous == token - 1;
    bool is_exact = !quiet && token->column <= MAX_PADDED_COLUMN && !(token->from_macro && follows);
    move_to(out, token, is_exact ? token->column : 0, quiet || is_quiet(token));
    /* gcc reads such a comment only if nothing comes between it and the label. */
    if ((token->kind == T_CASE || token->kind == T_DEFAULT) && follows_fall_through_comment(token))
        write_apart(out, FALL_THROUGH, strlen(FALL_THROUGH), true);
    if (follows && !token->after_space && token[-1].text + token[-1].size == token->text)
        write_bytes(out, token->text, token->size);
    else
        write_apart(out, token->text, token->size, token->after_space);
    for (uint32_t i = 0; token->kind == T_STRING && i < token->size; i++)
        out->line += token->text[i] == '\n';
    out->previous = token;
}

static void write_text(Emitter *out, const Piece *piece)
{
    uint32_t column = 0;
    bool is_system = piece->quiet || piece->token->in_system_header;
    if (!is_system) {
        locate_token(piece->token);
        bool starts_line = out->is_system || out->line != piece->token->line;
        if ((starts_line || piece->token->column > out->column) &&
            piece->token->column <= MAX_PADDED_COLUMN)
            column = piece->token->column;
    }
    move_to(out, piece->token, column, is_system);
    if (piece->joins)
        write_bytes(out, piece->text, piece->size);
    else
        write_apart(out, piece->text, piece->size, false);
    out->previous = NULL;
}

static void write_directive(Emitter *out, const Piece *piece)
{
    if (out->column != 1)
        write_newline(out);
    if (!piece->quiet || !out->is_system)
        move_to(out, piece->token, 0, piece->quiet || piece->token->in_system_header);
    write_bytes(out, piece->text, piece->size);
    write_newline(out);
    out->previous = NULL;
}

static void write_code(Emitter *out, const Code *code)
{
    for (const Piece *piece = code ? code->first : NULL; piece; piece = piece->next) {
        switch (piece->kind) {
        case P_TOKEN: write_token(out, piece->token, piece->quiet); break;
        case P_TEXT: write_text(out, piece); break;
        case P_DIRECTIVE: write_directive(out, piece); break;
        case P_NESTED: write_code(out, piece->code); break;
        default:
            write_code(out, *piece->choice->condition ? piece->choice->yes : piece->choice->no);
        }
    }
}

const char *emit_code(const Code *code, const Token *last, bool readable)
{
    Emitter out = {.readable = readable};
    write_newline(&out);
    write_code(&out, code);
    if (!readable)
        write_marker(&out, last, last->in_system_header);
    out.text.items[out.text.count] = '\0';
    size_t size = out.text.count + 1;
    const char *text =
        readable ? indent(out.text.items) : memcpy(NEW_ARRAY(char, size), out.text.items, size);
    free(out.text.items);
    return text;
}
