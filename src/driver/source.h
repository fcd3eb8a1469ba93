/* source.h: takes a build's one source through the preprocessor and the translator. */
#ifndef CO_DRIVER_SOURCE_H
#define CO_DRIVER_SOURCE_H

#include "build.h"

/* Appends the source's own bytes. A source that cannot be read is left for the compiler to report.
 */
void read_source(const struct build *build, const struct argument *source, struct text *text);

/* A command that makes no object, with the arguments in `roles`, which hold the input. */
struct command reading(const struct build *build, unsigned roles);
/* The same with -E. */
struct command preprocessing(const struct build *build, unsigned roles);

/* Starts expanding the source. `more` is DEPEND to write the dependency file too, or 0. */
struct child start_expansion(const struct build *build, unsigned more);

/* For the commands that only show a translation: takes the build's one source as far as that, or
 * exits. Leaves the expanded text in `expanded`. */
struct translation translate_only(struct build *build, struct text *expanded);

/* Adds the options for compiling text that has been through the preprocessor once. */
void add_second_pass_options(const struct build *build, struct words *arguments);

/* Writes `text` to a temporary file that takes the source's place in the build returned. */
struct build with_text(const struct build *build, const struct text *text, const char *language);

#endif
