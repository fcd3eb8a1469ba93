/* generator.c: the cost of one item. */
#include "bench.h"
#include <cawait/core.h>

static co_generator(long) count_to(long n)
{
    for (long i = 0; i < n; i++)
        co_yield i;
}

static co_generator(long) nested(int depth, long n)
{
    co_yield_from depth ? nested(depth - 1, n) : count_to(n);
}

static co_stream(long) stream_to(long n)
{
    for (long i = 0; i < n; i++)
        co_yield i;
}

static long sum_indirect(long n)
{
    co_generator(long) (*volatile make)(long) = count_to; /* as if in another file */
    long sum = 0;
    co_foreach (long item, make(n))
        sum += item;
    return sum;
}

/* These two hide each item, or the compiler would sum the series without a loop. */
static long sum_visible(long n)
{
    long sum = 0;
    co_foreach (long item, count_to(n))
        sum += opaque(item);
    return sum;
}

static long sum_handwritten(long n)
{
    long sum = 0;
    for (long item = 0; item < n; item++)
        sum += opaque(item);
    return sum;
}

static long sum_nested(long n)
{
    long sum = 0;
    co_foreach (long item, nested(100, n))
        sum += item;
    return sum;
}

static co_task(long) read_stream(long n)
{
    long sum = 0;
    co_foreach (long item, stream_to(n))
        sum += item;
    co_return sum;
}

static long sum_stream(long n)
{
    co_task(long) reader = read_stream(n);
    co_resume(reader);
    long sum = co_result(reader);
    co_destroy(reader);
    return sum;
}

int main(int argc, char **argv)
{
    long (*volatile sum)(long) = wants(argc, argv, "generator")     ? sum_indirect
                                 : wants(argc, argv, "visible")     ? sum_visible
                                 : wants(argc, argv, "handwritten") ? sum_handwritten
                                 : wants(argc, argv, "nested")      ? sum_nested
                                 : wants(argc, argv, "stream")      ? sum_stream
                                                                    : NULL;
    if (!sum)
        return usage("generator visible handwritten nested stream");
    long start = now_ns();
    CHECK(sum(opaque(GENERATOR_ITEMS)) == sum_below(GENERATOR_ITEMS));
    report_ns(argv[1], start, GENERATOR_ITEMS);
    return 0;
}
