/* verbatim.h: finds the lines of a translated function that can have their macros back. */
#ifndef CO_DRIVER_VERBATIM_H
#define CO_DRIVER_VERBATIM_H

#include "lines.h"

/* The bytes from `begin` to `end` of the edited text are just what `line` expands to. */
struct verbatim {
    const char *begin, *end;
    const struct line *line;
    struct place last; /* where the last line of those bytes claims to be */
};

struct verbatims {
    struct verbatim *items; /* in the order of the edited text; the caller frees them */
    size_t count;
};

/* The other two are the same stretch before it was edited. `edited` starts with a marker. */
struct verbatims find_verbatim_lines(const struct text *edited, struct lines unexpanded,
                                     struct lines expanded);

#endif
