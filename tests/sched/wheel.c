/* wheel.c: the timer wheel, against a plain search. */
#include "loop/wheel.h"
#include "test.h"
#include <stdlib.h>

enum { TIMERS = 200 };

static struct co__wheel wheel;
static struct co__timer timers[TIMERS];
static long added_at[TIMERS];

static struct co__timer *earliest(void)
{
    int best = -1;
    for (int i = 0; i < TIMERS; i++)
        if (timers[i].next &&
            (best < 0 || timers[i].deadline < timers[best].deadline ||
             (timers[i].deadline == timers[best].deadline && added_at[i] < added_at[best])))
            best = i;
    return best < 0 ? NULL : &timers[best];
}

static void take_all_due(int64_t now)
{
    for (struct co__timer *due = earliest();; due = earliest()) {
        CO_CHECK(due ? co__wheel_next(&wheel) <= due->deadline
                     : co__wheel_next(&wheel) == CO__NEVER);
        due = due && due->deadline <= now ? due : NULL;
        CO_CHECK_EQ(co__wheel_take(&wheel, now), due);
        if (!due)
            return;
    }
}

CO_PLAIN_TEST(timers_come_out_in_order_exactly_when_due)
{
    unsigned seed = 7;
    int64_t now = 0;
    for (long step = 0; step < 60000; step++) {
        int n = rand_r(&seed) % TIMERS;
        int64_t span = (int64_t)(rand_r(&seed) % 4) << rand_r(&seed) % 46;
        if (timers[n].next) {
            co__ring_remove(&timers[n]);
        } else {
            timers[n].deadline = now + span;
            added_at[n] = step;
            co__wheel_add(&wheel, &timers[n]);
        }
        if (step % 8 == 0)
            take_all_due(now += span / 64);
    }
}

CO_PLAIN_TEST(a_timer_a_year_away_needs_one_wake_up)
{
    timers[0].deadline = INT64_C(365) * 24 * 3600 * 1000000000 + 1;
    co__wheel_add(&wheel, &timers[0]);
    CO_CHECK_EQ(co__wheel_next(&wheel), timers[0].deadline);
    CO_CHECK_EQ(co__wheel_take(&wheel, timers[0].deadline - 1), NULL);
    CO_CHECK_EQ(co__wheel_take(&wheel, timers[0].deadline), &timers[0]);
}
