/* The guard: it excludes, whether biased, being revoked or shared. */
#include "test.h"
#include <cawait/guard.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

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
