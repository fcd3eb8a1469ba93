// oneTBB's parallel_for, with its default partitioner.
#include "bench.h"
#include "parallel_for.h"
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

static unsigned items[FOR_ITEMS];

static void bench_parallel_for()
{
    using range = tbb::blocked_range<size_t>;
    long start = now_ns();
    for (int round = 0; round < FOR_ROUNDS; round++)
        tbb::parallel_for(range(0, FOR_ITEMS), [](const range &piece) {
            for (size_t i = piece.begin(); i < piece.end(); i++)
                items[i] = scrambled(static_cast<unsigned>(i));
        });
    CHECK(items[FOR_ITEMS - 1] == scrambled(FOR_ITEMS - 1));
    report_ns("parallel_for", start, long{FOR_ROUNDS} * FOR_ITEMS);
}

int main(int argc, char **argv)
{
    if (!wants(argc, argv, "parallel_for"))
        return usage("parallel_for");
    tbb::task_arena(2).execute([] { bench_parallel_for(); });
}
