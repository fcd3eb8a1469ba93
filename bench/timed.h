/* timed.h: runs and reports a workload, which is a task that gives its number of operations. */
#ifndef BENCH_TIMED_H
#define BENCH_TIMED_H

#include "peers/bench.h"
#include <cawait.h>

static inline int time_on(int threads, const char *name, co_task(long) workload)
{
    co_pool *pool = threads > 1 ? co_pool_new(threads) : NULL;
    long start = now_ns();
    long count = pool ? co_run(co_spawn_on(pool, workload)) : co_run(workload);
    report_ns(name, start, count);
    return 0;
}

#endif
