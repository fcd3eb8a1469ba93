/* expressions.c: an await may stand wherever a call may, and runs exactly when a call would. */
#include "park.h"
#include <assert.h>
#include <complex.h>
#include <stdatomic.h>
#include <stdlib.h>

struct pair {
    int a, b;
};

static co_task(struct pair) pair_of(int a, int b)
{
    co_return (struct pair){a, (int)co_await park(b)};
}
static co_task(void) nothing(void) { co_await noted("nothing", 0); }

PARKING_TEST(awaits_run_first_and_left_to_right)
{
    CO_CHECK_EQ(note("call", 100) + co_await noted("a", 1) * co_await noted("b", 2), 102);
    CHECK_TRACE("a b call");
    CO_CHECK_EQ(co_await noted("outer", co_await noted("x", 1) + co_await noted("y", 2)), 3);
    CHECK_TRACE("x y outer");
}

static int counter;
static co_task(int) bump(void)
{
    co_await park(0);
    co_return counter += 10;
}

PARKING_TEST(a_compound_assignment_loses_no_update)
{
    counter += co_await bump();
    CO_CHECK_EQ(counter, 20);
}

PARKING_TEST(logical_operators_short_circuit)
{
    for (int bits = 0; bits < 8; bits++) {
        int a = bits & 1, b = bits & 2, c = bits & 4;
        int expected = (note("a", a) && note("b", b)) || note("c", c);
        char calls[sizeof trace];
        memcpy(calls, trace, sizeof calls);
        trace[0] = '\0';
        CO_CHECK_EQ((note("a", a) && co_await noted("b", b)) || co_await noted("c", c), expected);
        CHECK_TRACE(calls);
        CO_CHECK_EQ((co_await noted("a", a) && note("b", b)) || note("c", c), expected);
        CHECK_TRACE(calls);
    }
    double half = 0.5;
    CO_CHECK(half && co_await park(1L << 40));
}

PARKING_TEST(a_conditional_runs_one_arm_and_converts_as_c_does)
{
    CO_CHECK_EQ(note("test", 0) ? co_await noted("yes", 1) : co_await noted("no", 2), 2);
    CHECK_TRACE("test no");
    CO_CHECK((counter ? 1.5 : co_await noted("int", 1)) / 2 == 0.5);
    CO_CHECK_EQ((counter ? (struct pair){0, 0} : co_await pair_of(3, 4)).b, 4);
    counter ? (void)0 : co_await nothing();
    CHECK_TRACE("int nothing");
}

PARKING_TEST(a_conditional_with_no_middle_evaluates_its_test_once)
{
    struct {
        unsigned bits : 3;
    } field = {5};
    const char *name = NULL;
    CO_CHECK_EQ(note("once", 7) ?: co_await noted("never", 0), 7);
    CO_CHECK_EQ(field.bits ?: co_await noted("never", 0), 5);
    CO_CHECK_STR(name ?: (co_await nothing(), "default"), "default");
    CHECK_TRACE("once nothing");
}

PARKING_TEST(a_comma_keeps_its_order)
{
    int x = 0;
    CO_CHECK_EQ((note("a", x = 1), co_await noted("b", x), note("c", x + 1)), 2);
    CHECK_TRACE("a b c");
}

PARKING_TEST(an_unevaluated_await_never_runs)
{
    int only_here = 1;
    CO_CHECK_EQ(sizeof(co_await pair_of(only_here, 2)), sizeof(struct pair));
    CO_CHECK_EQ(sizeof co_await park(1), sizeof(long));
    CO_CHECK_EQ(__builtin_constant_p(co_await noted("constant", 1)), 0);
    __typeof__(co_await pair_of(1, 2)) pair = {1, 2};
    CO_CHECK_EQ(_Generic(co_await noted("control", 1), int : pair.b, default : 0), 2);
    CO_CHECK_EQ(sizeof(({ co_await noted("block", 1); })), sizeof(int));
    CO_CHECK_EQ(parks, 0);
    CHECK_TRACE("");
}

PARKING_TEST(assert_runs_its_await_once)
{
    assert(co_await noted("asserted", 1));
#ifdef NDEBUG
    CHECK_TRACE("");
#else
    CHECK_TRACE("asserted");
#endif
    co_return;
}

PARKING_TEST(only_the_chosen_association_runs)
{
    short s = 1;
    CO_CHECK_EQ(_Generic(s + 1, short
                         : co_await noted("short", 1), int
                         : co_await noted("int", 2), default
                         : co_await pair_of(0, 0)),
                2);
    CO_CHECK_EQ(__builtin_choose_expr(sizeof s == 2, co_await noted("two", 3), co_await nothing()),
                3);
    CHECK_TRACE("int two");
}

#define MAX(a, b)                                                                                  \
    ({                                                                                             \
        __auto_type left = (a);                                                                    \
        __auto_type right = (b);                                                                   \
        left > right ? left : right;                                                               \
    })

PARKING_TEST(statement_expressions_may_suspend_and_jump)
{
    int late = 5;
    CO_CHECK_EQ(MAX(co_await park(3), co_await park(4)) + MAX(late, 1) + co_await park(10), 19);
    int sum = 0;
    for (int i = 0; i < 6; i++)
        sum += ({
            if (co_await park(i) == 1)
                continue;
            if (i == 4)
                break;
            i;
        });
    CO_CHECK_EQ(sum, 5);
    ({
        co_await nothing();
        __builtin_prefetch(&counter);
    });
    CO_CHECK_EQ(({
                    struct local {
                        int x;
                    } value = {(int)co_await park(8)};
                    value;
                }).x,
                8);
}

PARKING_TEST(initializers_may_await)
{
    int first = 1, list[] = {first, (int)co_await park(2), [4] = co_await noted("x", 5)},
        after = list[4];
    struct pair pair = {.b = co_await noted("b", 2), .a = co_await noted("a", 1)};
    long *fresh = malloc((size_t) co_await park(sizeof *fresh));
    CO_CHECK_EQ(sizeof list, 5 * sizeof(int));
    CO_CHECK_EQ(list[1] + after + pair.a + pair.b, 10);
    CHECK_TRACE("x b a");
    free(fresh);
}

static int twice(int x) { return 2 * x; }
static co_task(int (*)(int)) choose_function(void) { co_return twice; }
static co_task(int *) choose_place(void) { co_return &counter; }
static co_task(co_task(int)) make_task(void) { co_return noted("inner", 9); }

PARKING_TEST(a_result_may_be_called_indexed_or_awaited)
{
    CO_CHECK_EQ((co_await choose_function())((int)co_await park(4)), 8);
    (co_await choose_place())[co_await park(0)] = 3;
    ++*co_await choose_place();
    CO_CHECK_EQ(counter, 4);
    CO_CHECK_EQ(co_await co_await make_task(), 9);
    CO_CHECK_EQ(-co_await park(2), -2);
    co_task(int) (*maker)(const char *, int) = noted;
    CO_CHECK_EQ(co_await maker("pointer", 6), 6);
    CO_CHECK_EQ(co_await (counter ? noted("this", 1) : noted("that", 2)), 1);
    CHECK_TRACE("inner pointer this");
}

struct text {
    char bytes[24];
};
struct fixed {
    const int value;
};
typedef float vector __attribute__((vector_size(16)));

static struct text plain_text(void) { return (struct text){"temporary"}; }
static co_task(struct text) awaited_text(void) { co_return (struct text){"result"}; }
static co_task(size_t) length_later(const char *text)
{
    co_await park(0);
    co_return strlen(text);
}
static co_task(struct fixed) fixed_of(int value)
{
    co_return (struct fixed){(int)co_await park(value)};
}
static co_task(vector) doubled(vector v)
{
    co_await park(0);
    co_return v + v;
}
static co_task(long double _Complex) rotated(long double _Complex z)
{
    co_await park(0);
    co_return z *I;
}

PARKING_TEST(an_array_in_a_temporary_lasts_to_the_end_of_the_expression)
{
    CO_CHECK_EQ(co_await length_later(plain_text().bytes), 9);
    CO_CHECK_EQ(co_await length_later((co_await awaited_text()).bytes), 6);
}

PARKING_TEST(any_type_that_a_function_returns_can_be_a_result)
{
    CO_CHECK_EQ((co_await fixed_of(2)).value + (co_await fixed_of(3)).value, 5);
    CO_CHECK((co_await doubled((vector){1, 2, 3, 4}))[3] == 8);
    CO_CHECK(cimagl(co_await rotated(2)) == 2);
}

PARKING_TEST(builtins_and_assembly_take_awaited_operands)
{
    atomic_int shared = 1;
    atomic_fetch_add(&shared, co_await park(2));
    atomic_store(&shared, atomic_load(&shared) + (int)co_await park(1));
    CO_CHECK_EQ(shared, 4);
    long out;
    __asm__("" : "=r"(out) : "0"(co_await park(42)));
    CO_CHECK_EQ(__builtin_expect(co_await park(out), 1), 42);
}

PARKING_TEST(a_function_keeps_its_name)
{
    co_await park(0);
    char copy[sizeof __func__];
    memcpy(copy, __func__, sizeof copy);
    co_await park(0);
    CO_CHECK_STR(copy, "a_function_keeps_its_name_body");
}

PARKING_TEST(awaiting_a_variable_sets_it_to_null)
{
    co_task(int) one = noted("one", 1);
    co_task(int) several[2] = {noted("a", 2), noted("b", 3)};
    co_task(int) const kept = noted("kept", 4);
    int i = 0;
    CO_CHECK_EQ(co_await one + co_await several[i++] + co_await &several[1] + co_await kept, 10);
    CO_CHECK(!one && !several[0] && !several[1] && i == 1);
}

PARKING_TEST(an_assumption_is_about_the_variables_real_value)
{
    long assumed __attribute__((unused)) = co_await park(3);
    co_await park(0);
#ifdef __clang__
    __builtin_assume(assumed == 3);
#endif
    CO_CHECK_EQ(co_await park(1), 1);
}

#if __STDC_VERSION__ >= 202311L
PARKING_TEST(a_choice_between_a_task_and_nullptr_is_a_task)
{
    CO_CHECK_EQ(co_await (parks >= 0 ? noted("chosen", 1) : nullptr), 1);
    CHECK_TRACE("chosen");
}
#endif

PARKING_TEST(a_choice_by_constancy_runs_the_await_that_it_uses)
{
    int known = 3;
    int chosen = __builtin_choose_expr(__builtin_constant_p(known), co_await noted("constant", 1),
                                       co_await noted("variable", known));
    CO_CHECK_EQ(chosen, 3);
    CHECK_TRACE("variable");
}
