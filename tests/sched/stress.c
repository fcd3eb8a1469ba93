/* stress.c: random trees of jobs that fork, move, time out and cancel, on 2 to 16 threads.
 *
 * The tree depends on the seed, and its timing on the machine. CAWAIT_STRESS multiplies the rounds.
 */
#include "common.h"

static co_pool *pool;
static co_loops *loops;
static co_loop *main_loop;
static atomic_long begun, ended;

static unsigned mix(unsigned seed, unsigned salt)
{
    seed = (seed ^ salt * 0x9E3779B9U) * 0x85EBCA6BU;
    return seed ^ seed >> 15;
}

static co_executor *somewhere(unsigned seed)
{
    if (seed % 4 == 0)
        return co_executor_of(main_loop);
    return seed % 4 == 1 ? co_executor_of(co_loops_at(loops, seed / 4 % 2)) : co_executor_of(pool);
}

static co_task(int) rest(unsigned seed)
{
    if (seed % 4 == 0)
        co_return 0;
    if (seed % 4 == 1)
        co_return co_await co_pause();
    if (seed % 4 == 2)
        co_return co_await co_us(seed / 4 % 100);
    co_return co_await co_timeout(co_us(seed / 4 % 100), co_forever());
}

/* `own` is not atomic, so a sanitizer checks that each hand-over orders memory. */
static co_task(int) grow(unsigned seed, int depth, int *own)
{
    atomic_fetch_add_explicit(&begun, 1, memory_order_relaxed);
    co_defer atomic_fetch_add_explicit(&ended, 1, memory_order_relaxed);
    ++*own;
    if (depth == 0)
        co_return co_await rest(seed);
    int a = 0, b = 0;
    unsigned choice = mix(seed, 3);
    co_task(int) left = grow(mix(seed, 1), depth - 1, &a);
    co_task(int) right = grow(mix(seed, 2), depth - 1, &b);
    switch (seed % 8) {
    case 0:
    case 1: {
        co_job(int) job = seed % 8 ? co_spawn(left) : co_spawn_on(somewhere(choice), left);
        co_await right;
        if (choice / 8 % 2)
            co_cancel(job);
        co_await job;
        break;
    }
    case 2:
        co_scope (s) {
            co_spawn_in(s, left);
            if (choice / 8 % 3 == 0)
                co_await co_move_to(somewhere(choice));
            co_await right;
            if (choice / 32 % 2)
                co_scope_cancel(s);
        }
        break;
    case 3: co_await co_first(left, co_via(somewhere(choice), right)); break;
    case 4: co_await co_timeout(co_us(choice % 300), co_all(left, right)); break;
    case 5: co_await co_all(co_shield(left), co_spawn(right)); break;
    case 6: CO_CHECK_EQ(co_await thrown_by(co_all(left, fail(9), right)), 9); break;
    default:
        co_await co_move_to(somewhere(choice));
        CO_CHECK_EQ(co_local_set(&begun, &a), 0);
        co_await co_all(left, right);
        CO_CHECK_EQ(co_local_get(&begun), &a);
        co_await co_timeout(co_us(20), co_move_to(somewhere(choice / 4)));
    }
    CO_CHECK(a == 1 && b == 1);
    co_return 0;
}

static co_task(void) grow_trees(unsigned first_seed, long count)
{
    int roots[4] = {0};
    for (unsigned seed = first_seed; count-- > 0; seed += 4) {
        co_scope (s) {
            for (unsigned i = 0; i < 4; i++)
                co_spawn_in(s, co_via(somewhere(i), grow(mix(seed + i, 0), 6, &roots[i])));
        }
    }
}

static long effort(void)
{
    const char *setting = getenv("CAWAIT_STRESS");
    return setting ? strtol(setting, NULL, 10) : 1;
}

CO_PLAIN_TEST(every_job_of_a_random_tree_runs_once_and_ends_before_its_parent)
{
    long rounds = 15 * effort(), expected = 0;
    main_loop = co_loop_current();
    for (int threads = 2; threads <= 16; threads *= 2) {
        pool = co_pool_new(threads);
        loops = co_loops_new(2);
        co_run(grow_trees((unsigned)threads << 20, rounds));
        co_loops_free(loops);
        co_pool_free(pool);
        expected += rounds * 4 * 127;
        CO_CHECK_EQ(begun, expected);
        CO_CHECK_EQ(ended, expected);
    }
}

/* The delays sweep across the moment when a searching worker gives up and sleeps. */
CO_PLAIN_TEST(no_wake_up_is_lost_as_the_pool_goes_idle)
{
    pool = co_pool_new(2);
    for (int i = 0; i < 2500 * effort(); i++) {
        for (int64_t start = co_now(); co_now() - start < (int64_t)(i % 200) * 500;)
            continue;
        CO_CHECK_EQ(co_wait(co_spawn_on(pool, give(i))), i);
    }
    co_pool_free(pool);
}
