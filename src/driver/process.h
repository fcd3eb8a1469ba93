/* process.h: child processes and temporary files. Neither outlives the command, whether it ends by
 * returning, by fail() or by a signal. */
#ifndef CO_DRIVER_PROCESS_H
#define CO_DRIVER_PROCESS_H

#include "text.h"

#include <sys/types.h>

struct command {
    struct words program; /* the compiler, after any wrapper such as ccache */
    struct words arguments;
    const char *input; /* a file to give it as standard input, or null for ours */
};

/* A command whose output is held back until we know whether it is wanted. */
struct child {
    pid_t id; /* 0 when not running */
    int out_file, messages_file;
    int status; /* as a shell gives it */
    struct text out, messages;
};

struct child start(struct command command);
/* Waits, and fills in the status and the output. True on success; false if never started. */
bool finish(struct child *child);
/* Prints what a finished child printed, and returns its status. */
int replay(const struct child *child);
void forget(struct child *child);

/* Runs a command on our own streams, and returns its status. */
int run(struct command command);

/* A path ending in `name`, in a new directory of its own. */
const char *temporary_path(const char *name);

/* A compiler may write `path` before we know that its input was right. Unless settle_output then
 * says to keep the file, it is removed if it has changed. `path` may be null. */
void guard_output(const char *path);
void settle_output(bool keep);

#endif
