/* cawait/loop.h: running this thread's loop inside another, such as a GUI's.
 *
 * Start work with co_spawn or co_start. Then, each time round the host's loop: ask for the timeout,
 * sleep until that passes or the descriptor is readable, and call co_loop_step. */
#ifndef CAWAIT_LOOP_H
#define CAWAIT_LOOP_H

#include "executor.h"

CO_BEGIN_DECLS

/* This thread's loop, for other threads to give to co_spawn_on. It works until the thread exits. */
CO_API co_loop *co_loop_current(void);

/* A descriptor to watch for reading, level-triggered. It stays the same, and the loop owns it.
 * Returns: the descriptor, or a negative errno value such as -EMFILE. */
CO_API int co_loop_fd(void);

/* How long the host may sleep: 0 if there is work now, -1 for no limit. Ask just before each sleep,
 * since the host's own callbacks may have spawned or woken a job. The second rounds up, for poll.
 */
CO_API int64_t co_loop_timeout_ns(void);
CO_API int co_loop_timeout_ms(void);

/* Takes in I/O, timers and wake-ups, and runs ready jobs for a short while. It never sleeps.
 * Aborts inside a job.
 * Returns: whether any job, timer or I/O remains. */
CO_API bool co_loop_step(void);

CO_END_DECLS

#endif
