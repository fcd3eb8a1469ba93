/* translated.h: compiles a source that the translator has changed. */
#ifndef CO_DRIVER_TRANSLATED_H
#define CO_DRIVER_TRANSLATED_H

#include "build.h"

/* Starts making the view of the source that has its includes read in, but its macros unexpanded. */
struct child start_unexpanded(const struct build *build);

/* Runs the build on the translation, and returns the finished compiler. */
struct child compile_translated(const struct build *build, struct child *unexpanded,
                                const struct text *expanded, const struct translation *translation);

#endif
