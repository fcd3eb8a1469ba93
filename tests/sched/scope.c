/* scope.c: co_scope on one thread. */
#include "common.h"

static co_task(void) mark_after(int ms, char mark) { note(co_await co_ms(ms) ? '!' : mark); }

static co_task(int) leave_by(int way)
{
    co_defer note('.');
    for (int i = 0; i < 1; i++) {
        co_scope (s) {
            co_defer note('d');
            co_spawn_in(s, mark_after(5, 'j'));
            if (way == 1)
                co_return 1;
            if (way == 2)
                goto out;
            if (way == 3)
                co_throw 3;
        }
    }
out:
    co_return 0;
}

CO_TRACKED_TEST(every_way_out_waits_for_the_jobs_before_the_defers)
{
    co_virtual_clock();
    for (int way = 0; way < 4; way++)
        CO_CHECK_EQ(co_await thrown_by(leave_by(way)), way == 3 ? 3 : 0);
    CO_CHECK_STR(trail, "jd.jd.jd.!d.");
}

static co_task(int) job_throws(atomic_int *ended)
{
    co_scope (s) {
        co_spawn_in(s, linger(ended));
        co_spawn_in(s, fail_after(1, 8));
        co_spawn_in(s, fail_after(1000, 9));
        co_throw co_await co_forever();
    }
    co_return 0;
}

CO_TRACKED_TEST(the_first_throw_cancels_the_rest_and_goes_on)
{
    atomic_int ended = 0;
    co_virtual_clock();
    CO_CHECK_EQ(co_await thrown_by(job_throws(&ended)), 8);
    CO_CHECK_EQ(ended, 1);
    CO_CHECK_EQ(co_await co_pause(), 0);
}

CO_TRACKED_TEST(cancelling_a_scope_reaches_later_jobs_and_nothing_outside)
{
    atomic_int ended = 0;
    co_scope (s) {
        co_spawn_in(s, linger(&ended));
        co_await co_settle();
        co_scope_cancel(s);
        co_spawn_in(s, linger(&ended));
        CO_CHECK_EQ(co_await co_forever(), -ECANCELED);
    }
    CO_CHECK_EQ(ended, 2);
    CO_CHECK(!co_cancelled());
}

static co_task(void) breed(co_scope_state *scope, int generations)
{
    co_await co_pause();
    note('b');
    if (generations > 1)
        co_spawn_in(scope, breed(scope, generations - 1));
}

CO_TRACKED_TEST(a_scope_waits_for_jobs_that_its_jobs_add)
{
    co_scope (s) {
        co_spawn_in(s, breed(s, 4));
    }
    CO_CHECK_STR(trail, "bbbb");
}

/* Each level checks that the one below has ended before it does. */
static co_task(void) nest(int depth, atomic_int *ended)
{
    co_defer CO_CHECK_EQ(atomic_fetch_add(ended, 1), depth - 1);
    co_scope (s) {
        if (depth > 1)
            co_spawn_in(s, nest(depth - 1, ended));
        co_await co_forever();
    }
}

CO_TEST(cancellation_goes_down_any_depth_of_scopes)
{
    atomic_int ended = 0;
    co_job(void) job = co_spawn(nest(DEEP, &ended));
    co_await co_settle();
    co_cancel(job);
    co_await job;
    CO_CHECK_EQ(ended, DEEP);
}

static co_task(void) fork_and_descend(int depth, atomic_int *ended)
{
    co_scope (s) {
        co_spawn_in(s, linger(ended));
        if (depth > 1)
            co_await fork_and_descend(depth - 1, ended);
        co_scope_cancel(s);
    }
}

CO_TEST(one_job_may_spawn_from_any_depth_of_scopes)
{
    atomic_int ended = 0;
    co_await fork_and_descend(DEEP, &ended);
    CO_CHECK_EQ(ended, DEEP);
}

CO_TRACKED_TEST(destruction_ends_any_depth_of_scopes_from_the_inside)
{
    atomic_int ended = 0;
    co_task(void) task = nest(DEEP, &ended);
    co_resume(task);
    co_await co_settle();
    co_destroy(task);
    CO_CHECK_EQ(ended, DEEP);
}

static co_stream(int) count_with_helper(atomic_int *ended)
{
    co_scope (s) {
        co_spawn_in(s, linger(ended));
        for (int i = 0; co_await co_timeout(co_forever(), co_ms(1)) == 0; i++)
            co_yield i;
    }
}

CO_TRACKED_TEST(a_stream_may_yield_inside_a_scope_and_be_left_early)
{
    atomic_int ended = 0;
    co_virtual_clock();
    co_foreach (int i, count_with_helper(&ended)) {
        CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_forever()), -ETIMEDOUT);
        if (i == 3)
            break;
    }
    CO_CHECK_EQ(ended, 1);
}

static co_task(int) read_all(co_stream(int) stream)
{
    int count = 0;
    co_foreach (int i, stream)
        count = i + 1;
    co_return count;
}

CO_TRACKED_TEST(a_readers_cancellation_reaches_into_a_streams_scope)
{
    atomic_int ended = 0;
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_timeout(co_us(3500), read_all(count_with_helper(&ended))), 3);
    CO_CHECK_EQ(ended, 1);
}

static co_task(bool) read_one(co_stream(int) *stream)
{
    int item;
    co_return co_await co_timeout(co_forever(), co_next(*stream, &item));
}

CO_TRACKED_TEST(a_stream_that_is_waiting_outlives_its_reader)
{
    atomic_int ended = 0;
    int item = -1;
    co_virtual_clock();
    co_stream(int) stream = count_with_helper(&ended);
    co_defer co_destroy(stream);
    co_task(bool) reader = read_one(&stream);
    co_resume(reader);
    co_destroy(reader);
    CO_CHECK(co_await co_next(stream, &item) && item == 0);
    CO_CHECK(co_await co_next(stream, &item) && item == 1);
}

static const char depth_key;

static co_task(void) check_local(void)
{
    CO_CHECK_EQ(co_local_get(&depth_key), trail);
    co_return;
}

static co_task(void) spawn_at_each_depth(int depth)
{
    co_scope (s) {
        co_spawn_in(s, check_local());
        if (depth)
            co_await spawn_at_each_depth(depth - 1);
    }
}

CO_TEST(jobs_inherit_locals_at_any_depth_of_scopes)
{
    CO_CHECK_EQ(co_local_set(&depth_key, trail), 0);
    co_await spawn_at_each_depth(SANITIZED ? 1000 : DEEP);
}

static co_task(void) check_local_after_a_pause(void)
{
    co_scope (outer) {
        co_scope (inner) {
            CO_CHECK(!co_local_get(&depth_key));
            co_await co_ms(1);
            co_spawn_in(inner, check_local());
        }
        co_spawn_in(outer, check_local());
    }
}

CO_TRACKED_TEST(open_scopes_get_the_locals_of_the_job_that_comes_to_await_them)
{
    CO_CHECK_EQ(co_local_set(&depth_key, trail), 0);
    co_task(void) task = check_local_after_a_pause();
    co_resume(task);
    co_await task;
}
