/* code.c: builds lowered code from formats. */
#include "translate/lowering.h"
#include <string.h>

static void add(Piece piece)
{
    Code *code = lowering.out;
    Piece *added = NEW_IN_CODE(Piece);
    *added = piece;
    *(code->last ? &code->last->next : &code->first) = added;
    code->last = added;
}

const char *decimal(unsigned number)
{
    enum { SIZE = sizeof "4294967295" };
    char *first = (char *)arena_alloc(&code_arena, SIZE) + SIZE - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return first;
}

static void put_text(const char *text, size_t size, bool quiet, bool *joins)
{
    if (size)
        add((Piece){P_TEXT, quiet, *joins, (uint32_t)size, lowering.at, {.text = text}, NULL});
    *joins |= size > 0;
}

/* Inlining costs a compiler far more than a call, and does nothing for code that is not optimised.
 */
static const char *helper_name(const char *name)
{
    return textf(is_large(lowering.frame) || !lowering.options->optimize ? "co__%s_outlined"
                                                                         : "co__%s",
                 name);
}

static void put_formatted(bool quiet, const char *format, va_list arguments)
{
    bool joins = false;
    for (const char *at = format; *at; at += 2) {
        size_t size = strcspn(at, "%");
        put_text(at, size, quiet, &joins);
        if (!*(at += size))
            break;
        const char *text = "";
        Code *code = NULL;
        Token *position = lowering.at;
        switch (at[1]) {
        case 's': text = va_arg(arguments, const char *); break;
        case 'u': text = decimal(va_arg(arguments, unsigned)); break;
        case 'h': text = helper_name(va_arg(arguments, const char *)); break;
        case 'v': text = lvalue_of(va_arg(arguments, Local *)); break;
        case 'T': text = slot_type_name_of(va_arg(arguments, Local *)); break;
        case 'n': put_node(va_arg(arguments, Node *)); break;
        default: code = va_arg(arguments, Code *); break;
        }
        lowering.at = position;
        joins &= at[1] != 'n' && at[1] != 'c';
        put_text(text, strlen(text), quiet, &joins);
        if (code)
            add((Piece){.kind = P_NESTED, .code = code});
    }
}

Code *divert(Code *code)
{
    Code *previous = lowering.out;
    lowering.out = code;
    return previous;
}

#define FORMAT_INTO(code, quiet)                                                                   \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    Code *previous = divert(code);                                                                 \
    put_formatted(quiet, format, arguments);                                                       \
    Code *filled __attribute__((unused)) = divert(previous);                                       \
    va_end(arguments)

void put(const char *format, ...) { FORMAT_INTO(lowering.out, true); }
void say(const char *format, ...) { FORMAT_INTO(lowering.out, false); }
void put_into(Code *code, const char *format, ...) { FORMAT_INTO(code, true); }

Code *code_of(const char *format, ...)
{
    FORMAT_INTO(new_code(), true);
    return filled;
}

Code *said(const char *format, ...)
{
    FORMAT_INTO(new_code(), false);
    return filled;
}

Code *put_gap(void)
{
    Code *gap = new_code();
    put("%c", gap);
    return gap;
}

void put_choice(const bool *condition, Code *yes, Code *no)
{
    Choice *choice = NEW_IN_CODE(Choice);
    *choice = (Choice){condition, yes, no};
    add((Piece){.kind = P_CHOICE, .choice = choice});
}

void put_directive(const char *text)
{
    add((Piece){
        P_DIRECTIVE, true, false, (uint32_t)strlen(text), lowering.at, {.text = text}, NULL});
}

static void put_ignored(const char *compiler, const char *options)
{
    for (const char *at = options; at && *at; at += *at == ' ') {
        int size = (int)strcspn(at, " ");
        put_directive(textf("#pragma %s diagnostic ignored \"%.*s\"", compiler, size, at));
        at += size;
    }
}

void put_ignored_warnings(const char *for_all, const char *for_clang)
{
    put_directive("#pragma GCC diagnostic push");
    /* Outside a system header, each compiler complains of the other's pragmas and options. */
    if (lowering.options->readable)
        put_ignored("GCC", "-Wpragmas -Wunknown-pragmas -Wunknown-warning-option");
    put_ignored("GCC", for_all);
    put_ignored("clang", for_clang);
}

void put_directives(Token *first, Token *last)
{
    for (Directive *end, *each = directives_in(first, last, &end); each < end; each++) {
        if (each->emitted)
            continue;
        each->emitted = true;
        Token *position = NEW(Token);
        *position = *each->before;
        position->line = each->line;
        add((Piece){P_DIRECTIVE,
                    false,
                    false,
                    (uint32_t)strlen(each->text),
                    position,
                    {.text = each->text},
                    NULL});
    }
}

void put_token(Token *token)
{
    if (token->after_directive && lowering.mode != FILE_SCOPE)
        put_directives(token, token);
    add((Piece){.kind = P_TOKEN, .quiet = lowering.mode == FILE_SCOPE, .token = token});
}

/* Only the base name, so that objects do not depend on where they were built. */
const char *quoted_file_name(const Token *token, const char *suffix)
{
    const char *path = file_of(token)->path, *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char *escaped = NEW_ARRAY(char, 4 * strlen(name) + 1), *out = escaped;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (*at < ' ' || *at > '~' || strchr("\"\\?", *at))
            out = stpcpy(out, textf("\\%03o", *at));
        else
            *out++ = (char)*at;
    }
    return textf("\"%s%s\"", escaped, suffix);
}
