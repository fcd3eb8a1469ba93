/* corners.c: valid C that only the corners of the language allow, and that lowering could upset. */
#include "park.h"
#include <cawait.h>
#include <stdalign.h>

#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wvla"

static co_task(void) add_one(int *total)
{
    ++*total;
    co_return;
}

CO_TEST(the_block_of_a_scope_is_a_block_like_any_other)
{
    int total = 0;
    co_scope (jobs) {
        __label__ again;
    again:
        co_spawn_in(jobs, add_one(&total));
        co_await co_pause();
        if (total < 3)
            goto again;
    }
    co_scope (jobs) {
        int jobs = 4;
        total += jobs;
    }
    CO_CHECK_EQ(total, 7);
}

CO_TEST(a_scope_may_hold_variable_lengths_that_meet_no_wait)
{
    int cells[6] = {0}, columns = 3;
    co_scope (jobs) {
        int(*rows)[columns] = (void *)cells;
        co_defer rows[1][1] *= 10;
        co_spawn_in(jobs, add_one(&rows[1][1]));
        {
            char scratch[columns];
            co_defer cells[0] = (int)sizeof scratch;
        }
    }
    CO_CHECK_EQ(cells[0] + cells[4], 13);
}

static long impostor(parking *self) { return -self->value; }

static co_task(long) hidden_by_a_parameter(long parking_await_ready)
{
    co_return co_await park(1) + parking_await_ready;
}

PARKING_TEST(a_local_may_have_the_name_of_a_hook)
{
    long (*parking_await_resume)(parking *) = impostor;
    CO_CHECK_EQ(co_await park(5), 5);
    CO_CHECK_EQ(parking_await_resume(&(parking){2}), -2);
    {
        enum { parking_await_ready = 3 };
        typedef char parking_await_resume[parking_await_ready];
        parking_await_resume word = "ab";
        CO_CHECK_EQ(co_await park(sizeof word), 3);
        CO_CHECK_STR(word, "ab");
    }
    static int parking_await_ready = 6;
    CO_CHECK_EQ(co_await hidden_by_a_parameter(parking_await_ready), 7);
    CO_CHECK_EQ(co_await park(parking_await_ready), 6);
}

PARKING_TEST(a_size_in_a_specifier_may_await)
{
    int count = 2;
    {
        __typeof__(int[co_await park(3)]) first, second;
        CO_CHECK_EQ(sizeof first + sizeof second, 6 * sizeof(int));
    }
    {
        __typeof__(char[count++ + co_await park(1)]) grid[co_await park(5)], row;
        CO_CHECK_EQ(sizeof grid + sizeof row, 18);
    }
    for (__typeof__(char[co_await park(count)]) *row = NULL; !row; row = (void *)trace)
        CO_CHECK_EQ(sizeof *row, 3);
    CO_CHECK_EQ(sizeof(__typeof__(char[co_await park(7)])), 7);
    CO_CHECK_EQ(parks, 5);
}

PARKING_TEST(a_size_that_is_never_evaluated_never_awaits)
{
    void (*takes)(int[co_await park(1)]) = NULL;
    CO_CHECK(!takes && __builtin_types_compatible_p(int[co_await park(1)], int[1]));
    CO_CHECK_EQ(parks, 0);
}

PARKING_TEST(alignment_belongs_to_a_variable_and_not_to_its_type)
{
    int first __attribute__((aligned(64))) = 1;
    __attribute__((aligned(32))) short second = 2;
    alignas(128) char third = 3;
    __auto_type fourth __attribute__((aligned(256))) = 4;
    const int fifth __attribute__((aligned(16))) = parks;
    __typeof__(first) firsts[4] = {0, 0, 0, 5};
    struct {
        char tag;
        __typeof__(second) value;
    } pair = {0};
    char sized[__alignof__(first) + __alignof__(third)];
    void *lent[] = {&first, &second, &third, &fourth, firsts, &pair, sized};
    co_await park(0);
    CO_CHECK_EQ((uintptr_t)lent[0] % 64 + (uintptr_t)lent[1] % 32, 0);
    CO_CHECK_EQ((uintptr_t)lent[2] % 128 + (uintptr_t)lent[3] % 256, 0);
    CO_CHECK_EQ(__alignof__(fifth) + (size_t)fifth, 16);
    CO_CHECK_EQ(sizeof firsts, 4 * sizeof(int));
    CO_CHECK_EQ(sizeof pair, 2 * sizeof(short));
    CO_CHECK_EQ(sizeof sized, 64 + 128);
    CO_CHECK_EQ(first + second + third + fourth + firsts[3], 15);
}

extern inline __attribute__((gnu_inline)) co_task(int) redefined(void) { co_return 1; }
static co_task(int) between_definitions(void) { co_return co_await redefined(); }
co_task(int) redefined(void) { co_return (int) co_await park(2); }

PARKING_TEST(a_second_definition_replaces_a_gnu_inline_one)
{
    CO_CHECK_EQ(co_await between_definitions() + co_await redefined(), 4);
}

static co_task(enum {OFF, ON}) nameless_enum(void) { co_return co_await park(1) ? ON : OFF; }
static co_task(enum side{LEFT, RIGHT}) named_enum(void) { co_return RIGHT; }
static co_generator(struct {
    enum { ODD = 1 } kind;
    int value;
}) nameless_structs(void)
{
    co_yield ((__typeof__((**nameless_structs())(0))){ODD, 4});
}
static co_task(enum level{LOW, HIGH}) declared_first(void);
static co_task(enum {FEW, MANY}) declared_nameless(parking unused, int value);
static enum { EARLY, LATE } with_a_defer(void)
{
    co_defer note("deferred", 0);
    return LATE;
}

PARKING_TEST(a_return_type_may_define_a_type)
{
    enum side side = co_await named_enum();
    CO_CHECK_EQ(co_await nameless_enum() + side + with_a_defer(), 3);
    co_foreach (__auto_type item, nameless_structs())
        CO_CHECK_EQ(item.kind + item.value, 5);
    CO_CHECK_EQ(co_await declared_first() + co_await declared_nameless(park(0), MANY), 2);
}

static co_task(enum level) declared_first(void) { co_return co_await park(1) ? HIGH : LOW; }
static __typeof__(declared_nameless(park(0), 0)) declared_nameless(parking unused, int value)
{
    co_return co_await unused ? FEW : value;
}

#define FOUR_TIMES(...) __VA_ARGS__ __VA_ARGS__ __VA_ARGS__ __VA_ARGS__
#define ADD_NEXT total += co_await parks_when_odd(next++);

static co_task(int) parks_when_odd(int n) { co_return n % 2 ? (int)co_await park(n) : n; }

PARKING_TEST(a_body_too_large_to_inline_into_awaits_the_same)
{
    int next = 0, total = 0;
    FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(ADD_NEXT)))
    total += co_await parks_when_odd(next++);
    CO_CHECK_EQ(total, 64 * 65 / 2);
    CO_CHECK_EQ(parks, 32);
}

#ifdef __x86_64__
#define WITH_AVX __attribute__((target("avx")))

typedef float lanes __attribute__((vector_size(32)));

WITH_AVX static co_task(lanes) doubled(lanes each)
{
    co_await park(0);
    co_return each + each;
}

WITH_AVX static co_generator(float) ends_of(lanes each)
{
    co_yield each[0];
    co_yield each[7];
}

WITH_AVX static co_task(int) sum_of_doubled_ends(void)
{
    int sum = 0;
    co_foreach (float end, ends_of(co_await doubled((lanes){1, 0, 0, 0, 0, 0, 0, 20})))
        sum += (int)end;
    co_return sum;
}

PARKING_TEST(a_coroutine_with_its_own_target_is_passed_whole_vectors)
{
    if (__builtin_cpu_supports("avx"))
        CO_CHECK_EQ(co_await sum_of_doubled_ends(), 42);
}
#endif
