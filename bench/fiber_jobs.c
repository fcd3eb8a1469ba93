/* Fibers on the scheduler. The twin of peers/boost_fiber.cpp. */
#include "bench.h"
#include <cawait.h>

enum { SPAWNS = 1000000, IDLE_FIBERS = 1000000 };

static long count;

static void *add(void *amount)
{
    count += (long)amount;
    return NULL;
}

static void *spawn_batches(void *size)
{
    static co_job(void *) jobs[BATCH];
    long batch = (long)size;
    for (long done = 0; done < SPAWNS; done += batch) {
        for (long i = 0; i < batch; i++)
            jobs[i] = co_spawn_fiber(add, (void *)(i + 1), STACK_BYTES);
        for (long i = 0; i < batch; i++)
            co_wait(jobs[i]);
    }
    return NULL;
}

static void bench_spawn(const char *name, long batch)
{
    long start = now_ns();
    co_run(co_spawn_fiber(spawn_batches, (void *)batch, 0));
    CHECK(count == SPAWNS / batch * sum_below(batch + 1));
    report_ns(name, start, SPAWNS);
}

static void *yield_often(void *unused)
{
    for (int i = 0; i < YIELDS; i++, count++)
        co_fiber_yield(NULL);
    return unused;
}

static void *pause_often(void *unused)
{
    for (int i = 0; i < YIELDS; i++, count++)
        co_wait(co_pause());
    return unused;
}

static void bench_turns(const char *name, void *(*take_turns)(void *))
{
    static co_job(void *) jobs[YIELDERS];
    long start = now_ns();
    for (int i = 0; i < YIELDERS; i++)
        jobs[i] = co_spawn_fiber(take_turns, NULL, STACK_BYTES);
    for (int i = 0; i < YIELDERS; i++)
        co_wait(jobs[i]);
    CHECK(count == (long)YIELDERS * YIELDS);
    report_ns(name, start, count);
}

static void *sleep_long(void *unused)
{
    count++;
    co_wait(co_seconds(3600));
    return unused;
}

/* A kernel without cheap guards stops short of a million, and then this fails. */
static void bench_idle(const char *name)
{
    long before = resident_bytes();
    for (long i = 0; i < IDLE_FIBERS; i++) {
        co_job(void *) job = co_spawn_fiber(sleep_long, NULL, STACK_BYTES);
        CHECK(job);
        co_detach(job);
    }
    while (count < IDLE_FIBERS)
        co_wait(co_pause());
    report(name, resident_bytes() - before, count, "bytes");
    _exit(0);
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "fiber_create"))
        bench_spawn(argv[1], 1);
    else if (wants(argc, argv, "spawn"))
        bench_spawn(argv[1], BATCH);
    else if (wants(argc, argv, "yield"))
        bench_turns(argv[1], yield_often);
    else if (wants(argc, argv, "pause"))
        bench_turns(argv[1], pause_often);
    else if (wants(argc, argv, "idle"))
        bench_idle(argv[1]);
    else
        return usage("fiber_create spawn yield pause idle");
}
