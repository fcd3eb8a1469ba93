/* cawait/fiber_job.h: fibers that the scheduler runs, side by side with tasks. */
#ifndef CAWAIT_FIBER_JOB_H
#define CAWAIT_FIBER_JOB_H

#include "fiber.h"
#include "job.h"

CO_BEGIN_DECLS

/* Queues a fiber that calls fn(arg) on the current executor, as co_spawn does a task. In it, and in
 * any fiber that it resumes, co_wait suspends only this job. It keeps its own errno and
 * floating-point control, and stays on the thread that first runs it, even on a pool.
 *
 * Returns: the job, whose value is fn's; or null where co_fiber_new would give null.
 * Cancel:  as for a task: its waits give -ECANCELED, and it runs to its end. */
CO_API co_job(void *) co_spawn_fiber(void *(*fn)(void *), void *arg, size_t stack_size);

/* The same as a lazy task, for whatever takes one, such as co_spawn_on, co_spawn_in, co_timeout or
 * co_run. `options` may be null. Without a stack, the task has already thrown -ENOMEM. */
CO_API co_task(void *) co_fiber_task(void *(*fn)(void *), void *arg,
                                     const co_fiber_options *options);

CO_END_DECLS

#endif
