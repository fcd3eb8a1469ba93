/* Fibers on the scheduler, mixed with tasks. */
#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static co_task(int) slow_double(int n)
{
    co_await co_pause();
    co_return 2 * n;
}

static void *wait_for_everything(void *n)
{
    intptr_t sum = co_wait(slow_double((int)(intptr_t)n));
    sum += co_wait(co_spawn(slow_double(10)));
    sum += co_wait(co_sleep(co_us(100)));
    if (n)
        sum += (intptr_t)co_wait(co_spawn_fiber(wait_for_everything, NULL, 0));
    return (void *)sum;
}

CO_TRACKED_TEST(a_task_awaits_a_fiber_that_waits_for_tasks_timers_and_fibers)
{
    CO_CHECK_EQ(co_await co_spawn_fiber(wait_for_everything, (void *)1, 0), 42);
    CO_CHECK_EQ(co_await co_fiber_task(wait_for_everything, (void *)1, NULL), 42);
}

static void *read_byte(void *fd)
{
    char byte = 0;
    CO_CHECK(co_wait(co_ready((int)(intptr_t)fd, POLLIN)) > 0);
    CO_CHECK_EQ(read((int)(intptr_t)fd, &byte, 1), 1);
    return (void *)(intptr_t)byte;
}

CO_TEST(a_fiber_waits_for_a_socket)
{
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    co_job(void *) reader = co_spawn_fiber(read_byte, (void *)(intptr_t)pair[0], 0);
    co_await co_pause();
    CO_CHECK_EQ(write(pair[1], "x", 1), 1);
    CO_CHECK_EQ(co_await reader, 'x');
}

static char order[16];

static void *take_turns(void *letter)
{
    for (int i = 0; i < 3; i++) {
        strncat(order, letter, 1);
        CO_CHECK_EQ(co_fiber_yield(letter), NULL);
    }
    return NULL;
}

CO_TEST(yield_in_a_scheduled_fiber_lets_the_others_run)
{
    co_job(void *) a = co_spawn_fiber(take_turns, "a", 0);
    co_job(void *) b = co_spawn_fiber(take_turns, "b", 0);
    co_await a;
    co_await b;
    CO_CHECK_STR(order, "ababab");
}

static co_fiber *sleeper;

static void *sleep_long(void *unused)
{
    (void)unused;
    sleeper = co_fiber_self();
    return (void *)(intptr_t)co_wait(co_sleep(co_seconds(3600)));
}

CO_TRACKED_TEST(cancelling_a_fiber_ends_its_wait)
{
    co_job(void *) early = co_spawn_fiber(sleep_long, NULL, 0);
    co_job(void *) late = co_spawn_fiber(sleep_long, NULL, 0);
    co_cancel(early);
    co_await co_pause();
    co_cancel(late);
    CO_CHECK_EQ(co_await early, -ECANCELED);
    CO_CHECK_EQ(co_await late, -ECANCELED);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_fiber_task(sleep_long, NULL, NULL)), -ECANCELED);
    co_detach(co_spawn_fiber(sleep_long, NULL, 0)); /* for co_run to cancel */
}

CO_TRACKED_TEST(destroying_a_waiting_fiber_withdraws_its_wait)
{
    co_job(void *) job = co_spawn_fiber(sleep_long, NULL, 0);
    co_await co_pause();
    co_destroy(sleeper);
    CO_CHECK_EQ(co_await job, NULL);
}

CO_PLAIN_TEST(destroying_a_fiber_task_frees_the_fiber_and_its_wait)
{
    co_test_track_frames();
    co_destroy(co_fiber_task(sleep_long, NULL, NULL));
    co_task(void *) task = co_fiber_task(sleep_long, NULL, NULL);
    co_resume(task);
    CO_CHECK(sleeper && !co_done(task));
    co_destroy(task);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

CO_TRACKED_TEST(no_stack_or_no_frame_gives_null)
{
    co_job(void *) job = co_spawn_fiber(sleep_long, NULL, 1);
    CO_CHECK(!job);
    co_test_fail_frame(1);
    job = co_spawn_fiber(sleep_long, NULL, 0);
    CO_CHECK(!job);
    co_return;
}

static void *give_slowly(void *unused)
{
    for (int i = 1; co_fiber_give((void *)(intptr_t)co_wait(slow_double(i))); i++)
        CO_CHECK(co_fiber_self() != sleeper);
    return unused;
}

static void *sum_three(void *unused)
{
    intptr_t sum = 0;
    void *item = unused;
    co_fiber *self = sleeper = co_fiber_self(), *producer = co_fiber_new(give_slowly, NULL, 0);
    for (int i = 0; i < 3 && co_fiber_pull(producer, &item); i++)
        sum += (intptr_t)item;
    co_fiber_close(producer);
    CO_CHECK_EQ(co_fiber_self(), self);
    return (void *)sum;
}

CO_TEST(a_wait_in_a_nested_fiber_suspends_the_whole_job)
{
    co_job(void *) a = co_spawn_fiber(sum_three, NULL, 0);
    co_job(void *) b = co_spawn_fiber(sum_three, NULL, 0);
    CO_CHECK_EQ((intptr_t) co_await a + (intptr_t) co_await b, 24);
}

static co_task(int) rounding_of_a_task(void)
{
    errno = EBADF;
    co_return fegetround();
}

static void *keep_state(void *mode)
{
    static volatile double one = 1;
    fesetround((int)(intptr_t)mode);
    volatile double third = one / 3;
    errno = 1000 + (int)(intptr_t)mode;
    for (int i = 0; i < 3; i++) {
        CO_CHECK_EQ(co_wait(rounding_of_a_task()), FE_TONEAREST);
        co_wait(co_pause());
        CO_CHECK_EQ(errno, 1000 + (intptr_t)mode);
        CO_CHECK(fegetround() == (intptr_t)mode && one / 3 == third);
    }
    return NULL;
}

CO_TEST(a_scheduled_fiber_keeps_its_own_errno_and_rounding)
{
    co_job(void *) up = co_spawn_fiber(keep_state, (void *)FE_UPWARD, 0);
    co_job(void *) down = co_spawn_fiber(keep_state, (void *)FE_DOWNWARD, 0);
    co_await co_pause();
    CO_CHECK_EQ(fegetround(), FE_TONEAREST);
    co_await up;
    co_await down;
    CO_CHECK_EQ(fegetround(), FE_TONEAREST);
}

static bool stop_yielding;

static void *yield_in_own_mode(void *number)
{
    static const int modes[] = {FE_UPWARD, FE_TONEAREST, FE_DOWNWARD, FE_DOWNWARD};
    int mode = modes[(intptr_t)number];
    fesetround(mode);
    long turns = 0;
    for (; !stop_yielding && !co_cancelled(); turns++) {
        errno = (int)(intptr_t)number;
        co_fiber_yield(NULL);
        CO_CHECK(errno == (intptr_t)number && fegetround() == mode);
    }
    return (void *)turns;
}

CO_TEST(fibers_that_only_yield_keep_their_own_state_and_starve_no_timer)
{
    co_job(void *) jobs[4];
    for (intptr_t i = 0; i < 4; i++)
        jobs[i] = co_spawn_fiber(yield_in_own_mode, (void *)i, 0);
    co_await co_ms(2);
    CO_CHECK_EQ(fegetround(), FE_TONEAREST);
    co_cancel(jobs[1]);
    long fewest = (long)co_await jobs[1];
    co_await co_ms(1);
    stop_yielding = true;
    long first = (long)co_await jobs[0];
    CO_CHECK(first >= fewest && first > 0);
    CO_CHECK(labs((long)co_await jobs[2] - first) <= 1 &&
             labs((long)co_await jobs[3] - first) <= 1);
    CO_CHECK_EQ(fegetround(), FE_TONEAREST);
}

/* A task inside a raw fiber leaves from the middle of its step. */
static co_task(void) yield_from_a_step(void)
{
    co_fiber_yield(NULL);
    co_return;
}

static void *run_a_task(void *unused)
{
    co_task(void) task = yield_from_a_step();
    co_resume(task);
    co_destroy(task);
    return unused;
}

static co_task(bool) resume_while_cancelled(co_fiber *fiber)
{
    co_fiber_resume(fiber, NULL);
    co_return co_cancelled();
}

CO_TEST(a_task_keeps_its_job_across_a_fiber_that_runs_tasks)
{
    co_fiber *fiber = co_fiber_new(run_a_task, NULL, 0);
    for (int i = 0; i < 2; i++) {
        co_job(bool) job = co_spawn(resume_while_cancelled(fiber));
        co_cancel(job);
        CO_CHECK(co_await job);
        CO_CHECK(!co_cancelled());
    }
    CO_CHECK(co_done(fiber));
    co_destroy(fiber);
}

static co_task(void) yield_the_fiber(void)
{
    co_fiber_yield(NULL);
    co_return;
}

/* Says whether the job that it ends under is cancelled. */
static void *yield_inside_a_step(void *unused)
{
    co_task(void) task = yield_the_fiber();
    co_resume(task);
    co_destroy(task);
    return (char *)unused + co_cancelled();
}

static void *resume_raw(void *raw)
{
    void *result = co_fiber_resume(raw, NULL);
    CO_CHECK(!co_done((co_fiber *)raw) || (intptr_t)result == co_cancelled());
    return result;
}

static void *resume_raw_and_linger(void *raw)
{
    resume_raw(raw);
    co_wait(co_shield(co_ms(1)));
    return NULL;
}

CO_TEST(a_fiber_that_yields_inside_a_step_belongs_to_whoever_resumes_it)
{
    for (int cancelled = 0; cancelled < 2; cancelled++) {
        co_fiber *raw = co_fiber_new(yield_inside_a_step, NULL, 0);
        co_job(void *) first = co_spawn_fiber(resume_raw_and_linger, raw, 0);
        co_job(void *) second = co_spawn_fiber(resume_raw, raw, 0);
        co_cancel(cancelled ? second : first);
        co_await co_pause();
        CO_CHECK_EQ(co_await second, cancelled);
        co_await first;
        co_destroy(raw);
    }
}

typedef struct go_to {
    co_fiber *fiber;
} go_to;

static bool go_to_await_ready(go_to *self) { return !self; }
static co_handle go_to_await_suspend(go_to *self, co_handle handle)
{
    co_wake(handle);
    return co_handle_of(self->fiber);
}
static void go_to_await_resume(go_to *self) { (void)self; }

CO_TEST(a_task_can_transfer_to_a_fiber)
{
    go_to there = {co_fiber_new(take_turns, "t", 0)};
    while (!co_done(there.fiber))
        co_await there;
    CO_CHECK_STR(order, "ttt");
    co_destroy(there.fiber);
}

typedef struct hop {
    char unused;
} hop;

static void *resume_there(void *handle)
{
    co_resume((co_handle)handle);
    return NULL;
}

static bool hop_await_ready(hop *self) { return !self; }
static void hop_await_suspend(hop *self, co_handle handle)
{
    (void)self;
    pthread_t thread;
    pthread_create(&thread, NULL, resume_there, handle);
    pthread_detach(thread);
}
static void hop_await_resume(hop *self) { (void)self; }

static co_task(void) finish_elsewhere(void) { co_await (hop){0}; }

static void *stay_on_thread(void *hops)
{
    pid_t thread = gettid();
    for (int i = 0; i < 50; i++) {
        if (hops)
            co_wait(finish_elsewhere());
        co_wait(co_spawn(slow_double(i)));
        co_wait(i % 10 ? co_as_task(co_pause()) : co_as_task(co_us(50)));
        co_fiber_yield(NULL);
        CO_CHECK_EQ(gettid(), thread);
    }
    return NULL;
}

CO_TEST(a_fiber_goes_home_when_its_task_ends_on_another_thread)
{
    co_await co_spawn_fiber(stay_on_thread, "hop", 0);
}

CO_TEST(a_fiber_never_changes_thread_on_a_pool)
{
    enum { COUNT = 40 };
    co_pool *pool = co_pool_new(3);
    co_job(void *) jobs[COUNT];
    for (int i = 0; i < COUNT; i++)
        jobs[i] = co_spawn_on(pool, co_fiber_task(stay_on_thread, i % 8 ? NULL : "hop", NULL));
    for (int i = 0; i < COUNT; i++)
        co_await jobs[i];
    co_pool_free(pool);
}

static void *try_to_move(void *pool)
{
    pid_t thread = gettid();
    CO_CHECK_EQ(co_wait(co_move_to((co_pool *)pool)), 0);
    CO_CHECK_EQ(gettid(), thread);
    co_pool_free(pool);
    return (void *)(intptr_t)co_wait(co_pause());
}

CO_TEST(a_fiber_that_moves_to_a_pool_comes_straight_back)
{
    CO_CHECK_EQ(co_await co_spawn_fiber(try_to_move, co_pool_new(1), 0), 0);
}

static void *resume_sleeper(void *unused) { return co_fiber_resume(sleeper, unused); }

static void misuse_sleeper(bool from_a_thread)
{
    co_detach(co_spawn_fiber(sleep_long, NULL, 0));
    co_wait(co_pause());
    pthread_t thread;
    if (from_a_thread && pthread_create(&thread, NULL, resume_sleeper, NULL) == 0)
        pthread_join(thread, NULL);
    co_resume(sleeper);
}

static co_task(void) wait_inside_a_task(void)
{
    co_fiber_resume(co_fiber_new(sleep_long, NULL, 0), NULL);
    co_return;
}

static void *wait_for_that_task(void *unused)
{
    co_wait(wait_inside_a_task());
    return unused;
}

CO_PLAIN_TEST(misusing_a_scheduled_fiber_aborts)
{
    CO_CHECK_ABORTS("another thread", misuse_sleeper(true));
    CO_CHECK_ABORTS("the scheduler runs", misuse_sleeper(false));
    CO_CHECK_ABORTS("co_wait", co_run(co_spawn_fiber(wait_for_that_task, NULL, 0)));
}

static void *run_the_loop(void *unused)
{
    (void)unused;
    return co_wait(co_spawn_fiber(wait_for_everything, (void *)1, 0));
}

CO_PLAIN_TEST(outside_a_loop_a_wait_in_a_raw_fiber_runs_the_loop)
{
    co_fiber *fiber = co_fiber_new(run_the_loop, NULL, 0);
    CO_CHECK_EQ(co_fiber_resume(fiber, NULL), 42);
    co_destroy(fiber);
}
