/* build.h: one compiler command as we were given it, and the commands that we make from it. */
#ifndef CO_DRIVER_BUILD_H
#define CO_DRIVER_BUILD_H

#include "process.h"
#include "settings.h"

struct build {
    struct words compiler;
    struct arguments arguments;
    struct settings settings;
    const char *input; /* a copy of standard input, if that is a source */
};

/* The compiler with those of the arguments that have one of `roles`. */
struct command command_for(const struct build *build, unsigned roles);

/* The same, for a command whose messages we may print later. */
struct command held_command_for(const struct build *build, unsigned roles);

/* Adds an argument after the user's. */
void add_option(struct build *build, enum role role, const char *word, const char *value);

/* The first input in C. */
struct argument *source_of(const struct build *build);

/* A copy whose arguments can be changed freely, holding those with one of `roles`. */
struct build copy_build(const struct build *build, unsigned roles);

/* Copies a source that can be read only once, such as standard input, to `input`. */
void spool_sources(struct build *build);

/* Adds __CAWAIT__, our headers, and the flags that fibers need. */
void add_compile_options(struct build *build);

/* Adds the -MF and -MQ that the compiler would infer, for a step that has another output. */
void name_dependencies(struct build *build);

#endif
