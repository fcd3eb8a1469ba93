/* jobs.c: spawning, yielding, timeouts and sleeping jobs, on one thread. */
#include "peers/bench.h"
#include <cawait.h>

static co_task(long) identity(long value) { co_return value; }

static co_task(void) spawn_batches(const char *name, long batches, long batch)
{
    co_job(long) *jobs = malloc((size_t)batch * sizeof *jobs);
    CHECK(jobs);
    long sum = 0, start = now_ns();
    for (long b = 0; b < batches; b++) {
        for (long i = 0; i < batch; i++)
            jobs[i] = co_spawn(identity(i));
        for (long i = 0; i < batch; i++)
            sum += co_await jobs[i];
    }
    CHECK(sum == batches * sum_below(batch));
    report_ns(name, start, batches * batch);
    free((void *)jobs);
}

static co_task(void) add(long *sum, long value)
{
    *sum += value;
    co_return;
}

static co_task(void) spawn_in_scopes(void)
{
    long sum = 0, start = now_ns();
    for (long b = 0; b < BATCHES; b++) {
        co_scope (s) {
            for (long i = 0; i < BATCH; i++)
                co_spawn_in(s, add(&sum, i));
        }
    }
    CHECK(sum == BATCHES * sum_below(BATCH));
    report_ns("scope", start, (long)BATCHES * BATCH);
}

static co_task(long) yielder(void)
{
    long count = 0;
    for (; count < YIELDS; count++)
        co_await co_pause();
    co_return count;
}

static co_task(void) yield(void)
{
    static co_job(long) jobs[YIELDERS];
    long count = 0, start = now_ns();
    for (int i = 0; i < YIELDERS; i++)
        jobs[i] = co_spawn(yielder());
    for (int i = 0; i < YIELDERS; i++)
        count += co_await jobs[i];
    CHECK(count == (long)YIELDERS * YIELDS);
    report_ns("yield", start, count);
}

static long parked;

static co_task(void) sleeper(co_duration duration)
{
    parked++;
    co_await co_sleep(duration);
}

static co_task(void) park(long jobs, co_duration duration)
{
    for (long i = 0; i < jobs; i++)
        co_detach(co_spawn(sleeper(duration)));
    while (parked < jobs)
        co_await co_pause();
}

static co_task(void) timeout(const char *name, co_duration limit)
{
    co_await park(OTHER_TIMERS, co_seconds(9));
    long in_time = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++)
        in_time += co_await co_timeout(limit, co_pause()) == 0;
    CHECK(in_time == TIMEOUTS);
    report_ns(name, start, TIMEOUTS);
}

static co_task(void) idle(long jobs)
{
    long before = resident_bytes();
    co_await park(jobs, co_seconds(3600));
    report("idle", resident_bytes() - before, jobs, "bytes");
}

/* Spawns, parks, wakes by a timer and frees `jobs` jobs at a time, on a clock that does not wait.
 */
static co_task(void) timers(long jobs)
{
    long rounds = 1 + TIMEOUTS / jobs, start = now_ns();
    co_virtual_clock();
    for (long round = 0; round < rounds; round++) {
        co_scope (s) {
            for (long i = 0; i < jobs; i++)
                co_spawn_in(s, sleeper(co_ms(1 + i * 7919 % 1000)));
        }
    }
    CHECK(parked == rounds * jobs);
    report_ns("timers", start, parked);
}

static co_task(void) race(void)
{
    long won = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++)
        won += co_await co_first(co_pause(), co_seconds(10)) == 0;
    CHECK(won == TIMEOUTS);
    report_ns("first", start, TIMEOUTS);
}

static co_task(void) both(void)
{
    long done = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++)
        done += co_await co_all(co_pause(), co_pause()) == 0;
    CHECK(done == TIMEOUTS);
    report_ns("all", start, TIMEOUTS);
}

static co_task(void) capped(void)
{
    static co_task(int) tasks[BATCH];
    long done = 0, start = now_ns();
    for (long b = 0; b < BATCHES; b++) {
        for (long i = 0; i < BATCH; i++)
            tasks[i] = co_as_task(co_pause());
        done += co_await co_all_of(tasks, BATCH, NULL, 10) == 0;
    }
    CHECK(done == BATCHES);
    report_ns("capped", start, (long)BATCHES * BATCH);
}

static co_task(void) stay_active(co_deadline *idle)
{
    long active = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++) {
        active += co_await co_pause() == 0;
        co_deadline_reset(idle);
    }
    CHECK(active == TIMEOUTS);
    report_ns("deadline", start, TIMEOUTS);
}

static co_task(void) deadline(void)
{
    co_deadline idle = co_deadline_after(co_seconds(10));
    co_await co_with_deadline(&idle, stay_active(&idle));
}

static co_task(long) read_local(void) { co_return *(long *)co_local_get(&parked); }

static co_task(void) locals(void)
{
    static co_job(long) jobs[BATCH];
    long one = 1, sum = 0, start = now_ns();
    CHECK(co_local_set(&parked, &one) == 0);
    for (long b = 0; b < BATCHES; b++) {
        for (long i = 0; i < BATCH; i++)
            jobs[i] = co_spawn(read_local());
        for (long i = 0; i < BATCH; i++)
            sum += co_await jobs[i];
    }
    CHECK(sum == (long)BATCHES * BATCH);
    report_ns("locals", start, sum);
}

static co_task(void) cancel(void)
{
    long cancelled = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++) {
        co_job(int) job = co_spawn(co_seconds(10));
        co_await co_pause();
        co_cancel(job);
        cancelled += co_await job == -ECANCELED;
    }
    CHECK(cancelled == TIMEOUTS);
    report_ns("cancel", start, TIMEOUTS);
}

static void wait_from_thread(void)
{
    long sum = 0, start = now_ns();
    for (long i = 0; i < TIMEOUTS; i++)
        sum += co_wait(identity(i));
    CHECK(sum == sum_below(TIMEOUTS));
    report_ns("wait", start, TIMEOUTS);
}

int main(int argc, char **argv)
{
    long size = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (wants(argc, argv, "spawn"))
        co_run(size > 0 ? spawn_batches("spawn", 1 + (long)BATCHES * BATCH / size, size)
                        : spawn_batches("spawn", BATCHES, BATCH));
    else if (wants(argc, argv, "scope"))
        co_run(spawn_in_scopes());
    else if (wants(argc, argv, "yield"))
        co_run(yield());
    else if (wants(argc, argv, "timeout"))
        co_run(timeout("timeout", co_seconds(10)));
    else if (wants(argc, argv, "timeout_short"))
        co_run(timeout("timeout_short", co_ms(900)));
    else if (wants(argc, argv, "idle"))
        co_run(idle(size > 0 ? size : IDLE_STACKLESS));
    else if (wants(argc, argv, "timers"))
        co_run(timers(size > 0 ? size : BATCH));
    else if (wants(argc, argv, "first"))
        co_run(race());
    else if (wants(argc, argv, "all"))
        co_run(both());
    else if (wants(argc, argv, "capped"))
        co_run(capped());
    else if (wants(argc, argv, "deadline"))
        co_run(deadline());
    else if (wants(argc, argv, "locals"))
        co_run(locals());
    else if (wants(argc, argv, "cancel"))
        co_run(cancel());
    else if (wants(argc, argv, "wait"))
        wait_from_thread();
    else
        return usage("'spawn [JOBS]' scope yield timeout timeout_short 'idle [JOBS]' "
                     "'timers [JOBS]' first all capped deadline locals cancel wait");
    return 0;
}
