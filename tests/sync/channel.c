/* Channels on one thread: order, capacity, closing, and what cancelling or destroying leaves. */
#include "common.h"

static const size_t capacities[] = {0, 1, 3, 64, CO_UNBOUNDED};
enum { CAPACITIES = sizeof capacities / sizeof *capacities };

static co_task(void) count_into(co_chan(int) chan, int count)
{
    for (int i = 0; i < count; i++)
        CO_CHECK_EQ(co_await co_chan_send(chan, i), 0);
    co_chan_close(chan);
}

CO_TRACKED_TEST(items_arrive_in_order_at_every_capacity)
{
    for (int c = 0; c < CAPACITIES; c++) {
        co_chan(int) chan = co_chan_new(int, capacities[c]);
        co_job(void) sender = co_spawn(count_into(chan, 5000));
        int item, expected = 0;
        while (co_await co_chan_recv(chan, &item) == 0)
            CO_CHECK_EQ(item, expected++);
        CO_CHECK_EQ(expected, 5000);
        co_await sender;
        co_chan_free(chan);
    }
}

CO_PLAIN_TEST(a_bounded_channel_holds_exactly_its_capacity)
{
    for (size_t capacity = 0; capacity < 20; capacity++) {
        co_chan(size_t) chan = co_chan_new(size_t, capacity);
        size_t item = 99;
        CO_CHECK_EQ(co_chan_try_recv(chan, &item), -EAGAIN);
        CO_CHECK_EQ(item, 99);
        for (size_t i = 0; i < capacity; i++)
            CO_CHECK_EQ(co_chan_try_send(chan, i), 0);
        CO_CHECK_EQ(co_chan_try_send(chan, 0), -EAGAIN);
        CO_CHECK_EQ(co_chan_count(chan), capacity);
        co_chan_free(chan);
    }
}

CO_PLAIN_TEST(an_unbounded_channel_keeps_its_order_as_it_grows)
{
    co_chan(int) chan = co_chan_new(int, CO_UNBOUNDED);
    int sent = 0, received = 0, item;
    while (sent < 100000) {
        for (int i = 0; i < 7; i++)
            CO_CHECK_EQ(co_chan_try_send(chan, sent++), 0);
        for (int i = 0; i < 3; i++) {
            CO_CHECK_EQ(co_chan_try_recv(chan, &item), 0);
            CO_CHECK_EQ(item, received++);
        }
    }
    co_chan_free(chan);
}

CO_TRACKED_TEST(an_unbounded_channel_gives_back_the_memory_of_a_burst)
{
    co_chan(long) chan = co_chan_new(long, CO_UNBOUNDED);
    long before = co_test_live_frames();
    for (int i = 0; i < 100000; i++)
        CO_CHECK_EQ(co_chan_try_send(chan, i), 0);
    while (co_chan_try_recv(chan, NULL) == 0) {
    }
    co_destroy(started(co_chan_recv(chan, NULL)));
    CO_CHECK_EQ(co_test_live_frames(), before);
    CO_CHECK_EQ(co_await co_chan_send(chan, 1), 0);
    co_chan_free(chan);
}

CO_PLAIN_TEST(an_impossible_capacity_gives_null) { CO_CHECK(!co_chan_new(int, SIZE_MAX / 2)); }

CO_TEST(a_rendezvous_send_waits_for_a_receiver)
{
    co_chan(int) chan = co_chan_new(int, 0);
    co_task(int) send = started(co_chan_send(chan, 5));
    co_await co_pause();
    CO_CHECK(!co_done(send));
    int item = 0;
    CO_CHECK_EQ(co_chan_try_recv(chan, &item), 0);
    CO_CHECK(!co_done(send)); /* never resumed inside the receiver */
    co_await co_pause();
    CO_CHECK_EQ(co_result(send), 0);
    CO_CHECK_EQ(item, 5);
    co_destroy(send);
    co_chan_free(chan);
}

CO_TEST(waiters_are_served_in_the_order_they_came)
{
    co_chan(int) chan = co_chan_new(int, 1);
    co_job(int) jobs[4];
    int items[4], item;
    for (int i = 0; i < 4; i++)
        jobs[i] = co_spawn(co_chan_recv(chan, &items[i]));
    co_await co_pause();
    for (int i = 0; i < 5; i++)
        CO_CHECK_EQ(co_chan_try_send(chan, i), 0);
    for (int i = 0; i < 4; i++) {
        CO_CHECK_EQ(co_await jobs[i], 0);
        CO_CHECK_EQ(items[i], i);
    }

    for (int i = 0; i < 4; i++)
        jobs[i] = co_spawn(co_chan_send(chan, 5 + i));
    co_await co_pause();
    for (int i = 4; i < 9; i++) {
        CO_CHECK_EQ(co_chan_try_send(chan, -1), -EAGAIN);
        CO_CHECK_EQ(co_chan_try_recv(chan, &item), 0);
        CO_CHECK_EQ(item, i);
    }
    for (int i = 0; i < 4; i++)
        CO_CHECK_EQ(co_await jobs[i], 0);
    co_chan_free(chan);
}

CO_TRACKED_TEST(closing_wakes_everyone_and_keeps_the_queued_items)
{
    co_chan(large) full = co_chan_new(large, 2);
    co_chan(large) empty = co_chan_new(large, 2);
    co_job(int) senders[5];
    co_job(int) receivers[5];
    for (int i = 0; i < 5; i++) {
        senders[i] = co_spawn(co_chan_send(full, large_of(i)));
        receivers[i] = co_spawn(co_chan_recv(empty, NULL));
    }
    co_await co_pause();
    co_chan_close(full);
    co_chan_close(full);
    co_chan_close(empty);
    for (int i = 0; i < 5; i++) {
        CO_CHECK_EQ(co_await senders[i], i < 2 ? 0 : -EPIPE);
        CO_CHECK_EQ(co_await receivers[i], -EPIPE);
    }
    large item;
    for (int i = 0; i < 2; i++) {
        CO_CHECK_EQ(co_await co_chan_recv(full, &item), 0);
        CO_CHECK_EQ(id_of(item), i);
        CO_CHECK_EQ(co_await co_chan_send(full, item), -EPIPE);
    }
    CO_CHECK_EQ(co_await co_chan_recv(full, &item), -EPIPE);
    CO_CHECK_EQ(co_chan_try_recv(full, &item), -EPIPE);
    CO_CHECK_EQ(co_chan_try_send(full, item), -EPIPE);
    co_chan_free(full);
    co_chan_free(empty);
}

CO_TRACKED_TEST(a_channel_may_be_freed_before_those_it_woke_resume)
{
    co_chan(large) chan = co_chan_new(large, 1);
    large item;
    co_job(int) lucky = co_spawn(co_chan_recv(chan, &item));
    co_job(int) late = co_spawn(co_chan_recv(chan, NULL));
    co_await co_pause();
    CO_CHECK_EQ(co_chan_try_send(chan, large_of(3)), 0);
    co_chan_free(chan);
    co_cancel(lucky);
    co_cancel(late);
    CO_CHECK_EQ(co_await lucky, 0);
    CO_CHECK_EQ(co_await late, -EPIPE);
    CO_CHECK_EQ(id_of(item), 3);
}

CO_TEST(a_cancelled_wait_sends_and_takes_nothing)
{
    co_chan(int) chan = co_chan_new(int, 1);
    int item = 0;
    co_job(int) parked = co_spawn(co_chan_recv(chan, &item));
    co_await co_pause();
    co_cancel(parked);
    CO_CHECK_EQ(co_await parked, -ECANCELED);

    co_job(int) could_send = co_spawn(co_chan_send(chan, 1));
    co_cancel(could_send);
    CO_CHECK_EQ(co_await could_send, -ECANCELED);
    CO_CHECK_EQ(co_chan_try_send(chan, 7), 0);

    co_job(int) could_take = co_spawn(co_chan_recv(chan, &item));
    co_cancel(could_take);
    CO_CHECK_EQ(co_await could_take, -ECANCELED);
    CO_CHECK_EQ(item, 0);
    CO_CHECK_EQ(co_chan_try_recv(chan, &item), 0);
    CO_CHECK_EQ(item, 7);
    co_chan_free(chan);
}

static co_task(void) receive_twice(co_chan(int) chan)
{
    int item = 0;
    CO_CHECK_EQ(co_await co_chan_recv(chan, &item), 0);
    CO_CHECK_EQ(co_await co_chan_recv(chan, &item), -ECANCELED);
    CO_CHECK_EQ(item, 1);
}

CO_TEST(an_item_that_beats_a_cancel_is_delivered)
{
    co_chan(int) chan = co_chan_new(int, 1);
    co_job(void) receiver = co_spawn(receive_twice(chan));
    co_await co_pause();
    CO_CHECK_EQ(co_chan_try_send(chan, 1), 0);
    CO_CHECK_EQ(co_chan_try_send(chan, 2), 0);
    co_cancel(receiver);
    co_await receiver;
    CO_CHECK_EQ(co_chan_count(chan), 1);
    co_chan_free(chan);
}

CO_TRACKED_TEST(a_timeout_sends_and_takes_nothing)
{
    co_chan(large) chan = co_chan_new(large, 0);
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_chan_send(chan, large_of(1))), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_chan_recv(chan, NULL)), -ETIMEDOUT);
    CO_CHECK_EQ(co_chan_try_send(chan, large_of(2)), -EAGAIN);
    co_chan_free(chan);
}

CO_TRACKED_TEST(an_item_goes_back_to_the_front_when_its_receiver_is_destroyed)
{
    for (int c = 0; c < CAPACITIES; c++) {
        co_chan(large) chan = co_chan_new(large, capacities[c]);
        large item = large_of(-1);
        co_task(int) first = started(co_chan_recv(chan, &item));
        co_task(int) second = started(co_chan_recv(chan, &item));
        CO_CHECK_EQ(co_chan_try_send(chan, large_of(0)), 0);
        co_destroy(first); /* so the second has it */
        int sent = 1;
        while (sent < 100 && co_chan_try_send(chan, large_of(sent)) == 0)
            sent++;
        co_destroy(second);
        co_await co_pause();
        CO_CHECK_EQ(id_of(item), -1);
        CO_CHECK_EQ(co_chan_count(chan), sent);
        for (int i = 0; i < sent; i++) {
            CO_CHECK_EQ(co_await co_chan_recv(chan, &item), 0);
            CO_CHECK_EQ(id_of(item), i);
        }
        co_chan_free(chan);
    }
}

CO_TRACKED_TEST(an_item_with_no_memory_to_go_back_is_left_with_its_receiver)
{
    co_chan(int) chan = co_chan_new(int, 0);
    int item = 0;
    co_task(int) receiver = started(co_chan_recv(chan, &item));
    CO_CHECK_EQ(co_await co_chan_send(chan, 4), 0);
    co_test_fail_frame(1);
    co_destroy(receiver);
    CO_CHECK_EQ(item, 4);
    CO_CHECK_EQ(co_chan_count(chan), 0);
    co_chan_free(chan);
}

CO_TRACKED_TEST(a_large_item_is_freed_however_its_send_ends)
{
    co_chan(large) chan = co_chan_new(large, 1);
    CO_CHECK_EQ(co_await co_chan_send(chan, large_of(1)), 0);
    CO_CHECK_EQ(co_chan_try_send(chan, large_of(2)), -EAGAIN);
    co_destroy(co_as_task(co_chan_send(chan, large_of(3))));
    co_destroy(started(co_chan_send(chan, large_of(4))));
    co_test_fail_frame(1);
    CO_CHECK_EQ(co_await co_chan_send(chan, large_of(5)), -ENOMEM);
    co_test_fail_frame(2);
    CO_CHECK_EQ(co_error(co_as_task(co_chan_send(chan, large_of(6)))), -ENOMEM);
    co_chan_free(chan);
}

static co_sync_wait send_from_a_dead_frame(co_chan(large) chan, int id)
{
    large local = large_of(id);
    return co_chan_send(chan, local);
}

CO_TRACKED_TEST(a_send_keeps_the_value_it_was_given)
{
    co_chan(large) chan = co_chan_new(large, 0);
    co_sync_wait sends[3];
    for (int i = 0; i < 3; i++)
        sends[i] = send_from_a_dead_frame(chan, i);
    for (int i = 0; i < 3; i++) {
        large item;
        co_job(int) receiver = co_spawn(co_chan_recv(chan, &item));
        CO_CHECK_EQ(co_await sends[i], 0);
        CO_CHECK_EQ(co_await receiver, 0);
        CO_CHECK_EQ(id_of(item), i);
    }
    co_chan_free(chan);
}

static co_task(int) slowly(int value)
{
    co_await co_pause();
    co_return value;
}

CO_TEST(a_value_is_converted_and_each_argument_evaluated_once)
{
    co_chan(double) chans[1] = {co_chan_new(double, 4)};
    int index = 0, value = 3;
    double items[2], *next = items;
    CO_CHECK_EQ(co_await co_chan_send(chans[index++], value++), 0);
    CO_CHECK_EQ(co_await co_chan_send(chans[--index], co_await slowly(value)), 0);
    CO_CHECK_EQ(co_await co_chan_recv(chans[index++], next++), 0);
    CO_CHECK_EQ(co_chan_try_recv(chans[--index], next++), 0);
    CO_CHECK(index == 0 && next == items + 2 && items[0] == 3.0 && items[1] == 4.0);
    co_chan_free(chans[0]);
}

#define CHECK_ITEMS_OF_SIZE(size)                                                                  \
    do {                                                                                           \
        typedef struct {                                                                           \
            char bytes[size];                                                                      \
        } item;                                                                                    \
        item sent, received[2];                                                                    \
        for (int i = 0; i < (size); i++)                                                           \
            sent.bytes[i] = (char)(i + 1);                                                         \
        co_chan(item) chan = co_chan_new(item, 1);                                                 \
        co_job(int) receiver = co_spawn(co_chan_recv(chan, &received[0]));                         \
        co_wait(co_pause());                                                                       \
        CO_CHECK(co_chan_try_send(chan, sent) == 0 && co_chan_try_send(chan, sent) == 0);          \
        CO_CHECK(co_wait(receiver) == 0 && co_chan_try_recv(chan, &received[1]) == 0);             \
        CO_CHECK(!memcmp(&sent, &received[0], size) && !memcmp(&sent, &received[1], size));        \
        co_chan_free(chan);                                                                        \
    } while (0)

CO_PLAIN_TEST(items_of_every_size_arrive_whole)
{
    CHECK_ITEMS_OF_SIZE(1);
    CHECK_ITEMS_OF_SIZE(7);
    CHECK_ITEMS_OF_SIZE(32);
    CHECK_ITEMS_OF_SIZE(33);
    CHECK_ITEMS_OF_SIZE(255);
    CHECK_ITEMS_OF_SIZE(70000);
}

static void *double_each(void *context)
{
    co_chan(int) *chans = context;
    int item, status;
    while ((status = co_wait(co_chan_recv(chans[0], &item))) == 0)
        CO_CHECK_EQ(co_wait(co_select(NULL, co_chan_send(chans[1], 2 * item))), 0);
    CO_CHECK_EQ(status, -ECANCELED);
    return NULL;
}

CO_TEST(a_fiber_and_a_task_share_a_channel)
{
    co_chan(int) chans[] = {co_chan_new(int, 0), co_chan_new(int, 0)};
    co_job(void *) fiber = co_spawn_fiber(double_each, chans, 0);
    for (int i = 0, item; i < 100; i++) {
        CO_CHECK_EQ(co_await co_chan_send(chans[0], i), 0);
        CO_CHECK_EQ(co_await co_chan_recv(chans[1], &item), 0);
        CO_CHECK_EQ(item, 2 * i);
    }
    co_cancel(fiber);
    co_await fiber;
    co_chan_free(chans[0]);
    co_chan_free(chans[1]);
}

static co_task(void) raise_flag(bool *flag)
{
    *flag = true;
    co_return;
}

CO_TEST(a_job_that_polls_a_closed_channel_still_gives_way)
{
    co_chan(int) chan = co_chan_new(int, 1);
    bool others_ran = false;
    co_chan_close(chan);
    co_detach(co_spawn(raise_flag(&others_ran)));
    while (!others_ran)
        CO_CHECK_EQ(co_await co_chan_recv(chan, NULL), -EPIPE);
    co_chan_free(chan);
}

CO_TEST(a_job_whose_channel_is_always_ready_still_gives_way)
{
    co_chan(int) chan = co_chan_new(int, 1);
    bool others_ran = false;
    co_detach(co_spawn(raise_flag(&others_ran)));
    for (int i = 0, item; !others_ran; i++) {
        CO_CHECK_EQ(co_await co_chan_send(chan, i), 0);
        CO_CHECK_EQ(co_await co_chan_recv(chan, &item), 0);
        CO_CHECK_EQ(item, i);
    }
    co_chan_free(chan);
}
