/* pool.c: fork-join on a pool with no serial cut-off, and going there and back. */
#include "peers/bench.h"
#include "peers/parallel_for.h"
#include <cawait.h>

enum { ROUND_TRIPS = 100000 };

static co_task(long) fib(int n)
{
    if (n < 2)
        co_return n;
    co_job(long) left = co_spawn(fib(n - 1));
    long right = co_await fib(n - 2);
    co_return right + co_await left;
}

static co_task(void) fib_in_scopes(int n, long *sum)
{
    if (n < 2) {
        *sum = n;
        co_return;
    }
    long left = 0, right = 0;
    co_scope (s) {
        co_spawn_in(s, fib_in_scopes(n - 1, &left));
        co_await fib_in_scopes(n - 2, &right);
    }
    *sum = left + right;
}

static co_task(long) scoped_fib(int n)
{
    long sum = 0;
    co_await fib_in_scopes(n, &sum);
    co_return sum;
}

static void fork_join(const char *name, int threads, co_task(long) (*work)(int))
{
    co_pool *pool = co_pool_new(threads);
    CHECK(pool);
    long start = now_ns();
    CHECK(co_wait(co_spawn_on(pool, work((int)opaque(FORK_N)))) == fib_value(FORK_N));
    report_ns(name, start, fib_calls(FORK_N));
    co_pool_free(pool);
}

static co_task(long) identity(long value) { co_return value; }

static co_task(void) round_trips(co_pool *pool)
{
    long sum = 0, start = now_ns();
    for (long i = 0; i < ROUND_TRIPS; i++)
        sum += co_await co_via(pool, identity(i));
    CHECK(sum == sum_below(ROUND_TRIPS));
    report_ns("via", start, ROUND_TRIPS);
}

static co_task(long) yielder(void)
{
    long count = 0;
    for (; count < YIELDS; count++)
        co_await co_pause();
    co_return count;
}

static co_task(long) timeouts(void)
{
    long in_time = 0;
    for (long i = 0; i < TIMEOUTS / YIELDERS; i++)
        in_time += co_await co_timeout(co_seconds(10), co_pause()) == 0;
    co_return in_time;
}

static co_task(void) many(const char *name, co_task(long) (*work)(void), long expected)
{
    static co_job(long) jobs[YIELDERS];
    long count = 0, start = now_ns();
    for (int i = 0; i < YIELDERS; i++)
        jobs[i] = co_spawn(work());
    for (int i = 0; i < YIELDERS; i++)
        count += co_await jobs[i];
    CHECK(count == expected);
    report_ns(name, start, count);
}

static void on_pool(co_task(void) task)
{
    co_pool *pool = co_pool_new(2);
    CHECK(pool);
    co_wait(co_via(pool, task));
    co_pool_free(pool);
}

static void via(void)
{
    co_pool *pool = co_pool_new(1);
    CHECK(pool);
    co_run(round_trips(pool));
    co_pool_free(pool);
}

static void scramble(void *items, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        ((unsigned *)items)[i] = scrambled((unsigned)i);
}

static co_task(void) parallel_for(void)
{
    static unsigned items[FOR_ITEMS];
    long start = now_ns();
    for (int round = 0; round < FOR_ROUNDS; round++)
        CHECK(co_await co_parallel_for(0, FOR_ITEMS, 0, scramble, items) == 0);
    CHECK(items[FOR_ITEMS - 1] == scrambled(FOR_ITEMS - 1));
    report_ns("parallel_for", start, (long)FOR_ROUNDS * FOR_ITEMS);
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "forkjoin"))
        fork_join(argv[1], 2, fib);
    else if (wants(argc, argv, "forkjoin_single"))
        fork_join(argv[1], 1, fib);
    else if (wants(argc, argv, "forkjoin_scope"))
        fork_join(argv[1], 2, scoped_fib);
    else if (wants(argc, argv, "via"))
        via();
    else if (wants(argc, argv, "pool_yield"))
        on_pool(many(argv[1], yielder, (long)YIELDERS * YIELDS));
    else if (wants(argc, argv, "pool_timeout"))
        on_pool(many(argv[1], timeouts, TIMEOUTS));
    else if (wants(argc, argv, "parallel_for"))
        on_pool(parallel_for());
    else
        return usage(
            "forkjoin forkjoin_single forkjoin_scope via pool_yield pool_timeout parallel_for");
    return 0;
}
