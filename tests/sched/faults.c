/* faults.c: one program that uses every wait of the scheduler is cancelled, timed out and destroyed
 * at every step, and has each allocation fail in turn. Whatever begins must end, and nothing leak.
 */
#include "common.h"

static int begun, ended;

static co_task(int) leaf(int pauses)
{
    begun++;
    co_defer ended++;
    for (int i = 0; i < pauses; i++)
        co_await co_pause();
    co_return co_await co_ms(1);
}

static co_stream(int) stream(void)
{
    for (int i = 0; i < 2; i++)
        co_yield co_await co_timeout(co_ms(9), leaf(1));
}

static void touch(void *count, size_t from, size_t to) { *(size_t *)count += to - from; }

static co_task(int) everything(void)
{
    int value = 0;
    size_t touched = 0;
    begun++;
    co_defer ended++;
    co_interval interval = co_interval_every(co_ms(1));
    co_deadline deadline = co_deadline_after(co_ms(50));
    (void)co_local_set(&begun, &ended);
    co_scope (s) {
        co_spawn_in(s, co_timeout(co_us(1), leaf(2)));
        co_spawn_in(s, co_shield(leaf(1)));
        co_await co_spawn(leaf(1));
        co_await co_first(leaf(3), co_into(&value, leaf(0)), co_spawn(leaf(2)));
        co_task(int) tasks[] = {leaf(0), leaf(1), leaf(0)};
        co_await co_all_of(tasks, 3, NULL, 2);
    }
    co_foreach (int item, stream())
        value += item;
    co_await co_with_deadline(&deadline, co_tick(&interval));
    co_await co_via(co_loop_current(), co_parallel_for(0, 9, 1, touch, &touched));
    co_await co_move_to(co_loop_current());
    co_return value + (int)touched;
}

/* The virtual clock cannot move while a job pauses, so a step is a pause or else a short sleep. */
static co_task(void) let_run(int steps)
{
    for (int i = 0; i < steps; i++) {
        if (i % 6 == 5)
            co_await co_us(500);
        else
            co_await co_pause();
    }
}

enum { STEPS = 130 };

static void check_balance(long frames)
{
    CO_CHECK_EQ(begun, ended);
    CO_CHECK_EQ(co_test_live_frames(), frames);
}

CO_TRACKED_TEST(the_program_is_over_within_the_steps_that_the_other_tests_take)
{
    co_virtual_clock();
    co_task(int) task = everything();
    co_resume(task);
    co_await let_run(STEPS);
    CO_CHECK_EQ(co_result(task), 9);
    co_destroy(task);
}

CO_TRACKED_TEST(cancelling_at_any_step_leaks_nothing)
{
    co_virtual_clock();
    for (int step = 0; step < 4 * STEPS; step++) {
        long frames = co_test_live_frames();
        co_shuffle((uint64_t)step / STEPS);
        co_job(int) job = co_spawn(everything());
        co_await let_run(step % STEPS);
        co_cancel(job);
        co_await job;
        co_await co_settle();
        check_balance(frames);
    }
}

CO_TRACKED_TEST(timing_out_at_any_moment_leaks_nothing)
{
    co_virtual_clock();
    CO_CHECK_EQ(co_local_set(&begun, NULL), 0);
    for (int step = 0; step < STEPS; step++) {
        long frames = co_test_live_frames();
        co_shuffle((uint64_t)step);
        co_await co_timeout(co_us(INT64_C(100) * step), everything());
        co_await co_settle();
        check_balance(frames);
    }
}

CO_TRACKED_TEST(destroying_at_any_step_leaks_nothing)
{
    co_virtual_clock();
    for (int step = 0; step < 8 * STEPS; step++) {
        long frames = co_test_live_frames();
        co_shuffle((uint64_t)step / STEPS / 2);
        co_task(int) task = step / STEPS % 2 ? everything() : co_as_task(co_spawn(everything()));
        co_resume(task);
        co_await let_run(step % STEPS);
        co_destroy(task);
        CO_CHECK_EQ(begun, ended);
        co_await co_settle();
        check_balance(frames);
    }
}

CO_PLAIN_TEST(any_allocation_may_fail)
{
    co_test_track_frames();
    co_virtual_clock();
    long nth = 0;
    for (bool failed = true; failed;) {
        co_task(int) task = thrown_by(everything());
        co_test_fail_frame(++nth);
        int code = co_run(task);
        failed = co_test_frame_failed();
        co_test_fail_frame(0);
        CO_CHECK(code == 0 || (failed && code == -ENOMEM));
        CO_CHECK_EQ(begun, ended);
        CO_CHECK_EQ(co_test_live_frames(), 0);
    }
    CO_CHECK(nth > 40);
}
