/* lines.h: reads C that carries line markers, as tokens and as logical lines. */
#ifndef CO_DRIVER_LINES_H
#define CO_DRIVER_LINES_H

#include "text.h"

struct token {
    const char *begin, *end; /* equal at the end of the text */
};

/* Skips blanks, comments and spliced line ends. Gives a word, a literal, a newline or any other
 * single character, which is all that cutting and comparing need. The text must end with a 0. */
struct token next_token(const char *at, const char *end);
int compare_tokens(struct token a, struct token b); /* by spelling, for sorting */
bool token_is(struct token token, const char *spelling);
bool is_word(struct token token);

struct place {
    const char *file; /* quoted as in a marker; equal names are equal pointers */
    unsigned visit;   /* how often the file has been entered so far */
    unsigned line;
    bool system;
};

enum line_kind { BLANK, CODE, DIRECTIVE, MARKER };

/* Comments, splices and raw strings can make one span several lines of the file. */
struct line {
    const char *begin, *end; /* with its newline */
    struct place place;
    unsigned height;
    enum line_kind kind;
};

struct lines {
    struct line *items;
    size_t count;
};

struct lines split_lines(const struct text *text);

/* Of a directive: its name for 0, and the tokens after that for 1, 2... */
struct token directive_token(const struct line *line, int index);

void append_marker(struct text *text, struct place place);

#endif
