/* Events, latches and futures, on one thread. */
#include "common.h"
#include <limits.h>

CO_TEST(setting_an_event_wakes_every_waiter_even_if_it_is_reset_at_once)
{
    co_event event = {0};
    co_job(int) first = co_spawn(co_event_wait(&event));
    co_job(int) second = co_spawn(co_event_wait(&event));
    co_await co_pause();
    CO_CHECK(!co_event_is_set(&event));
    co_event_set(&event);
    co_event_reset(&event);
    CO_CHECK(co_await first == 0 && co_await second == 0);
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_event_wait(&event)), -ETIMEDOUT);
    co_event_set(&event);
    CO_CHECK_EQ(co_await co_event_wait(&event), 0);
    CO_CHECK(co_event_is_set(&event));
}

CO_TEST(a_latch_opens_at_zero_and_can_be_raised_again)
{
    co_latch latch = {0};
    CO_CHECK_EQ(co_await co_latch_wait(&latch), 0);
    co_latch_init(&latch, 1);
    co_latch_add(&latch, 2);
    co_task(int) waiter = started(co_latch_wait(&latch));
    for (int i = 0; i < 3; i++) {
        CO_CHECK(!co_done(waiter) && !co_latch_is_open(&latch));
        co_latch_count_down(&latch);
        co_await co_pause();
    }
    CO_CHECK_EQ(co_result(waiter), 0);
    co_destroy(waiter);
    co_latch_add(&latch, 1);
    CO_CHECK(!co_latch_is_open(&latch));
}

CO_PLAIN_TEST(misuse_aborts_with_a_message)
{
    co_latch latch = {0};
    CO_CHECK_ABORTS("past zero", co_latch_count_down(&latch));
    CO_CHECK_ABORTS("negative", co_latch_add(&latch, -1));
    CO_CHECK_ABORTS("negative", co_future_fail(co_future_new(int), EIO));
    CO_CHECK_ABORTS("null channel or future", co_wait(co_future_get((co_future(int))NULL, NULL)));
}

CO_PLAIN_TEST(co_wait_gives_any_error_that_a_future_already_has)
{
    const int errors[] = {-1, -4095, -4096, -4097, INT_MIN};
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
        co_future(int) future = co_future_new(int);
        CO_CHECK_EQ(co_future_fail(future, errors[i]), 0);
        CO_CHECK_EQ(co_wait(co_future_get(future, NULL)), errors[i]);
        co_future_free(future);
    }
}

static co_latch open_latch;
static bool has_opened(void) { return co_wait(co_latch_wait(&open_latch)) == 0; }
static co_task(bool) block_in_a_task(void) { co_return has_opened(); }

CO_PLAIN_TEST(co_wait_in_a_task_aborts_even_if_it_would_not_have_to_wait)
{
    CO_CHECK(has_opened());
    CO_CHECK_ABORTS("co_wait inside a job", co_run(block_in_a_task()));
}

static void *spin_until_cancelled(void *unused)
{
    while (has_opened())
        continue;
    return unused;
}

CO_TEST(a_fiber_whose_waits_are_all_ready_gives_way_and_can_be_cancelled)
{
    co_job(void *) fiber = co_spawn_fiber(spin_until_cancelled, &open_latch, 0);
    co_await co_pause();
    co_cancel(fiber);
    CO_CHECK(co_await fiber == &open_latch);
}

CO_TRACKED_TEST(a_future_gives_its_first_value_to_every_waiter)
{
    co_future(large) future = co_future_new(large);
    large early[2], late;
    co_job(int) first = co_spawn(co_future_get(future, &early[0]));
    co_job(int) second = co_spawn(co_future_get(future, &early[1]));
    co_await co_pause();
    CO_CHECK_EQ(co_future_try_get(future, &late), -EAGAIN);
    CO_CHECK_EQ(co_future_set(future, large_of(1)), 0);
    CO_CHECK_EQ(co_future_set(future, large_of(2)), -EALREADY);
    CO_CHECK_EQ(co_future_fail(future, -EIO), -EALREADY);
    CO_CHECK_EQ(co_future_try_get(future, &late), 0);
    co_future_free(future);
    CO_CHECK(co_await first == 0 && co_await second == 0);
    CO_CHECK(id_of(early[0]) == 1 && id_of(early[1]) == 1 && id_of(late) == 1);
}

CO_TEST(a_failed_future_gives_its_error_and_no_value)
{
    co_future(int) future = co_future_new(int);
    int value = 9;
    co_job(int) waiter = co_spawn(co_future_get(future, &value));
    co_await co_pause();
    CO_CHECK_EQ(co_future_fail(future, -EIO), 0);
    CO_CHECK_EQ(co_await waiter, -EIO);
    CO_CHECK_EQ(co_await co_future_get(future, &value), -EIO);
    CO_CHECK_EQ(value, 9);
    co_future_free(future);
}

static void late_callback(void *context)
{
    co_future(int) future = context;
    CO_CHECK_EQ(co_future_set(future, 1), 0);
    co_future_free(future);
}

CO_TRACKED_TEST(a_callback_may_come_after_the_waiter_has_gone)
{
    co_future(int) future = co_future_new(int);
    void *context = co_future_share(future);
    int value = 0;
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_future_get(future, &value)), -ETIMEDOUT);
    co_future_free(future);
    late_callback(context);
    CO_CHECK_EQ(value, 0);
}

CO_TRACKED_TEST(freeing_a_future_wakes_its_waiters)
{
    co_future(int) future = co_future_new(int);
    co_job(int) waiter = co_spawn(co_future_get(future, NULL));
    co_await co_pause();
    co_future_free(future);
    CO_CHECK_EQ(co_await waiter, -EPIPE);
}
