/* The guard: it excludes, whether biased, being revoked, shared or on loan. */
#include "test.h"
#include <cawait/guard.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

static struct counter {
    co_guard guard;
    long value;
} counters[200];

static co_guard_pass add_one(struct counter *counter)
{
    co_guard_pass pass = co_guard_enter(&counter->guard);
    counter->value++;
    co_guard_leave(&counter->guard, pass);
    return pass;
}

static long earn_bias(struct counter *counter)
{
    long entries = 1;
    while (add_one(counter) != CO__GUARD_BIASED)
        if (++entries > 100000)
            co_test_skip("membarrier is not allowed here");
    return entries;
}

static void *touch(void *counter)
{
    CO_CHECK_EQ(add_one(counter), CO__GUARD_LOCKED);
    return NULL;
}

CO_PLAIN_TEST(a_lone_thread_earns_the_bias_and_more_slowly_after_losing_it)
{
    long first = earn_bias(counters);
    pthread_t other;
    CO_CHECK(!pthread_create(&other, NULL, touch, counters) && !pthread_join(other, NULL));
    long second = earn_bias(counters);
    CO_CHECK(second > first * 3 / 2);
    CO_CHECK_EQ(counters->value, first + 1 + second);
}

static atomic_int offered = -1, taken = -1;
enum { COUNTERS = sizeof counters / sizeof *counters, VISITS = 50 };

static void *revoke_each(void *unused)
{
    for (int i = 0; i < COUNTERS; i++) {
        while (offered < i)
            sched_yield();
        for (int visit = 0; visit < VISITS; visit++)
            add_one(&counters[i]);
        taken = i;
    }
    return unused;
}

CO_PLAIN_TEST(no_update_is_lost_while_a_busy_thread_loses_its_bias)
{
    pthread_t other;
    CO_CHECK(!pthread_create(&other, NULL, revoke_each, NULL));
    for (int i = 0; i < COUNTERS; i++) {
        long mine = earn_bias(&counters[i]);
        for (offered = i; taken < i; mine++) {
            add_one(&counters[i]);
            if (mine % 20000 == 0)
                sched_yield();
        }
        CO_CHECK_EQ(counters[i].value, mine + VISITS);
    }
    CO_CHECK(!pthread_join(other, NULL));
}

static uint16_t credit;

/* With no other thread about, gives true if it has kept the guard on loan. */
static bool add_one_briefly(struct counter *counter)
{
    co_guard_pass pass = co_guard_enter(&counter->guard);
    counter->value++;
    co__guard_leave_briefly(&counter->guard, pass, &credit);
    return __atomic_load_n(&counter->guard.locked, __ATOMIC_RELAXED);
}

static void touch_from_another_thread(struct counter *counter)
{
    pthread_t other;
    CO_CHECK(!pthread_create(&other, NULL, touch, counter) && !pthread_join(other, NULL));
}

/* Another thread calls often enough to keep this one from earning the bias. */
static long earn_loan(struct counter *counter)
{
    for (long entries = 1; entries < 1000000; entries++) {
        if (add_one_briefly(counter))
            return entries;
        if (entries % 1000 == 0) {
            touch_from_another_thread(counter);
            counter->value--;
        }
    }
    co_test_skip("membarrier is not allowed here");
    return 0;
}

CO_PLAIN_TEST(a_loan_that_never_comes_back_is_recalled_and_must_be_earned_again)
{
    long first = earn_loan(counters);
    add_one(counters);
    CO_CHECK(add_one_briefly(counters));
    touch_from_another_thread(counters);
    long second = earn_loan(counters);
    CO_CHECK(second > 1000);
    CO_CHECK_EQ(counters->value, first + 3 + second);
}

enum { BORROWERS = 3, LOANS = 100000, DAWDLE_EVERY = 10000 };

static void *borrow_often(void *counter)
{
    for (int i = 1; i <= LOANS; i++) {
        add_one_briefly(counter);
        if (i % DAWDLE_EVERY == 0)
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        add_one(counter);
    }
    return NULL;
}

CO_PLAIN_TEST(no_update_is_lost_while_loans_are_taken_up_and_recalled)
{
    long before = earn_loan(counters);
    pthread_t threads[BORROWERS];
    for (int i = 0; i < BORROWERS; i++)
        CO_CHECK(!pthread_create(&threads[i], NULL, borrow_often, counters));
    for (int i = 0; i < BORROWERS; i++)
        CO_CHECK(!pthread_join(threads[i], NULL));
    CO_CHECK_EQ(counters->value, before + 2L * BORROWERS * LOANS);
}
