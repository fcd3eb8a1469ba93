/* arguments.h: a compiler's command line, sorted by which step needs each argument. */
#ifndef CO_DRIVER_ARGUMENTS_H
#define CO_DRIVER_ARGUMENTS_H

#include "text.h"

enum role {
    COMMON = 1 << 0,     /* every step: -O2, -std=, -W..., and whatever we do not know */
    MACRO = 1 << 1,      /* -D, -U */
    PREPROCESS = 1 << 2, /* -I, -include */
    DEPEND = 1 << 3,     /* -MD, -MF */
    RESHAPE = 1 << 4,    /* -P, -C: would spoil preprocessed text for the translator */
    GENERATE = 1 << 5,   /* -Wa, -save-temps */
    LINK = 1 << 6,       /* -l, -Wl, */
    STOP = 1 << 7,       /* -c, -S, -fsyntax-only */
    OUTPUT = 1 << 8,     /* -o */
    SOURCE = 1 << 9,     /* an input in C */
    INPUT = 1 << 10,     /* any other input */
    EVERY_ROLE = (1 << 11) - 1
};

struct argument {
    enum role role;
    const char *word;
    const char *value;    /* the next word, if that belongs to this one */
    const char *language; /* of an input: what -x said, or null */
};

struct arguments {
    struct argument *items;
    size_t count;
};

struct arguments classify(struct words words);

/* Adds the arguments that have one of `roles`, in order, with -x around inputs that need it. */
void add_arguments(struct words *words, struct arguments arguments, unsigned roles);
void push_argument(struct arguments *arguments, struct argument argument);

size_t count_roles(struct arguments arguments, unsigned roles);
/* The last option that is listed() in `list`, or null. */
const struct argument *find_option(struct arguments arguments, const char *list);
const char *output_of(struct arguments arguments);

/* What -x or the file's name says: "c", "c-header", "cpp-output", or something else. */
const char *language_of(const struct argument *input);

#endif
