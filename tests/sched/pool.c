/* pool.c: the work-stealing pool. */
#include "sched/pool.h"
#include "common.h"
#include "sched/cores.h"
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int live, most_live;

static co_task(long) fib(int n)
{
    int now = atomic_fetch_add(&live, 1) + 1;
    co_defer atomic_fetch_sub(&live, 1);
    if (now > atomic_load(&most_live))
        atomic_store(&most_live, now);
    if (n < 2)
        co_return n;
    co_job(long) a = co_spawn(fib(n - 1));
    co_job(long) b = co_spawn(fib(n - 2));
    co_return co_await a + co_await b;
}

CO_PLAIN_TEST(fork_join_needs_memory_only_for_its_depth_on_each_worker)
{
    for (int threads = 1; threads <= 4; threads++) {
        co_pool *pool = co_pool_new(threads);
        CO_CHECK_EQ(co_wait(co_spawn_on(pool, fib(22))), 17711);
        CO_CHECK(most_live <= 2 * 22 * threads);
        co_pool_free(pool);
    }
}

static co_task(int) fork_chain(int depth)
{
    int below = 0;
    if (depth % 2)
        co_return 1 + co_await co_spawn(fork_chain(depth - 1));
    co_scope (s) {
        if (depth)
            co_spawn_in(s, co_into(&below, fork_chain(depth - 1)));
    }
    co_return below + 1;
}

CO_PLAIN_TEST(forks_nest_to_any_depth)
{
    co_pool *pool = co_pool_new(2);
    CO_CHECK_EQ(co_wait(co_spawn_on(pool, fork_chain(DEEP / 4))), DEEP / 4 + 1);
    co_pool_free(pool);
}

static co_task(void) count(atomic_int *counter)
{
    atomic_fetch_add(counter, 1);
    co_return;
}

static co_task(void) count_after_waits(atomic_int *counter)
{
    co_await co_pause();
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_forever()), -ETIMEDOUT);
    atomic_fetch_add(counter, 1);
}

static co_task(void) block_worker(void)
{
    atomic_int done = 0;
    co_scope (s) {
        co_spawn_in(s, count_after_waits(&done));
        co_await co_pause();
        for (int i = 0; i < 1000; i++)
            co_spawn_in(s, count(&done));
        spin_until(&done, 1001);
    }
}

static co_task(void) pause_until_cancelled(void)
{
    while (co_await co_pause() == 0)
        continue;
}

CO_PLAIN_TEST(a_blocked_worker_strands_no_job_or_timer_even_if_the_other_is_busy)
{
    co_pool *pool = co_pool_new(2);
    co_wait(co_spawn_on(pool, block_worker()));
    for (int i = 0; i < 4; i++)
        co_detach(co_spawn_on(pool, pause_until_cancelled()));
    co_wait(co_spawn_on(pool, block_worker()));
    co_pool_free(pool);
}

static long microseconds(struct timeval time) { return time.tv_sec * 1000000 + time.tv_usec; }

static bool stays_quiet(void)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    usleep(50000);
    getrusage(RUSAGE_SELF, &after);
    return after.ru_nvcsw - before.ru_nvcsw < 4 &&
           microseconds(after.ru_utime) + microseconds(after.ru_stime) -
                   microseconds(before.ru_utime) - microseconds(before.ru_stime) <
               1000;
}

CO_PLAIN_TEST(an_idle_pool_neither_spins_nor_ticks)
{
    co_pool *pool = co_pool_new(2);
    co_detach(co_spawn_on(pool, co_seconds(3600)));
    for (int tries = 0; !stays_quiet(); tries++)
        CO_CHECK(tries < 100);
    co_pool_free(pool);
}

static co_task(void) poll_in_forks(int depth, atomic_int *started)
{
    if (depth == 0) {
        atomic_fetch_add(started, 1);
        while (!co_cancelled())
            sched_yield();
        co_return;
    }
    co_scope (s) {
        co_spawn_in(s, co_spawn(poll_in_forks(depth - 1, started)));
        co_spawn_in(s, poll_in_forks(depth - 1, started));
    }
}

CO_PLAIN_TEST(cancellation_reaches_forks_that_never_suspend)
{
    atomic_int started = 0;
    co_pool *pool = co_pool_new(2);
    co_job(void) job = co_spawn_on(pool, poll_in_forks(5, &started));
    spin_until(&started, 2);
    co_cancel(job);
    co_wait(job);
    CO_CHECK_EQ(started, 32);
    co_pool_free(pool);
}

static co_task(int) move_and_linger(co_pool *pool, atomic_int *arrived, atomic_int *ended)
{
    co_await pool;
    atomic_fetch_add(arrived, 1);
    co_return co_await linger(ended);
}

CO_PLAIN_TEST(freeing_a_pool_cancels_and_awaits_its_jobs_and_visitors)
{
    static atomic_int arrived, ended;
    co_test_track_frames();
    co_pool *pool = co_pool_new(3);
    co_job(int) visitor = co_spawn(move_and_linger(pool, &arrived, &ended));
    co_job(int) kept = co_spawn_on(pool, linger(&ended));
    co_wait(co_pause());
    spin_until(&arrived, 1);
    for (int i = 0; i < 500; i++)
        co_detach(co_spawn_on(pool, linger(&ended)));
    co_pool_free(pool);
    CO_CHECK_EQ(ended, 502);
    co_cancel(kept);
    CO_CHECK_EQ(co_wait(kept) + co_wait(visitor), -2 * ECANCELED);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static co_task(void) receive_one(co_chan(int) chan, co_event *done)
{
    co_await co_chan_recv(chan, NULL);
    co_event_set(done);
}

static co_task(void) start_with_no_job(co_task(void) *task)
{
    co_resume(*task);
    co_return;
}

CO_PLAIN_TEST(a_coroutine_with_no_job_may_be_woken_after_its_pool_is_freed)
{
    co_event done = {0};
    co_chan(int) chan = co_chan_new(int, 0);
    co_task(void) task = receive_one(chan, &done);
    co_pool *pool = co_pool_new(2);
    co_wait(co_via(pool, start_with_no_job(&task)));
    co_pool_free(pool);
    CO_CHECK_EQ(co_chan_try_send(chan, 1), 0);
    CO_CHECK(!co_event_is_set(&done));

    pool = co_pool_new(2);
    CO_CHECK_EQ(co_wait(co_event_wait(&done)), 0);
    CO_CHECK_EQ(co_wait(co_via(pool, give_after(1, 7))), 7);
    co_pool_free(pool);
    co_destroy(task);
    co_chan_free(chan);
}

CO_PLAIN_TEST(the_child_of_a_fork_does_not_wait_for_its_parents_pool)
{
    static atomic_int ended;
    int status;
    co_pool *pool = co_pool_new(2);
    co_detach(co_spawn_on(pool, linger(&ended)));
    pid_t child = fork();
    co_pool_free(pool);
    if (child == 0)
        _exit(40 + ended);
    CO_CHECK_EQ(waitpid(child, &status, 0), child);
    CO_CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 40);
    CO_CHECK_EQ(ended, 1);
}

static co_task(void) free_own_pool(co_pool *pool, co_loop *loop)
{
    co_await loop;
    co_pool_free(pool);
}

static void free_a_pool_from_its_own_job(void)
{
    co_pool *pool = co_pool_new(1);
    co_wait(co_via(pool, free_own_pool(pool, co_loop_current())));
}

CO_PLAIN_TEST(a_job_that_frees_its_own_pool_aborts_with_a_message)
{
    CO_CHECK_ABORTS("one of the pool's own jobs", free_a_pool_from_its_own_job());
}

static co_task(void) count_turns(co_priority priority, int *turns, int *left, int *ready)
{
    co_set_priority(priority);
    for (++*ready; *ready < 3;)
        co_await co_pause();
    for (; *left > 0; --*left, ++*turns)
        co_await co_pause();
}

CO_PLAIN_TEST(priorities_hold_on_a_pool_and_none_starves)
{
    int turns[3] = {0}, left = 3200, ready = 0;
    co_pool *pool = co_pool_new(1);
    co_wait(co_via(pool, co_all(count_turns(CO_BACKGROUND, &turns[0], &left, &ready),
                                count_turns(CO_NORMAL, &turns[1], &left, &ready),
                                count_turns(CO_URGENT, &turns[2], &left, &ready))));
    CO_CHECK(turns[0] >= 100 && turns[1] > turns[0] && turns[2] > 2 * turns[1]);
    co_pool_free(pool);
}

enum { ITEMS = 100003 };

static void bump(void *items, size_t from, size_t to)
{
    CO_CHECK(to - from >= 10 || to == ITEMS);
    while (from < to)
        ((char *)items)[from++]++;
}

CO_PLAIN_TEST(a_parallel_for_visits_each_index_once)
{
    static char items[ITEMS];
    co_pool *pool = co_pool_new(3);
    CO_CHECK_EQ(co_wait(co_via(pool, co_parallel_for(5, ITEMS, 10, bump, items))), 0);
    CO_CHECK_EQ(co_wait(co_parallel_for(5, ITEMS, 10, bump, items)), 0);
    CO_CHECK_EQ(co_wait(co_parallel_for(9, 2, 0, bump, items)), 0);
    co_executor_cancel(co_executor_of(pool));
    CO_CHECK_EQ(co_wait(co_via(pool, co_parallel_for(0, ITEMS, 10, bump, items))), -ECANCELED);
    for (int i = 0; i < ITEMS; i++)
        CO_CHECK_EQ(items[i], i < 5 ? 0 : 2);
    co_pool_free(pool);
}

/* Pieces near the start are slow, so that the threads keep taking from each other. */
static void bump_unevenly(void *items, size_t from, size_t to)
{
    if (from < 20)
        sched_yield();
    for (size_t i = from; i < to; i++)
        ((char *)items)[i]++;
}

CO_PLAIN_TEST(a_parallel_for_of_any_size_shares_out_uneven_pieces_once_each)
{
    enum { LONGEST = 120 };
    static char items[LONGEST];
    co_pool *pool = co_pool_new(5);
    for (size_t end = 0; end <= LONGEST; end++)
        CO_CHECK_EQ(co_wait(co_via(pool, co_parallel_for(0, end, end % 3, bump_unevenly, items))),
                    0);
    for (int i = 0; i < LONGEST; i++)
        CO_CHECK_EQ(items[i], LONGEST - i);
    co_pool_free(pool);
}

static co_stream(int) count_with_helper(atomic_int *ended)
{
    co_scope (s) {
        co_spawn_in(s, linger(ended));
        for (int i = 0; co_await co_pause() == 0; i++)
            co_yield i;
    }
}

static co_task(int) leave_early(void)
{
    atomic_int ended = 0;
    co_foreach (int i, count_with_helper(&ended))
        if (i == 2)
            break;
    co_return ended;
}

CO_PLAIN_TEST(destroying_a_scope_on_a_pool_waits_for_its_jobs_even_with_one_thread)
{
    for (int threads = 1; threads <= 2; threads++) {
        co_pool *pool = co_pool_new(threads);
        CO_CHECK_EQ(co_wait(co_via(pool, leave_early())), 1);
        co_pool_free(pool);
    }
}

CO_PLAIN_TEST(a_thread_that_cannot_start_is_an_error)
{
    co_test_skip_if_emulated("qemu ignores limits on address space");
    CO_CHECK(!co_pool_new(-1) && errno == EINVAL);
    if (SANITIZED)
        co_test_skip("a sanitizer needs its address space");
    struct rlimit limit = {.rlim_cur = (rlim_t)256 << 20, .rlim_max = RLIM_INFINITY};
    CO_CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
    for (int i = 0; i < 5; i++) {
        CO_CHECK(!co_pool_new(4000) && (errno == EAGAIN || errno == ENOMEM));
        CO_CHECK(!co_loops_new(4000) && (errno == EAGAIN || errno == ENOMEM));
    }
}

CO_PLAIN_TEST(the_default_size_follows_the_affinity)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CO_CHECK_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    CO_CHECK_EQ(co_usable_cores(), 1);
    co_pool *pool = co_pool_new(0);
    CO_CHECK_EQ(co_pool_size(pool), 1);
    co_pool_free(pool);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    CO_CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

CO_PLAIN_TEST(the_tightest_cgroup_quota_counts)
{
    char folder[] = "/tmp/cawait-cgroup-XXXXXX";
    CO_CHECK(mkdtemp(folder) && chdir(folder) == 0);
    CO_CHECK(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("cpu,cpuacct", 0700) == 0);
    put("self", "0::/a/b\n");
    put("a/b/cpu.max", "max 100000\n");
    CO_CHECK_EQ(co__cgroup_cores("self", folder), 0);
    put("cpu.max", "800000 100000\n");
    CO_CHECK_EQ(co__cgroup_cores("self", folder), 8);
    put("a/cpu.max", "250000 100000\n");
    CO_CHECK_EQ(co__cgroup_cores("self", folder), 3);
    put("self", "5:memory:/x\n4:cpu,cpuacct:/docker/hidden\n");
    put("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    CO_CHECK_EQ(co__cgroup_cores("self", folder), 1);
    const char *made[] = {"cpu,cpuacct/cpu.cfs_quota_us",
                          "cpu,cpuacct/cpu.cfs_period_us",
                          "cpu,cpuacct",
                          "a/b/cpu.max",
                          "a/b",
                          "a/cpu.max",
                          "a",
                          "cpu.max",
                          "self",
                          folder};
    for (size_t i = 0; i < sizeof made / sizeof *made; i++)
        CO_CHECK_EQ(remove(made[i]), 0);
}

static atomic_int stage;
enum { WAS_CANCELLED = 1, THIEF_SAW_NOTHING, THIEF_SAW_IT };

static co_task(void) look_for_cancellation(void)
{
    atomic_store(&stage, co_cancelled() ? THIEF_SAW_IT : THIEF_SAW_NOTHING);
    co_return;
}

/* It never waits or asks, so only a thief can run its job. */
static co_task(void) fork_after_cancellation(void)
{
    while (atomic_load(&stage) != WAS_CANCELLED)
        sched_yield();
    co_scope (s) {
        co_spawn_in(s, look_for_cancellation());
        while (atomic_load(&stage) == WAS_CANCELLED)
            sched_yield();
    }
}

CO_PLAIN_TEST(a_stolen_job_sees_a_cancellation_that_came_before_its_scope)
{
    co_pool *pool = co_pool_new(2);
    co_job(void) job = co_spawn_on(pool, fork_after_cancellation());
    co_cancel(job);
    atomic_store(&stage, WAS_CANCELLED);
    co_wait(job);
    CO_CHECK_EQ(stage, THIEF_SAW_IT);
    co_pool_free(pool);
}

enum { THIEF_WAITS = THIEF_SAW_IT + 1 };

static co_task(void) wait_for_cancellation(void)
{
    atomic_store(&stage, THIEF_WAITS);
    CO_CHECK_EQ(co_await co_seconds(3600), -ECANCELED);
    atomic_store(&stage, THIEF_SAW_IT);
}

static void compute_until(int wanted)
{
    while (atomic_load(&stage) != wanted)
        sched_yield();
}

/* Until its innermost job has been cancelled, no block waits or asks. */
static co_task(void) compute_in_scopes(int depth)
{
    co_scope (s) {
        co_spawn_in(s, depth ? compute_in_scopes(depth - 1) : wait_for_cancellation());
        if (!depth)
            compute_until(THIEF_SAW_IT);
    }
}

CO_PLAIN_TEST(cancelling_a_block_that_computes_cancels_its_stolen_jobs)
{
    co_pool *pool = co_pool_new(2);
    for (int depth = 0; depth < 4; depth++) {
        atomic_store(&stage, 0);
        co_job(void) job = co_spawn_on(pool, compute_in_scopes(depth));
        compute_until(THIEF_WAITS);
        co_cancel(job);
        co_wait(job);
    }
    co_pool_free(pool);
}

CO_PLAIN_TEST(a_timeout_reaches_the_stolen_jobs_of_a_block_that_computes)
{
    co_pool *pool = co_pool_new(2);
    atomic_store(&stage, 0);
    co_wait(co_spawn_on(pool, co_timeout(co_ms(5), compute_in_scopes(0))));
    CO_CHECK_EQ(stage, THIEF_SAW_IT);
    co_pool_free(pool);
}

CO_PLAIN_TEST(freeing_a_pool_cancels_the_stolen_jobs_of_a_block_that_computes)
{
    co_pool *pool = co_pool_new(2);
    atomic_store(&stage, 0);
    co_detach(co_spawn_on(pool, compute_in_scopes(0)));
    compute_until(THIEF_WAITS);
    co_pool_free(pool);
    CO_CHECK_EQ(stage, THIEF_SAW_IT);
}

static co_task(int) raise_priority(void)
{
    co_set_priority(CO_URGENT);
    co_return 0;
}

static co_task(int) pin_self(void)
{
    co__pin_to_thread();
    co_return 0;
}

static co_task(int) look_new(co_executor *pool)
{
    co_return !co_cancelled() && co_get_priority() == CO_NORMAL &&
        co__thread.context->executor == pool && co_await co_pause() == 0;
}

static co_task(void) fork_after_others(co_executor *pool)
{
    for (int round = 0; round < 9; round++) {
        co_job(int) before = co_spawn(round % 3 ? raise_priority() : pin_self());
        if (round % 3 == 2)
            co_cancel(before);
        co_await before;
        CO_CHECK(co_await co_spawn(look_new(pool)));
    }
}

CO_PLAIN_TEST(a_fork_takes_nothing_over_from_one_that_ran_before_it)
{
    co_pool *pool = co_pool_new(1);
    co_wait(co_spawn_on(pool, fork_after_others(co_executor_of(pool))));
    co_pool_free(pool);
}

enum joining { BY_AWAIT, BY_SCOPE, BY_ALL, JOININGS };

static co_task(int) end_at_once(void) { co_return 0; }

static co_task(void) fork_and_join_until(enum joining how, atomic_bool *stop)
{
    while (!*stop) {
        if (how == BY_AWAIT) {
            co_await co_spawn(end_at_once());
        } else if (how == BY_ALL) {
            co_await co_all(end_at_once(), end_at_once());
        } else {
            co_scope (scope) {
                co_spawn_in(scope, end_at_once());
            }
        }
    }
}

/* It is woken by the worker, then by the timers' thread, and then runs in the background. */
static co_task(void) stop_after_waits(atomic_bool *stop)
{
    co_await co_pause();
    co_await co_ms(1);
    co_set_priority(CO_BACKGROUND);
    co_await co_pause();
    *stop = true;
}

CO_PLAIN_TEST(a_job_that_only_forks_and_joins_gives_way)
{
    co_pool *pool = co_pool_new(1);
    for (enum joining how = BY_AWAIT; how < JOININGS; how++) {
        atomic_bool stop = false;
        co_job(void) busy = co_spawn_on(pool, fork_and_join_until(how, &stop));
        co_wait(co_spawn_on(pool, stop_after_waits(&stop)));
        co_wait(busy);
        CO_CHECK(stop);
    }
    co_pool_free(pool);
}
