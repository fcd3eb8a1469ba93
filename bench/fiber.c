/* Raw fibers. The twin of peers/boost_context.cpp. */
#include "switches.h"
#include <cawait/fiber.h>

enum { ITEMS = 20000000, CREATIONS = 5000000 };

static void *count_up(void *unused)
{
    for (long i = 0; i < ITEMS; i++)
        co_fiber_yield((void *)i);
    return unused;
}

static void bench_switch(const char *name)
{
    co_fiber *source = co_fiber_new(count_up, NULL, STACK_BYTES);
    long sum = 0, start = now_ns();
    while (!co_done(source))
        sum += (long)co_fiber_resume(source, NULL);
    CHECK(sum == sum_below(ITEMS));
    report_ns(name, start, 2L * ITEMS);
    co_destroy(source);
}

static co_fiber *producer, *consumer;

static void *produce(void *unused)
{
    for (long i = 0; i < ITEMS; i++)
        co_fiber_switch(consumer, (void *)i);
    return unused;
}

static void *consume(void *unused)
{
    (void)unused;
    long sum = 0;
    for (long i = 0; i < ITEMS; i++)
        sum += (long)co_fiber_switch(producer, NULL);
    return (void *)sum;
}

static void bench_symmetric(const char *name)
{
    producer = co_fiber_new(produce, NULL, STACK_BYTES);
    consumer = co_fiber_new(consume, NULL, STACK_BYTES);
    long start = now_ns();
    CHECK((long)co_fiber_resume(consumer, NULL) == sum_below(ITEMS));
    report_ns(name, start, 2L * ITEMS);
}

DEFINE_DESCENT(yield_from_depth, co_fiber_yield(arg))
DEFINE_DESCENT(resume_from_depth, co_fiber_resume(arg, NULL))

static void *dive(void *sum)
{
    for (long i = 0; i < DEEP_ROUNDS; i++)
        *(long *)sum += yield_from_depth(inner_depth(i), NULL) - inner_depth(i) + 1;
    return NULL;
}

static void bench_deep(const char *name)
{
    long sum = 0;
    co_fiber *fiber = co_fiber_new(dive, &sum, STACK_BYTES);
    long start = now_ns();
    for (long i = 0; !co_done(fiber); i++)
        resume_from_depth(outer_depth(i), fiber);
    CHECK(sum == DEEP_ROUNDS);
    report_ns(name, start, 2L * DEEP_ROUNDS);
}

static void *count_turns(void *count)
{
    for (;; ++*(long *)count)
        co_fiber_yield(NULL);
    return NULL;
}

static void bench_ring(const char *name)
{
    static co_fiber *ring[RING_FIBERS];
    long count = 0;
    for (long i = 0; i < RING_FIBERS; i++)
        co_fiber_resume(ring[i] = co_fiber_new(count_turns, &count, STACK_BYTES), NULL);
    long start = now_ns();
    for (long lap = 0; lap < RING_LAPS; lap++)
        for (long i = 0; i < RING_FIBERS; i++)
            co_fiber_resume(ring[i], NULL);
    CHECK(count == (long)RING_LAPS * RING_FIBERS);
    report_ns(name, start, 2 * count);
}

static void *identity(void *arg) { return arg; }

static void bench_create(const char *name)
{
    long sum = 0, start = now_ns();
    for (long i = 0; i < CREATIONS; i++) {
        co_fiber *fiber = co_fiber_new(identity, (void *)i, STACK_BYTES);
        sum += (long)co_fiber_resume(fiber, NULL);
        co_destroy(fiber);
    }
    CHECK(sum == sum_below(CREATIONS));
    report_ns(name, start, CREATIONS);
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "switch"))
        bench_switch(argv[1]);
    else if (wants(argc, argv, "switch_symmetric"))
        bench_symmetric(argv[1]);
    else if (wants(argc, argv, "switch_deep"))
        bench_deep(argv[1]);
    else if (wants(argc, argv, "switch_ring"))
        bench_ring(argv[1]);
    else if (wants(argc, argv, "fiber_create"))
        bench_create(argv[1]);
    else
        return usage("switch switch_symmetric switch_deep switch_ring fiber_create");
}
