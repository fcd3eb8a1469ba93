/* cawait/process.h: signals and child processes. What cawait/io.h says of waits holds here. */
#ifndef CAWAIT_PROCESS_H
#define CAWAIT_PROCESS_H

#include "io.h"

CO_BEGIN_DECLS

CO_API extern const struct co__op_type co__signal_type, co__process_type;

/* Starts catching the signals listed, as in co_signals_open(&io, SIGINT, SIGTERM), on whichever
 * thread they land. Each co_io that asks for a signal gets it. When the last is closed, and in the
 * child of a fork, the signal's earlier disposition comes back.
 *
 * Returns: 0, or -EINVAL for a signal that cannot be caught or that reports a fault. */
#define co_signals_open(...) co__signals_open(__VA_ARGS__, 0)
CO_API int co__signals_open(co_io **signals, ...);

/* Gives the number of the next signal. Those that come between waits are kept.
 *
 * Cancel: safe. -ECANCELED means that none was taken. */
CO__INLINE co_io_wait co_signal_next(co_io *signals)
{
    return co__io_wait(&co__signal_type, signals, NULL, 0, NULL, 0);
}

enum { CO_PIPE_STDIN = 1, CO_PIPE_STDOUT = 2, CO_PIPE_STDERR = 4 };

typedef struct co_command {
    const char *const *argv; /* ends with null; argv[0] is sought in PATH; no shell reads it */
    const char *const *env;  /* null: ours */
    const char *directory;   /* null: ours */
    int pipes;               /* CO_PIPE_ flags; the other streams are ours */
} co_command;

typedef struct co_process {
    /* Null unless piped. To end the child's input early, close `in` and set it to null. */
    co_io *in, *out, *err;
    int pid;
    co_io *exit; /* private */
} co_process;

/* Starts a child, with no signal blocked. Needs Linux 5.4.
 *
 * Returns: 0, or an error such as -ENOENT, which leaves `*process` zeroed. */
CO_API int co_process_start(co_process *process, const co_command *command);

/* Waits for the child to end. It may be asked again, and by several jobs.
 *
 * Returns: its exit code, or CO_PROCESS_KILLED plus the signal that ended it. -ECHILD if the
 *          program ignores SIGCHLD or has reaped the child itself.
 * Cancel:  safe. The child goes on. */
CO__INLINE co_io_wait co_process_wait(co_process *process)
{
    return co__io_wait(&co__process_type, process->exit, NULL, 0, NULL, 0);
}

enum { CO_PROCESS_KILLED = 256 };

/* Sends a signal to the child, never to a later process with its number. Returns 0 or an error. */
CO_API int co_process_signal(co_process *process, int number);

/* Closes the pipes, kills the child if it is still running, reaps it, and zeroes `*process`. It is
 * not a wait, so a defer can call it. A zeroed process does nothing. */
CO_API void co_process_close(co_process *process);

CO_END_DECLS

#endif
