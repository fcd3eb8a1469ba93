/* defers.c: co_defer, co_throw and co_try, on every way out of a block. */
#include "park.h"
#include <errno.h>
#include <setjmp.h>

static int ordinary(int way)
{
    int value = 1;
    co_defer note("outer", value = 100);
    for (int i = 0; i < 2; i++) {
        co_defer note("loop", 0);
        switch (way) {
        case 0: {
            co_defer note("case", 0);
            break;
        }
        case 1: continue;
        case 2: goto out;
        case 3: return value;
        }
        co_defer note("late", 0);
        if (i == 0)
            break;
    }
    note("after", 0);
out:
    return value + 1;
}

CO_PLAIN_TEST(defers_run_on_every_way_out_of_an_ordinary_function)
{
    CO_CHECK_EQ(ordinary(0), 2);
    CHECK_TRACE("case late loop after outer");
    CO_CHECK_EQ(ordinary(1), 2);
    CHECK_TRACE("loop loop after outer");
    CO_CHECK_EQ(ordinary(2), 2);
    CHECK_TRACE("loop outer");
    CO_CHECK_EQ(ordinary(3), 1);
    CHECK_TRACE("loop outer");
}

static void say_variable(const char *const *word) { note(*word, 0); }
#define CLEANED __attribute__((cleanup(say_variable), unused))

static int (*with_odd_result(int size))(int)
{
    const char *before CLEANED = "before";
    co_defer note("defer", 0);
    char scratch[size];
    const char *after CLEANED = "after";
    memset(scratch, 0, sizeof scratch);
    if (size > 1)
        return ordinary;
    return NULL;
}

CO_PLAIN_TEST(defers_and_cleanup_attributes_run_in_reverse_order)
{
    CO_CHECK(with_odd_result(2) == ordinary);
    CHECK_TRACE("after defer before");
}

CO_PLAIN_TEST(a_defer_belongs_to_its_own_block_and_may_hold_others)
{
    int rounds = 0;
    if (!rounds)
        co_defer note("at-once", 0);
    {
    again:
        co_defer
        {
            for (int i = 0; i < 3; i++) {
                co_defer note("inner", 0);
                if (i == 1)
                    break;
            }
        }
        if (++rounds < 2)
            goto again;
        note("end", 0);
    }
    CHECK_TRACE("at-once inner inner end inner inner");
    CO_CHECK_EQ(({
                    co_defer rounds = 0;
                    rounds + 1;
                }),
                3);
    CO_CHECK_EQ(rounds, 0);
}

static jmp_buf landing;
static void leap(void)
{
    co_defer note("skipped", 0);
    longjmp(landing, 1);
}

CO_PLAIN_TEST(a_longjmp_runs_no_defer)
{
    if (!setjmp(landing))
        leap();
    CHECK_TRACE("");
}

static co_task(int) fail(int code)
{
    co_defer note("thrower", 0);
    co_await park(0);
    co_throw code;
}

static co_task(int) fail_at_once(int code) { co_throw code; }

static co_task(int) layers(int code)
{
    const char *word = "first";
    co_defer note(word, 0);
    const char *cleaned CLEANED = "cleaned";
    word = "changed";
    co_await park(0);
    for (const char *each CLEANED = "for"; co_await park(1);) {
        const char *word = "shadow";
        co_defer note(word, 0);
        co_return code ? co_await fail(code) : note("value", 5);
    }
    co_return 0;
}

PARKING_TEST(defers_run_after_the_value_and_never_on_a_suspension)
{
    CO_CHECK_EQ(co_await layers(0), 5);
    CHECK_TRACE("value shadow for cleaned changed");
}

PARKING_TEST(a_throw_unwinds_through_defers_and_awaits)
{
    co_try {
        co_defer note("try", 0);
        note("unreached", co_await layers(-7));
    }
    co_catch (int code) {
        CO_CHECK_EQ(co_await park(code), -7);
        CO_CHECK_EQ(code, -7);
    }
    CHECK_TRACE("thrower shadow for cleaned changed try");
}

PARKING_TEST(a_catch_may_throw_to_the_next_one_out)
{
    int caught = 0;
    for (int i = 1; i < 4; i++) {
        co_try {
            co_try {
                co_await fail_at_once(i);
            }
            co_catch (const int code) {
                co_defer note("catch", 0);
                if (code == 1)
                    continue;
                co_throw 10 * (int)co_await park(code);
            }
        }
        co_catch (int code) {
            if ((caught += code) > 20)
                break;
        }
        note("next", 0);
    }
    CO_CHECK_EQ(caught, 50);
    CHECK_TRACE("catch catch next catch");
}

static co_task(void) catches_inside_a_defer(void)
{
    co_defer co_try { co_throw 1; }
    co_catch (int) {
        note("inside", 0);
    }
    co_throw 2;
}

PARKING_TEST(a_defer_may_catch_its_own_throw_while_another_passes)
{
    co_try {
        co_await catches_inside_a_defer();
    }
    co_catch (int code) {
        CO_CHECK_EQ(code, 2);
        note("outside", 0);
    }
    CHECK_TRACE("inside outside");
}

CO_PLAIN_TEST(destroying_at_any_point_runs_the_defers_in_force_there)
{
    static const char *const expected[] = {"", "cleaned changed", "for cleaned changed",
                                           "thrower shadow for cleaned changed"};
    co_test_track_frames();
    for (int steps = 0; steps < 4; steps++) {
        co_task(int) task = layers(1);
        parked = co_handle_of(task);
        for (int i = 0; i < steps; i++)
            co_resume(parked);
        scribble();
        co_destroy(task);
        CHECK_TRACE(expected[steps]);
        CO_CHECK_EQ(co_test_live_frames(), 0);
    }
}

static co_task(int) relay(co_task(int) inner) { co_return co_await inner; }

CO_PLAIN_TEST(a_task_that_never_starts_destroys_its_arguments_in_constant_stack)
{
    co_test_track_frames();
    co_task(int) task = fail(1);
    for (int i = 0; i < 300000; i++)
        task = relay(task);
    co_destroy(task);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static co_task(int) tree(int depth)
{
    co_defer parks--;
    parks++;
    if (!depth)
        co_return (int) co_await park((parks--, 1));
    co_return co_await tree(depth - 1) + co_await relay(tree(depth - 1));
}

CO_PLAIN_TEST(any_frame_that_cannot_be_had_is_a_throw_of_enomem_that_leaks_nothing)
{
    co_test_track_frames();
    for (long nth = 1;; nth++) {
        co_test_fail_frame(nth);
        co_task(int) task = tree(3);
        if (!co_done(task))
            drive(co_handle_of(task));
        bool failed = co_test_frame_failed();
        CO_CHECK_EQ(co_error(task), failed ? -ENOMEM : 0);
        if (!failed)
            CO_CHECK_EQ(co_result(task), 8);
        co_destroy(task);
        CO_CHECK_EQ(co_test_live_frames(), 0);
        if (!failed)
            break;
    }
}

static co_task(int) owes_a_value(int pays)
{
    if (pays)
        co_return 1;
}

static co_task(int) run(co_task(int) task)
{
    drive(co_handle_of(task));
    return task;
}

CO_PLAIN_TEST(asking_for_a_value_that_is_not_there_aborts)
{
    CO_CHECK_ABORTS("nothing caught code -42, thrown at defers.c:",
                    (void)co_result(run(layers(-42))));
    CO_CHECK_ABORTS("owes_a_value ended without co_return", drive(co_handle_of(owes_a_value(0))));
    CO_CHECK_ABORTS("must not be zero", drive(co_handle_of(fail(0))));
    CO_CHECK_ABORTS("has not finished", (void)co_result(fail(1)));
}
