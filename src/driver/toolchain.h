/* toolchain.h: where we are installed, and which compiler we were given. */
#ifndef CO_DRIVER_TOOLCHAIN_H
#define CO_DRIVER_TOOLCHAIN_H

#include "arguments.h"

/* Holds the runtime's libraries. */
const char *library_directory(void);
/* Holds what only the command uses: a way to our headers, and libraries for other targets. */
const char *private_directory(void);

/* Takes the compiler, and any wrapper before it, off the front of `words`. */
struct words take_compiler(struct words *words);

/* Were we run, through some wrapper, by a cawait that has already done the work? */
bool is_reentered(void);

bool is_clang(struct words compiler);
bool has_dumpdir(struct words compiler); /* the option that places side files */
bool is_cxx(struct words compiler);

/* Null if the command builds for the system that our own library was built for. Otherwise the
 * target's name, such as "aarch64-linux-gnu". */
const char *foreign_target(struct words compiler, struct arguments arguments);

#endif
