/* report.c: prints a message with the user's line, a caret and a way out. */
#include "translate/report.h"
#include "translate/source.h"
#include <stdio.h>
#include <string.h>

enum { MAX_ERRORS = 20, MAX_SHOWN_LINE = 400 };

#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define MAGENTA "\033[1;35m"
#define CYAN "\033[1;36m"
#define PLAIN "\033[0m"

static const struct translate_options *options;
static unsigned error_count;
static const Token *last_error;
static bool last_was_shown;

void report_begin(const struct translate_options *new_options)
{
    options = new_options;
    error_count = 0;
    last_error = NULL;
}

unsigned report_error_count(void) { return error_count; }

static const char *colour(const char *escape) { return options->colour ? escape : ""; }

static void print_heading(Token *token, const char *escape, const char *level, const char *message)
{
    locate_token(token);
    fprintf(stderr, "%s%s:%u:%u: %s%s:%s %s\n", colour(BOLD), file_of(token)->path, token->line,
            token->column ? token->column : 1, colour(escape), level, colour(PLAIN), message);
}

static void print_caret(const Token *token)
{
    const char *line = source_line(token);
    if (!line || strlen(line) > MAX_SHOWN_LINE)
        return;
    fprintf(stderr, "%5u | %s\n      | ", token->line, line);
    for (unsigned i = 0; i + 1 < token->column; i++)
        if ((line[i] & 0xC0) != 0x80)
            fputc(line[i] == '\t' ? '\t' : ' ', stderr);
    fprintf(stderr, "%s^", colour(GREEN));
    for (size_t i = 1; token->column && !token->from_macro && i < strlen(token_text(token)); i++)
        fputc('~', stderr);
    fprintf(stderr, "%s\n", colour(PLAIN));
}

static void print(Token *token, bool is_error, char *message, const char *option)
{
    /* A macro may repeat its argument, and with it the mistake. */
    locate_token(token);
    bool repeated = last_error && last_error->file == token->file &&
                    last_error->line == token->line && last_error->column == token->column;
    last_error = token;
    error_count += is_error;
    last_was_shown = error_count <= MAX_ERRORS && !(repeated && error_count > is_error);
    if (!last_was_shown)
        return;
    char *way_out = strchr(message, '\n');
    if (way_out)
        *way_out++ = '\0';
    print_heading(token, is_error ? RED : MAGENTA, is_error ? "error" : "warning",
                  textf("%s%s", message, option));
    print_caret(token);
    if (way_out)
        print_heading(token, CYAN, "note", way_out);
}

void error_at(Token *token, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(token, true, arena_format(&lasting_arena, format, arguments), "");
    va_end(arguments);
}

void warning_at(enum translate_warning warning, Token *token, const char *format, ...)
{
    if (!(options->warnings & warning))
        return;
    bool is_error = options->errors & warning;
    const char *name = warning == TRANSLATE_WARN_LOCK       ? "co-lock-across-await"
                       : warning == TRANSLATE_WARN_BLOCKING ? "co-blocking-call"
                                                            : "co-dangling-local";
    va_list arguments;
    va_start(arguments, format);
    print(token, is_error, arena_format(&lasting_arena, format, arguments),
          textf(" [-W%s%s]", is_error ? "error=" : "", name));
    va_end(arguments);
}

void note_at(Token *token, const char *message)
{
    if (last_was_shown) {
        print_heading(token, CYAN, "note", message);
        print_caret(token);
    }
}
