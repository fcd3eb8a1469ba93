/* translate.h: the translator as the driver sees it. Preprocessed C goes in; out come replacements
 * for those top-level declarations that use a keyword. */
#ifndef CO_TRANSLATE_TRANSLATE_H
#define CO_TRANSLATE_TRANSLATE_H

#include <stdbool.h>
#include <stddef.h>

enum translate_warning {
    TRANSLATE_WARN_LOCK = 1,     /* -Wco-lock-across-await */
    TRANSLATE_WARN_BLOCKING = 2, /* -Wco-blocking-call */
    TRANSLATE_WARN_DANGLING = 4, /* -Wco-dangling-local */
    TRANSLATE_WARN_ALL = 7
};

struct translate_options {
    bool optimize;      /* false keeps every variable in scope visible to a debugger */
    bool frameless;     /* directly awaited tasks and visible generators skip the allocator */
    bool gnu89_inline;  /* `extern inline` means what the gnu_inline attribute does */
    bool readable;      /* indent the output for people, with no line markers */
    bool explain;       /* fill in translation.frames */
    bool strict;        /* what cannot be parsed is an error even if it has no keyword */
    bool colour;        /* in diagnostics */
    unsigned warnings;  /* a set of translate_warning */
    unsigned errors;    /* those of them that fail the build */
    size_t frame_limit; /* a larger frame fails the compile step; 0 for no limit */
};

/* `text` replaces the input's bytes [begin, end), which are one whole function definition. Unless
 * `readable` is set, it carries its own line markers, starts and ends with a newline, and leaves
 * the position at the line of `end`. It is fully expanded C: it must not meet a macro again. */
struct translate_edit {
    size_t begin, end;
    const char *text;
    size_t size;
};

struct translate_slot {
    const char *name, *reason;
    const char *size; /* a C constant expression, valid at the end of the translated file */
    unsigned line;
};

struct translate_point {
    const char *what;  /* such as "co_await" */
    const char *saves; /* the names of the variables saved there */
    unsigned line;
};

struct translate_frame {
    const char *name, *file;
    const char *size; /* as in translate_slot */
    const char *note; /* how it is entered, and why */
    unsigned line;
    const struct translate_slot *slots;
    size_t slot_count;
    const struct translate_point *points;
    size_t point_count;
};

struct translation {
    bool failed;                        /* errors have been printed on stderr */
    const struct translate_edit *edits; /* in order; none if the source can be compiled as it is */
    size_t edit_count;
    const struct translate_frame *frames;
    size_t frame_count;
    bool may_be_misindented; /* false if gcc's -Wmisleading-indentation would find nothing */
};

/* Translates what `CC -E -D__CAWAIT__` printed. text[size] must be 0. The result lasts until
 * translate_release or the next call. */
struct translation translate(const char *text, size_t size,
                             const struct translate_options *options);

void translate_release(void);

#endif
