/* Channels, select and futures, on one thread and on a pool. */
#include "timed.h"

typedef struct record {
    long fields[32];
} record;

typedef struct request {
    long number;
    co_future(long) reply;
} request;

static co_task(void) relay(co_chan(long) from, co_chan(long) to)
{
    long item;
    while (co_await co_chan_recv(from, &item) == 0)
        co_await co_chan_send(to, item);
}

static co_task(void) produce(co_chan(long) to, long count)
{
    for (long i = 0; i < count; i++)
        co_await co_chan_send(to, i);
}

static co_task(long) ping_pong(size_t capacity)
{
    co_chan(long) ping = co_chan_new(long, capacity);
    co_chan(long) pong = co_chan_new(long, capacity);
    co_detach(co_spawn(relay(ping, pong)));
    long sum = 0, item;
    for (long i = 0; i < PING_PONGS; i++) {
        co_await co_chan_send(ping, i);
        co_await co_chan_recv(pong, &item);
        sum += item;
    }
    CHECK(sum == sum_below(PING_PONGS));
    co_return 2L * PING_PONGS;
}

static co_task(long) bulk(long producers)
{
    co_chan(long) numbers = co_chan_new(long, BULK_CAPACITY);
    for (int i = 0; i < producers; i++)
        co_detach(co_spawn(produce(numbers, BULK_ITEMS / producers)));
    long sum = 0, item;
    for (long i = 0; i < BULK_ITEMS; i++) {
        co_await co_chan_recv(numbers, &item);
        sum += item;
    }
    CHECK(sum == producers * sum_below(BULK_ITEMS / producers));
    co_return BULK_ITEMS;
}

static co_task(long) unbounded(void)
{
    co_chan(long) numbers = co_chan_new(long, CO_UNBOUNDED);
    long sum = 0, item;
    for (long batch = 0; batch < BULK_ITEMS / BATCH; batch++) {
        co_await produce(numbers, BATCH);
        for (long i = 0; i < BATCH; i++) {
            co_await co_chan_recv(numbers, &item);
            sum += item;
        }
    }
    CHECK(sum == BULK_ITEMS / BATCH * sum_below(BATCH));
    co_return BULK_ITEMS;
}

static co_task(void) produce_records(co_chan(record) to)
{
    record item = {0};
    for (long i = 0; i < BULK_ITEMS; i++) {
        item.fields[31] = i;
        co_await co_chan_send(to, item);
    }
}

static co_task(long) large(void)
{
    co_chan(record) records = co_chan_new(record, BULK_CAPACITY);
    co_detach(co_spawn(produce_records(records)));
    long sum = 0;
    record item;
    for (long i = 0; i < BULK_ITEMS; i++) {
        co_await co_chan_recv(records, &item);
        sum += item.fields[31];
    }
    CHECK(sum == sum_below(BULK_ITEMS));
    co_return BULK_ITEMS;
}

static co_chan(long) counting_channel(void)
{
    co_chan(long) numbers = co_chan_new(long, 1);
    co_detach(co_spawn(produce(numbers, PING_PONGS)));
    return numbers;
}

static co_task(long) select_two(void)
{
    co_chan(long) left = counting_channel();
    co_chan(long) right = counting_channel();
    long sum = 0, item;
    for (long i = 0; i < 2L * PING_PONGS; i++) {
        co_await co_select(NULL, co_chan_recv(left, &item), co_chan_recv(right, &item));
        sum += item;
    }
    CHECK(sum == 2 * sum_below(PING_PONGS));
    co_return 2L * PING_PONGS;
}

static co_task(long) select_timer(void)
{
    co_chan(long) numbers = counting_channel();
    long sum = 0, item;
    for (long i = 0; i < PING_PONGS; i++)
        if (co_await co_select(NULL, co_chan_recv(numbers, &item), co_after(co_seconds(10))) == 0)
            sum += item;
    CHECK(sum == sum_below(PING_PONGS));
    co_return PING_PONGS;
}

static co_task(void) answer(co_chan(request) requests)
{
    request next;
    while (co_await co_chan_recv(requests, &next) == 0) {
        co_future_set(next.reply, next.number);
        co_future_free(next.reply);
    }
}

static co_task(long) future(void)
{
    co_chan(request) requests = co_chan_new(request, 1);
    co_detach(co_spawn(answer(requests)));
    long sum = 0, value;
    for (long i = 0; i < PING_PONGS; i++) {
        co_future(long) reply = co_future_new(long);
        co_await co_chan_send(requests, (request){i, co_future_share(reply)});
        co_await co_future_get(reply, &value);
        co_future_free(reply);
        sum += value;
    }
    CHECK(sum == sum_below(PING_PONGS));
    co_return PING_PONGS;
}

int main(int argc, char **argv)
{
    if (wants(argc, argv, "channel"))
        return time_on(1, argv[1], ping_pong(1));
    if (wants(argc, argv, "rendezvous"))
        return time_on(1, argv[1], ping_pong(0));
    if (wants(argc, argv, "channel_bulk"))
        return time_on(1, argv[1], bulk(1));
    if (wants(argc, argv, "unbounded"))
        return time_on(1, argv[1], unbounded());
    if (wants(argc, argv, "large"))
        return time_on(1, argv[1], large());
    if (wants(argc, argv, "select"))
        return time_on(1, argv[1], select_two());
    if (wants(argc, argv, "select_timer"))
        return time_on(1, argv[1], select_timer());
    if (wants(argc, argv, "future"))
        return time_on(1, argv[1], future());
    if (wants(argc, argv, "pool_channel"))
        return time_on(2, argv[1], ping_pong(1));
    if (wants(argc, argv, "pool_bulk"))
        return time_on(2, argv[1], bulk(1));
    if (wants(argc, argv, "pool_fan_in"))
        return time_on(2, argv[1], bulk(8));
    return usage("channel rendezvous channel_bulk unbounded large select select_timer future "
                 "pool_channel pool_bulk pool_fan_in");
}
