/* statements.c: control flow round and through suspensions. */
#include "park.h"

PARKING_TEST(loop_headers_may_await)
{
    int i = 0, sum = 0;
    while (co_await park(i) < 4) {
        if (++i == 2)
            continue;
        sum += i;
    }
    CO_CHECK_EQ(sum, 8);
    do {
        if (--i == 2)
            continue;
        sum += 10;
    } while (co_await park(i));
    CO_CHECK_EQ(sum, 38);
    for (long j = co_await park(1), k = j; co_await park(j) < 9; j += co_await park(k)) {
        if (j == 2)
            continue;
        if (j == 5)
            break;
        sum += 100;
    }
    CO_CHECK_EQ(sum, 338);
    for (co_await noted("init", 0); i < 2; co_await noted("step", i++))
        switch (i) {
        case 0: continue;
        default: note("body", 0);
        }
    CHECK_TRACE("init step body step");
}

PARKING_TEST(an_else_stays_with_its_if)
{
    for (int i = 0; i < 3; i++)
        if (co_await park(i) == 0)
            co_await noted("zero", 0);
        else if (co_await park(i) == 1)
            for (int j = (int)co_await park(0); j < 1; j++)
                note("one", 0);
        else
            co_await noted("two", 0);
    CHECK_TRACE("zero one two");
}

PARKING_TEST(a_switch_may_fall_through_and_jump_into_a_loop)
{
    int count = 7, rounds = (count + 3) / 4, steps = 0;
    switch (co_await park(count % 4)) {
    case 0:
        do {
            steps += (int)co_await park(1);
            /* fall through */
        case 3:
            steps++;
            // FALLTHRU
        case 2: steps += (int)co_await park(1); __attribute__((fallthrough));
        case 1 ... 1: steps += (int)co_await park(1);
        } while (--rounds > 0);
    }
    CO_CHECK_EQ(steps, 7);
}

PARKING_TEST(a_value_survives_a_backward_goto)
{
    int tries = 0, last;
again:
    co_await park(0);
    if (tries)
        CO_CHECK_EQ(last, 10 * tries);
    last = 10 * ++tries;
    if (tries < 3)
        goto again;
}

PARKING_TEST(an_object_lasts_for_its_whole_block)
{
    int *seen = NULL;
above:
    co_await park(0);
    if (seen)
        goto below;
    int value = 77;
    seen = &value;
    goto above;
below:
    CO_CHECK_EQ(*seen, 77);
}

PARKING_TEST(a_value_set_late_in_a_loop_is_there_for_the_next_round)
{
    int previous, sum = 0;
    for (int i = 0; i < 3; i++) {
        co_await park(0);
        if (i)
            sum += previous;
        previous = i + 1;
    }
    CO_CHECK_EQ(sum, 3);
}

PARKING_TEST(label_addresses_survive_a_suspension)
{
    static void *const table[] = {&&add, &&stop};
    void *next = &&add;
    int sum = 0;
    co_await park(0);
    goto *next;
add:
    sum += (int)co_await park(1);
    goto *table[co_await park(sum == 3)];
stop:
    CO_CHECK_EQ(sum, 3);
}

#define FIRST_POSITIVE(a, b)                                                                       \
    ({                                                                                             \
        __label__ found;                                                                           \
        long result = (a);                                                                         \
        if (result > 0)                                                                            \
            goto found;                                                                            \
        result = (b);                                                                              \
    found:                                                                                         \
        result;                                                                                    \
    })

PARKING_TEST(local_labels_work_in_macros)
{
    CO_CHECK_EQ(FIRST_POSITIVE(co_await park(0), co_await park(2)) +
                    FIRST_POSITIVE(co_await park(30), co_await noted("never", 0)),
                32);
    CHECK_TRACE("");
}

#ifdef _OPENMP
PARKING_TEST(a_variable_that_only_a_directive_reads_survives)
{
    int threads = (int)co_await park(3), count = 0;
    co_await park(0);
#pragma omp parallel num_threads(threads) reduction(+ : count)
    count++;
    CO_CHECK_EQ(count, 3);
}

static int co_author = 100;

PARKING_TEST(a_directive_means_the_local_that_hides_a_global)
{
    CO_CHECK_EQ(co_await park(co_author), 100);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
    int co_author = 1;
#pragma GCC diagnostic pop
#pragma omp parallel num_threads(1) firstprivate(co_author)
    co_author++;
    CO_CHECK_EQ(co_author, 1);
}
#endif

PARKING_TEST(pragmas_stay_with_their_statements)
{
    int sum = 0;
#pragma GCC unroll 2
    for (int i = (int)co_await park(0); i < 4; i++)
        sum += i;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
    CO_CHECK(sum == (unsigned)co_await park(6));
#pragma GCC diagnostic pop
}

static co_task(int) is_odd(unsigned n);
static co_task(int) is_even(unsigned n)
{
    co_return n ? co_await is_odd(n - 1) : co_await park(1) == 1;
}
static co_task(int) is_odd(unsigned n) { co_return n ? co_await is_even(n - 1) : 0; }

PARKING_TEST(deep_mutual_recursion_takes_no_stack)
{
    CO_CHECK_EQ(co_await is_even(300000), 1);
    CO_CHECK_EQ(co_await is_even(300001), 0);
}

static co_task(int) with_large_stack(int depth)
{
    {
        volatile char scratch[100000];
        scratch[depth] = 1;
        CO_CHECK_EQ(scratch[depth], 1);
    }
    co_return depth ? 1 + co_await with_large_stack(depth - 1) : 0;
}

PARKING_TEST(nesting_is_limited_by_bytes_not_levels)
{
    CO_CHECK_EQ(co_await with_large_stack(1000), 1000);
}

static co_task(int) at_once(void) { co_return 1; }

PARKING_TEST(a_million_awaits_that_finish_at_once_take_no_stack)
{
    co_task(int) (*volatile make)(void) = at_once;
    long sum = 0;
    for (long i = 0; i < 500000; i++)
        sum += co_await at_once() + co_await make();
    CO_CHECK_EQ(sum, 1000000);
}
