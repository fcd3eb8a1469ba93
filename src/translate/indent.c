/* indent.c: lays out generated C for `cawait emit`: a statement to a line, indented by its braces.
 */
#include "translate/code.h"
#include <string.h>

enum { MAX_INDENT = 40, MAX_LOOKAHEAD = 512 };

typedef struct Level {
    unsigned parentheses;
    bool is_inline;
} Level;

typedef struct Indenter {
    VECTOR(char) text;
    VECTOR(Level) levels;
    unsigned depth;
    bool at_line_start;
    size_t tokens_on_line;
    bool in_case;
} Indenter;

static void add(Indenter *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        PUSH(out->text, bytes[i]);
}

static void end_line(Indenter *out)
{
    if (!out->at_line_start)
        add(out, "\n", 1);
    out->at_line_start = true;
    out->tokens_on_line = 0;
    out->in_case = false;
}

static void add_token(Indenter *out, const Token *token, bool after_space)
{
    for (unsigned i = 0; out->at_line_start && i < out->depth && i < MAX_INDENT; i++)
        add(out, "    ", 4);
    if (!out->at_line_start && after_space && token->kind != ';')
        add(out, " ", 1);
    add(out, token->text, token->size);
    out->at_line_start = false;
    out->tokens_on_line++;
}

static bool is_word(const Token *token, const char *word)
{
    return token->size == strlen(word) && !memcmp(token->text, word, token->size);
}

/* Braces round an initializer or an enum's constants, which hold no statement, stay on one line. */
static bool opens_list(const char *at)
{
    uint32_t line = 0;
    Token token = {0};
    for (int seen = 0, depth = 1; seen < MAX_LOOKAHEAD && depth && token.kind != ';'; seen++) {
        at = skip_blanks(at + strspn(at, " \n"), &line);
        if (!*at || *at == '#')
            return false;
        at = scan_token(at, &token);
        depth += (token.kind == '{') - (token.kind == '}');
    }
    return token.kind != ';';
}

static void open_brace(Indenter *out, const Token *token, bool after_space, const char *rest)
{
    bool is_inline = opens_list(rest);
    add_token(out, token, after_space || (!is_inline && out->text.count && TOP(out->text) != '('));
    PUSH(out->levels, {0, is_inline});
    if (!is_inline) {
        out->depth++;
        end_line(out);
    }
}

static void close_brace(Indenter *out, const Token *token, bool after_space, const char *rest)
{
    bool is_inline = out->levels.count == 1 || out->levels.items[--out->levels.count].is_inline;
    if (!is_inline) {
        out->depth--;
        end_line(out);
    }
    add_token(out, token, after_space);
    rest += strspn(rest, " ");
    bool continues = is_inline || strchr(";,)", *rest) || !strncmp(rest, "else", 4) ||
                     !strncmp(rest, "co__awaiters", 12);
    if (continues)
        return;
    end_line(out);
    if (!out->depth)
        add(out, "\n", 1);
}

static const char *add_next(Indenter *out, const char *at, bool after_space)
{
    Token token;
    const char *rest = scan_token(at, &token);
    Level *level = &TOP(out->levels);
    if (token.kind == '{') {
        open_brace(out, &token, after_space, rest);
    } else if (token.kind == '}') {
        close_brace(out, &token, after_space, rest);
    } else {
        out->in_case |= is_word(&token, "default");
        bool ends_label = token.kind == ':' && !level->is_inline && *rest != ';' &&
                          out->tokens_on_line == 1 && !out->in_case;
        bool follows_operator = !out->at_line_start && TOP(out->text) == '=' && token.kind != '=';
        add_token(out, &token, after_space || follows_operator || is_word(&token, "else"));
        level->parentheses += (token.kind == '(') - (token.kind == ')');
        if ((token.kind == ';' && !level->parentheses) || ends_label)
            end_line(out);
    }
    return rest;
}

const char *indent(const char *text)
{
    Indenter out = {.at_line_start = true};
    PUSH(out.levels, {0});
    add(&out, "\n", 1);
    for (const char *at = text; *at;) {
        size_t blanks = strspn(at, " \n");
        at += blanks;
        if (*at == '#' || !strncmp(at, "/*", 2)) {
            size_t size = *at == '#' ? strcspn(at, "\n") : (size_t)(strstr(at, "*/") + 2 - at);
            end_line(&out);
            add(&out, at, size);
            add(&out, "\n", 1);
            at += size;
        } else if (*at) {
            at = add_next(&out, at, blanks);
        }
    }
    end_line(&out);
    add(&out, "", 1);
    return out.text.items;
}
