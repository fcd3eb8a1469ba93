/* sequences.c: generators and streams. */
#include "park.h"

static co_generator(int) count(int from, int to)
{
    co_defer note("closed", 0);
    for (int i = from; i < to; i++)
        co_yield i;
}

static co_generator(int) failing(int code)
{
    co_yield 1;
    co_throw code;
}

static co_stream(int) slow_count(int to)
{
    co_defer note("stream-closed", 0);
    for (int i = 0; i < to; i++)
        co_yield (int) co_await park(i);
}

static int first_above(int limit)
{
    co_foreach (int item, count(0, 100))
        if (item > limit)
            return note("found", item);
    return -1;
}

CO_PLAIN_TEST(leaving_a_loop_early_cleans_up_there_and_then)
{
    co_test_track_frames();
    CO_CHECK_EQ(first_above(2), 3);
    CHECK_TRACE("found closed");
    co_generator(int) held = count(0, 9);
    co_foreach (const long item, held) {
        if (item == 0)
            continue;
        co_foreach (__auto_type inner, count(5, 9))
            if (inner == 6)
                goto out;
    }
out:
    note("out", 0);
    CHECK_TRACE("closed closed out");
    CO_CHECK(!held);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

PARKING_TEST(a_coroutine_may_suspend_inside_a_loop_over_a_sequence)
{
    long sum = 0;
    co_foreach (int item, count(1, (int)co_await park(4))) {
        const int *address = &item;
        co_foreach (int inner, slow_count(5)) {
            if (inner == 2)
                break;
            sum += co_await park(10) * *address + inner;
        }
    }
    CO_CHECK_EQ(sum, 123);
    CHECK_TRACE("stream-closed stream-closed stream-closed closed");
}

PARKING_TEST(what_a_sequence_threw_is_thrown_again_in_a_coroutine)
{
    int item, caught = 0;
    co_generator(int) generator = failing(4);
    co_defer co_destroy(generator);
    co_try {
        while (co_next(generator, &item))
            note("next", 0);
    }
    co_catch (int code) {
        caught += code;
    }
    co_try {
        co_foreach (int each, failing(30))
            note("each", each);
    }
    co_catch (int code) {
        caught += code;
    }
    CO_CHECK_EQ(caught, 34);
    CHECK_TRACE("next each");
    co_return;
}

CO_PLAIN_TEST(ordinary_code_polls_for_a_failure_or_aborts)
{
    int item;
    co_generator(int) generator = failing(6);
    CO_CHECK_EQ(co_poll_next(generator, &item), CO_ITEM);
    CO_CHECK_EQ(co_poll_next(generator, &item), CO_FAILED);
    CO_CHECK_EQ(co_poll_next(generator, &item), CO_FAILED);
    CO_CHECK(co_done(generator) && co_error(generator) == 6);
    CO_CHECK_ABORTS("code 6", co_next(generator, &item));
    CO_CHECK_ABORTS("code 7", co_foreach (int each, failing(7)) note("item", each));
    co_destroy(generator);
}

static co_generator(int) nested(int depth, int items)
{
    if (depth)
        co_yield_from nested(depth - 1, items);
    for (int i = 0; !depth && i < items; i++)
        co_yield i;
}

CO_PLAIN_TEST(delegation_takes_no_stack_and_no_time_per_level)
{
    co_test_track_frames();
    long items = 0;
    co_foreach (int item, nested(200000, 200000))
        items += item == items;
    CO_CHECK_EQ(items, 200000);
    co_foreach (int item, nested(200000, 2))
        if (item == 0)
            break;
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static co_stream(int) passing_on(co_stream(int) source)
{
    co_yield_from count(7, 8);
    co_yield_from source;
    co_try {
        co_yield_from failing(3);
    }
    co_catch (int code) {
        co_yield 10 * code;
    }
}

PARKING_TEST(a_stream_passes_on_generators_streams_and_ones_already_begun)
{
    int item, digits = 0;
    co_stream(int) begun = slow_count(3);
    CO_CHECK(co_await co_next(begun, &item) && item == 0);
    co_stream(int) all = passing_on(begun);
    while (co_await co_next(all, &item))
        digits = 10 * digits + item;
    CO_CHECK_EQ(digits, 71240);
    CO_CHECK(!co_await co_next(all, &item) && co_done(all));
    co_destroy(all);
}

static co_stream(int) piped(int depth)
{
    if (!depth)
        co_yield_from slow_count(3);
    else
        co_foreach (int item, piped(depth - 1))
            co_yield item + 1;
}

PARKING_TEST(a_deep_pipeline_of_streams_runs_and_ends_in_constant_stack)
{
    co_foreach (int item, piped(200000))
        if (item == 200001)
            break;
    CHECK_TRACE("stream-closed");
}

static co_task(void) read_one(co_stream(int) *stream)
{
    int item;
    co_await co_next(*stream, &item);
}

CO_PLAIN_TEST(a_stream_keeps_its_item_when_its_reader_is_destroyed)
{
    int item = -1;
    co_stream(int) stream = slow_count(2);
    co_task(void) reader = read_one(&stream);
    co_resume(reader);
    co_destroy(reader);
    CO_CHECK_EQ(co_poll_next(stream, &item), CO_PENDING);
    co_resume(parked);
    CO_CHECK(co_poll_next(stream, &item) == CO_ITEM && item == 0);
    co_destroy(stream);
}

struct wide {
    _Alignas(64) char bytes[8192];
};

static co_generator(struct wide) wides(void)
{
    struct wide wide = {{0}};
    for (; wide.bytes[8191] < 3; wide.bytes[8191]++)
        co_yield wide;
}

CO_PLAIN_TEST(items_may_be_large_and_over_aligned)
{
    co_test_track_frames();
    int sum = 0;
    co_foreach (struct wide wide, wides())
        sum += wide.bytes[8191];
    struct wide wide;
    co_generator(struct wide) generator = wides();
    while (co_next(generator, &wide))
        sum += wide.bytes[8191];
    co_destroy(generator);
    CO_CHECK_EQ(sum, 6);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static co_generator(int) evens(co_generator(int) source)
{
    co_foreach (int item, source)
        if (item % 2 == 0)
            co_yield item;
}

static co_generator(int) pairs(void)
{
    co_defer note("pairs-closed", 0);
    co_generator(int) outer = count(0, 9);
    co_foreach (int tens, outer) {
        co_generator(int) inner = count(0, 9);
        co_foreach (int ones, inner)
            co_yield 10 * tens + ones;
    }
}

CO_PLAIN_TEST(leaving_a_visible_generator_ends_the_sequences_that_it_is_reading)
{
    co_test_track_frames();
    co_foreach (int item, pairs())
        if (item == 1)
            break;
    CHECK_TRACE("closed closed pairs-closed");
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

CO_PLAIN_TEST(a_visible_generator_allocates_nothing_when_optimised)
{
    co_test_track_frames();
    int sum = 0;
    co_foreach (int item, count(0, 5))
        sum += item;
#if defined(__OPTIMIZE__) && !defined(ALWAYS_FRAMES)
    CO_CHECK_EQ(co_test_total_frames(), 0);
#endif
    co_foreach (int item, evens(count(0, 5)))
        sum += item;
    CO_CHECK_EQ(sum, 16);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

struct holder {
    co_generator(int) items;
};

static co_generator(int) just_one(void) { co_yield 1; }

static co_task(bool) empties(struct holder holder)
{
    co_await park(0);
    co_foreach (int item, holder.items)
        co_await park(item);
    co_return !holder.items;
}

PARKING_TEST(a_member_that_a_loop_takes_over_stays_null)
{
    CO_CHECK(co_await empties((struct holder){just_one()}));
}

static co_generator(int (*)[2]) rows_of(int (*rows)[2], int count)
{
    while (count--)
        co_yield rows++;
}

PARKING_TEST(a_loop_variable_may_be_deduced_as_any_type)
{
    int grid[2][2] = {{1, 2}, {3, 4}}, sum = 0;
    co_foreach (const __auto_type row, rows_of(grid, 2))
        sum += (int)co_await park((*row)[0]) * (*row)[1];
    CO_CHECK_EQ(sum, 14);
}
