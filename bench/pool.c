/* pool.c: fork-join on a pool, with no serial cut-off. */
#include "peers/bench.h"
#include <cawait.h>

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

int main(int argc, char **argv)
{
    if (wants(argc, argv, "forkjoin"))
        fork_join(argv[1], 2, fib);
    else if (wants(argc, argv, "forkjoin_single"))
        fork_join(argv[1], 1, fib);
    else if (wants(argc, argv, "forkjoin_scope"))
        fork_join(argv[1], 2, scoped_fib);
    else
        return usage("forkjoin forkjoin_single forkjoin_scope");
    return 0;
}
