/* cawait/debug.h: seeing what a program's jobs are doing. docs/debugging.md has examples. */
#ifndef CAWAIT_DEBUG_H
#define CAWAIT_DEBUG_H

#include "frame.h"

CO_BEGIN_DECLS

/* Writes to `fd` the jobs of every loop and pool, with the file and line of each await and what it
 * waits on, and then the fibers that are not jobs. A pool's job is listed once it has started.
 *
 * Returns: 0, write's error, or -ENOSYS or -EPERM where process_vm_readv is not to be had.
 * Threads: any, and a signal handler. It takes no lock and stops nothing, so what other threads
 *          change meanwhile may be left out or out of date. */
CO_API int co_dump(int fd);

/* Records each run and each wait of every job in a new file, in the Chrome trace format, until
 * co_trace_stop or the program's exit. CAWAIT_TRACE=path in the environment does so from the start.
 * A thread that is running jobs begins when it next looks for more. A forked child does not trace.
 *
 * Returns: 0, -EBUSY if a trace is on or another process has that file, or open's error.
 * Threads: any. */
CO_API int co_trace_start(const char *path);

/* Completes and closes the file. Does nothing if no trace is on.
 * Returns: 0, or the first error in writing it. */
CO_API int co_trace_stop(void);

CO_END_DECLS

#endif
