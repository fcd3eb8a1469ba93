/* trace.h: the executors' side of co_trace_start. They ask once for each batch of jobs, not for
 * each job. */
#ifndef CO_LOOP_TRACE_H
#define CO_LOOP_TRACE_H

#include <cawait/frame.h>

extern bool co__trace_is_on;

static inline bool co__is_tracing(void)
{
    return co__unlikely(__atomic_load_n(&co__trace_is_on, __ATOMIC_RELAXED));
}

/* co__dispatch, recorded if the trace is still on. */
void co__dispatch_traced(co_handle frame);

#endif
