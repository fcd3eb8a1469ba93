/* splice.h: puts the translator's edits into a file whose macros have not been expanded. */
#ifndef CO_DRIVER_SPLICE_H
#define CO_DRIVER_SPLICE_H

#include "text.h"
#include "translate/translate.h"

/* The expanded text with the edits made: the translation itself, right by construction. */
struct text apply_edits(const struct text *expanded, const struct translation *translation);

/* One file, seen in several ways. */
struct views {
    const struct text *expanded;   /* what the translator read */
    const struct text *unexpanded; /* with line markers */
    const struct text *macros;     /* has a #define for every macro; may be `unexpanded` */
    bool is_for_compiler;          /* the edits carry line markers */
};

/* Makes the same edits in the unexpanded view. False if an edit has no place there. The result is
 * a guess, until same_program has compared its expansion with the result of apply_edits. */
bool splice_edits(struct views views, const struct translation *translation, struct text *spliced);

/* Do two expanded texts hold the same tokens and pragmas, leaving aside those that splice adds? */
bool same_program(const struct text *a, const struct text *b);

#endif
