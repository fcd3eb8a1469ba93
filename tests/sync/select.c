/* co_select on one thread: it does exactly one case, and leaves no trace of the others. */
#include "common.h"

CO_TEST(of_two_ready_cases_it_takes_one_and_starves_neither)
{
    co_chan(int) left = co_chan_new(int, CO_UNBOUNDED);
    co_chan(int) right = co_chan_new(int, CO_UNBOUNDED);
    int picks[2] = {0}, item, status;
    for (int i = 0; i < 1000; i++)
        CO_CHECK(co_chan_try_send(left, 0) == 0 && co_chan_try_send(right, 1) == 0);
    for (int i = 0; i < 1000; i++) {
        int picked =
            co_await co_select(&status, co_chan_recv(left, &item), co_chan_recv(right, &item));
        CO_CHECK(status == 0 && item == picked);
        picks[picked]++;
    }
    CO_CHECK(picks[0] > 400 && picks[1] > 400);
    CO_CHECK(co_chan_count(left) == (size_t)picks[1] && co_chan_count(right) == (size_t)picks[0]);
    for (int i = 0; i < 100; i++)
        CO_CHECK_EQ(co_await co_select_ordered(NULL, co_after(co_ns(0)), co_chan_recv(right, NULL),
                                               co_chan_recv(left, NULL)),
                    1);
    for (int i = 0; i < 100; i++) {
        co_sync_wait cases[] = {co_chan_recv(left, &item), co_chan_recv(right, &item)};
        CO_CHECK(co_await co_select_array_ordered(&status, cases, 2) == 0 && item == 0);
    }
    co_chan_free(left);
    co_chan_free(right);
}

CO_TRACKED_TEST(once_a_case_has_won_the_others_do_nothing)
{
    co_chan(int) in = co_chan_new(int, 0);
    co_chan(large) out = co_chan_new(large, 0);
    co_mutex mutex = {0};
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
    int item = 0, status = 1;
    co_job(int) select = co_spawn(co_select(&status, co_chan_send(out, large_of(1)),
                                            co_mutex_lock(&mutex), co_chan_recv(in, &item),
                                            co_chan_recv(in, NULL), co_after(co_seconds(3600))));
    co_await co_pause();
    CO_CHECK_EQ(co_chan_try_send(in, 5), 0);
    CO_CHECK_EQ(co_chan_try_send(in, 6), -EAGAIN);
    CO_CHECK_EQ(co_chan_try_recv(out, NULL), -EAGAIN);
    co_mutex_unlock(&mutex);
    co_cancel(select);
    CO_CHECK_EQ(co_await select, 2);
    CO_CHECK(status == 0 && item == 5 && co_mutex_try_lock(&mutex) == 0);
    co_chan_free(in);
    co_chan_free(out);
}

CO_TEST(the_shortest_timer_wins_when_nothing_else_can)
{
    co_chan(int) chan = co_chan_new(int, 0);
    int status = 1;
    int64_t start = co_now();
    CO_CHECK_EQ(co_await co_select(&status, co_after(co_forever()), co_chan_recv(chan, NULL),
                                   co_after(co_ms(2)), co_after(co_seconds(3600))),
                2);
    CO_CHECK(status == 0 && co_now() - start >= co_ms(2).ns);
    CO_CHECK_EQ(co_await co_select(NULL, co_after(co_us(1))), 0);
    CO_CHECK_EQ(co_await co_select(NULL, co_chan_send(chan, 1), co_after(co_ns(0))), 1);
    CO_CHECK_EQ(co_chan_try_recv(chan, NULL), -EAGAIN);
    co_chan_free(chan);
}

CO_TEST(a_select_meets_another_select_but_never_itself)
{
    co_chan(int) chan = co_chan_new(int, 0);
    int mine = 0, theirs = 0;
    co_job(int) other =
        co_spawn(co_select(NULL, co_chan_send(chan, 1), co_chan_recv(chan, &theirs)));
    co_await co_pause();
    int picked = co_await co_select(NULL, co_chan_send(chan, 2), co_chan_recv(chan, &mine));
    CO_CHECK_EQ(co_await other, 1 - picked);
    CO_CHECK(picked ? mine == 1 && theirs == 0 : mine == 0 && theirs == 2);
    co_chan_free(chan);
}

CO_TEST(a_closed_channel_is_picked_and_a_null_one_never)
{
    co_chan(int) chan = co_chan_new(int, 0);
    co_chan(int) none = NULL;
    int status = 0;
    co_job(int) select = co_spawn(co_select(&status, co_chan_recv(none, NULL),
                                            co_chan_send(none, 1), co_chan_recv(chan, NULL)));
    co_await co_pause();
    co_chan_free(chan);
    CO_CHECK(co_await select == 2 && status == -EPIPE);
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_select_array(NULL, NULL, 0)), -ETIMEDOUT);
}

CO_TRACKED_TEST(a_cancelled_or_destroyed_select_does_no_case)
{
    co_chan(large) chan = co_chan_new(large, 0);
    int status = 0;
    co_job(int) select = co_spawn(co_select(&status, co_chan_send(chan, large_of(1))));
    co_await co_pause();
    co_cancel(select);
    CO_CHECK(co_await select == -ECANCELED && status == -ECANCELED);
    co_destroy(co_as_task(co_select(NULL, co_chan_send(chan, large_of(2)))));
    co_destroy(started(co_select(NULL, co_chan_send(chan, large_of(3)), co_after(co_us(1)))));
    co_await co_ms(1);
    CO_CHECK_EQ(co_chan_try_recv(chan, NULL), -EAGAIN);

    large item;
    co_task(int) woken = started(co_select(NULL, co_chan_recv(chan, &item)));
    CO_CHECK_EQ(co_chan_try_send(chan, large_of(4)), 0);
    co_destroy(woken);
    CO_CHECK(co_chan_try_recv(chan, &item) == 0 && id_of(item) == 4);
    co_chan_free(chan);
}

CO_TEST(an_array_may_hold_thousands_of_cases)
{
    enum { CHANNELS = 2000 };
    static co_chan(int) chans[CHANNELS];
    static co_sync_wait cases[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        chans[i * 7 % CHANNELS] = co_chan_new(int, 0);
    for (int target = 0, item; target < CHANNELS; target += 333) {
        for (int i = 0; i < CHANNELS; i++)
            cases[i] = co_chan_recv(chans[i], &item);
        co_job(int) sender = co_spawn(co_chan_send(chans[target], -target));
        CO_CHECK_EQ(co_await co_select_array(NULL, cases, CHANNELS), target);
        CO_CHECK(item == -target && co_await sender == 0);
    }
    for (int i = 0; i < CHANNELS; i++)
        co_chan_free(chans[i]);
}

CO_TRACKED_TEST(a_select_that_need_not_wait_frees_the_items_that_it_did_not_send)
{
    co_chan(large) open = co_chan_new(large, 1);
    co_chan(large) full = co_chan_new(large, 0);
    large item;
    for (int i = 0; i < 20; i++) {
        int status = 1;
        CO_CHECK_EQ(co_await co_select(&status, co_chan_send(full, large_of(0)),
                                       co_chan_send(open, large_of(i))),
                    1);
        CO_CHECK_EQ(co_await co_shield(co_select(NULL, co_chan_recv(open, &item),
                                                 co_chan_send(full, large_of(0)))),
                    0);
        CO_CHECK(status == 0 && id_of(item) == i);
    }
    co_chan_free(open);
    co_chan_free(full);
}
