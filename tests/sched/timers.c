/* timers.c: sleeps, timeouts, shields, deadlines and intervals. */
#include "common.h"

static const int64_t ms = 1000000;

static co_task(void) mark_after(co_duration delay, char mark)
{
    co_await delay;
    note(mark);
}

CO_TEST(sleepers_wake_by_deadline_and_then_in_order_of_arrival)
{
    co_virtual_clock();
    int64_t start = co_now(), year = INT64_C(365) * 24 * 3600;
    co_scope (s) {
        co_spawn_in(s, mark_after(co_seconds(year), 'e'));
        co_spawn_in(s, mark_after(co_ns(2), 'c'));
        co_spawn_in(s, mark_after(co_ns(2), 'd'));
        co_spawn_in(s, mark_after(co_ns(1), 'b'));
        co_spawn_in(s, mark_after(co_ms(-5), 'a'));
    }
    CO_CHECK_STR(trail, "abcde");
    CO_CHECK_EQ(co_now() - start, co_seconds(year).ns);
}

CO_TEST(a_sleep_is_never_short_even_after_a_long_computation)
{
    for (int64_t start = co_now(); co_now() - start < 5 * ms;)
        continue;
    int64_t start = co_now();
    CO_CHECK_EQ(co_await co_ms(3), 0);
    CO_CHECK(co_now() - start >= 3 * ms);
}

CO_PLAIN_TEST(a_long_timer_starts_no_later_than_the_turn_ends)
{
    int64_t before = co_now();
    co_job(int) job = co_spawn(co_seconds(60));
    co_wait(co_pause());
    int64_t after = co_now();
    while (co_now() - after < ms)
        continue;
    int64_t asked = co_now(), left = co_loop_timeout_ns();
    CO_CHECK(asked + left <= after + 60000 * ms && co_now() + left >= before + 60000 * ms);
    co_cancel(job);
    co_wait(job);
}

CO_PLAIN_TEST(durations_saturate)
{
    CO_CHECK_EQ(co_seconds(INT64_MAX / 2).ns, INT64_MAX);
    CO_CHECK_EQ(co_ms(INT64_MIN).ns, INT64_MIN);
}

static co_task(int) pause_until_cancelled(void)
{
    int error;
    while (!(error = co_await co_pause()))
        continue;
    co_return error;
}

CO_TEST(jobs_that_are_always_ready_do_not_hold_up_timers)
{
    co_detach(co_spawn(pause_until_cancelled()));
    CO_CHECK_EQ(co_await co_timeout(co_ms(2), pause_until_cancelled()), -ETIMEDOUT);
}

static co_task(long) long_sleep(void) { co_return co_await co_forever(); }
static co_task(unsigned) unsigned_sleep(void) { co_return (unsigned) co_await co_forever(); }
static co_task(int) throw_sleep(void) { co_throw co_await co_forever(); }

CO_TRACKED_TEST(a_timeout_renames_only_the_cancellation_that_it_caused)
{
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_timeout(co_ms(2), give_after(1, 5)), 5);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), give_after(2, 5)), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_timeout(co_ms(0), long_sleep()), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), unsigned_sleep()), (unsigned)-ECANCELED);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), give(-ECANCELED)), -ECANCELED);
    CO_CHECK_EQ(co_await thrown_by(co_timeout(co_ms(1), throw_sleep())), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_pause(), 0);

    co_job(int) job = co_spawn(co_timeout(co_ms(5), co_forever()));
    co_await co_settle();
    co_cancel(job);
    CO_CHECK_EQ(co_await job, -ECANCELED);
}

static co_task(int) inner_timeout(void)
{
    CO_CHECK_EQ(co_await co_timeout(co_ms(9), co_forever()), -ECANCELED);
    co_return co_await co_forever();
}

CO_TRACKED_TEST(an_outer_timeout_is_a_cancellation_to_an_inner_one)
{
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), inner_timeout()), -ETIMEDOUT);
}

static co_task(int) nest_timeouts(int depth)
{
    if (depth == 0)
        co_return co_await co_forever();
    co_return co_await co_timeout(co_forever(), nest_timeouts(depth - 1));
}

CO_TEST(timeouts_nest_to_any_depth)
{
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), nest_timeouts(DEEP)), -ETIMEDOUT);
}

static co_task(int) flush_on_the_way_out(void)
{
    CO_CHECK_EQ(co_await co_shield(give_after(10, 1)), 1);
    CO_CHECK(co_cancelled());
    CO_CHECK_EQ(co_await co_shield(give_after(10, 2)), 2);
    CO_CHECK_EQ(co_await co_shield(co_timeout(co_ms(1), co_forever())), -ETIMEDOUT);
    co_return co_await co_forever();
}

CO_TRACKED_TEST(a_shield_keeps_out_cancellation_from_before_and_during)
{
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_timeout(co_ms(5), flush_on_the_way_out()), -ETIMEDOUT);
}

static co_task(int) stay_active(co_deadline *idle, int times)
{
    for (int i = 0; i < times; i++) {
        CO_CHECK_EQ(co_await co_ms(7), 0);
        co_deadline_reset(idle);
    }
    co_return co_await co_forever();
}

CO_TRACKED_TEST(a_deadline_passes_only_after_a_whole_idle_allowance)
{
    co_virtual_clock();
    int64_t start = co_now();
    co_deadline idle = co_deadline_after(co_ms(10));
    co_job(int) partner = co_spawn(co_with_deadline(&idle, co_forever()));
    CO_CHECK_EQ(co_await co_with_deadline(&idle, stay_active(&idle, 5)), -ETIMEDOUT);
    CO_CHECK_EQ(co_await partner, -ETIMEDOUT);
    CO_CHECK_EQ(co_now() - start, 45 * ms);
}

CO_TRACKED_TEST(ticks_do_not_drift_and_missed_ones_count_once)
{
    co_virtual_clock();
    int64_t start = co_now();
    co_interval interval = co_interval_every(co_ms(10));
    co_await co_ms(3);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_tick(&interval)), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_tick(&interval), 0);
    CO_CHECK_EQ(co_now() - start, 10 * ms);
    co_await co_ms(35);
    co_await co_tick(&interval);
    CO_CHECK_EQ(co_now() - start, 45 * ms);
    co_await co_tick(&interval);
    CO_CHECK_EQ(co_now() - start, 50 * ms);
}

CO_TEST(one_sleep_can_be_awaited_again)
{
    co_virtual_clock();
    int64_t start = co_now();
    co_sleep_wait nap = co_sleep(co_ms(2));
    CO_CHECK_EQ(co_await nap + co_await nap, 0);
    CO_CHECK_EQ(co_now() - start, 4 * ms);
}
