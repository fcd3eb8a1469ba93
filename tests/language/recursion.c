/* recursion.c: tasks that await themselves, which are lowered to jumps once they have frames. */
#include "park.h"
#include <errno.h>

enum { SEEDS = 300, DEPTH = 7 };

static unsigned long history; /* a hash of everything that happened, in order */
static long open_calls;
static unsigned waits_in_16, throws_in_64;

static unsigned mix(unsigned value) { return (value ^ value >> 15) * 0x2C1B3C6DU + 12345; }
static void record(unsigned long event) { history = history * 1000003 + event; }
static bool waits(unsigned seed) { return seed >> 8 & 15 && (seed >> 8 & 15) <= waits_in_16; }
static bool throws(unsigned seed) { return (seed >> 20 & 63) < throws_in_64; }

typedef struct {
    int sum;
    float share;
} totals;

static co_task(totals) walk(const unsigned seed, int depth, const char *unused)
{
    const int own = (int)(seed % 100);
    totals all = {own, 0.5F};
    (void)unused;
    open_calls++;
    co_defer open_calls--, record(seed);
    if (waits(seed))
        co_await park(0);
    if (throws(seed))
        co_throw own + 1;
    if (depth-- == 0)
        co_return all;
    for (unsigned i = 0; i < seed >> 30; i++) {
        co_try {
            all.sum += (co_await walk(mix(seed + i), depth, NULL)).sum;
        }
        co_catch (int code) {
            record((unsigned)code);
            if (code < 0 || code % 2)
                co_throw code;
        }
    }
    if (seed & 1 << 16) {
        co_task(totals) later = walk(mix(~seed), depth, NULL);
        all.sum += (co_await later).sum;
    } else {
        all.share += (co_await walk(mix(~seed), depth, NULL)).share;
    }
    all.sum += own;
    co_return all;
}

/* The same in plain C. Gives the code that it throws, or 0. */
static int model(unsigned seed, int depth, totals *all)
{
    int own = (int)(seed % 100), code = throws(seed) ? own + 1 : 0;
    totals child;
    *all = (totals){own, 0.5F};
    for (unsigned i = 0; !code && depth && i < seed >> 30; i++) {
        code = model(mix(seed + i), depth - 1, &child);
        if (code)
            record((unsigned)code);
        else
            all->sum += child.sum;
        code = code % 2 ? code : 0;
    }
    if (!code && depth && !(code = model(mix(~seed), depth - 1, &child))) {
        all->sum += own + (seed & 1 << 16 ? child.sum : 0);
        all->share += seed & 1 << 16 ? 0 : child.share;
    }
    record(seed);
    return code;
}

static co_task(totals) begin(unsigned number)
{
    waits_in_16 = (unsigned[]){0, 1, 8, 15}[number % 4];
    throws_in_64 = (unsigned[]){0, 1, 4}[number % 3];
    history = 0;
    return walk(mix(mix(number)), DEPTH, NULL);
}

CO_PLAIN_TEST(a_recursion_does_what_plain_c_does_however_often_it_waits)
{
    for (unsigned number = 0; number < SEEDS; number++) {
        co_task(totals) task = begin(number);
        drive(co_handle_of(task));
        unsigned long seen = history;
        totals expected;
        history = 0;
        int code = model(mix(mix(number)), DEPTH, &expected);
        CO_CHECK(seen == history);
        CO_CHECK_EQ(co_error(task), code);
        if (!code) {
            CO_CHECK_EQ(co_result(task).sum, expected.sum);
            CO_CHECK(co_result(task).share == expected.share);
        }
        co_destroy(task);
    }
    CO_CHECK(parks > SEEDS);
}

CO_PLAIN_TEST(a_recursion_can_be_destroyed_at_any_wait)
{
    co_test_track_frames();
    for (unsigned number = 0; number < SEEDS; number++) {
        co_task(totals) task = begin(number);
        co_resume(task);
        for (unsigned steps = number / 4; steps && !co_done(task); steps--)
            co_resume(parked);
        co_destroy(task);
        CO_CHECK_EQ(open_calls, 0);
        CO_CHECK_EQ(co_test_live_frames(), 0);
    }
}

CO_PLAIN_TEST(a_recursion_throws_wherever_a_frame_is_refused)
{
    co_test_track_frames();
    int refusals = 0;
    for (unsigned number = 3; number < 12 * SEEDS; number += 12) {
        co_task(totals) task = begin(number);
        co_test_fail_frame(1 + (int)number / 12 % 8);
        drive(co_handle_of(task));
        CO_CHECK(!co_error(task) || co_error(task) == -ENOMEM);
        refusals += co_error(task) != 0;
        co_destroy(task);
        co_test_fail_frame(0);
        CO_CHECK_EQ(open_calls, 0);
        CO_CHECK_EQ(co_test_live_frames(), 0);
    }
    CO_CHECK(refusals > SEEDS / 2);
}

static int rounds_left;

static co_task(void) again(void)
{
    if (rounds_left-- % 1000 == 0)
        co_await park(0);
    if (rounds_left > 0)
        co_await again();
    open_calls++;
}

PARKING_TEST(a_deep_recursion_with_no_arguments_and_no_result_unwinds_whole)
{
    rounds_left = 100000;
    co_await again();
    CO_CHECK_EQ(open_calls, 100000);
    open_calls = 0;
}

static co_task(char) under_a_wide_local(long value)
{
    _Alignas(64) long wide = value;
    co_await park(0);
    co_return (char) wide;
}

PARKING_TEST(a_result_is_found_whatever_the_alignment_of_the_locals_that_it_replaces)
{
    CO_CHECK_EQ(co_await under_a_wide_local(5), 5);
    co_task(char) task = under_a_wide_local(6);
    CO_CHECK_EQ(co_await task, 6);
}
