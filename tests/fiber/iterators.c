/* Pull and push iterators, and asking a fiber to clean up. */
#include "test.h"
#include <cawait/fiber.h>

static int cleanups;

static void *count_to(void *limit)
{
    intptr_t next = 0;
    while (next < (intptr_t)limit && co_fiber_give((void *)next))
        next++;
    cleanups++;
    return (void *)next;
}

CO_PLAIN_TEST(pull_gives_each_item_and_then_false)
{
    co_fiber *producer = co_fiber_new(count_to, (void *)3, 0);
    void *item = &item;
    for (intptr_t i = 0; i < 3; i++)
        CO_CHECK(co_fiber_pull(producer, &item) && item == (void *)i);
    CO_CHECK(!co_fiber_pull(producer, &item) && !co_fiber_pull(producer, &item));
    CO_CHECK_EQ(item, 2);
    CO_CHECK_EQ(co_fiber_close(producer), 3);
    CO_CHECK_EQ(cleanups, 1);
}

CO_PLAIN_TEST(close_lets_a_suspended_producer_clean_up)
{
    co_fiber *producer = co_fiber_new(count_to, (void *)1000, 0);
    void *item;
    CO_CHECK(co_fiber_pull(producer, &item) && co_fiber_pull(producer, &item));
    CO_CHECK_EQ(co_fiber_close(producer), 1);
    CO_CHECK_EQ(cleanups, 1);
}

CO_PLAIN_TEST(close_does_not_start_a_fiber)
{
    CO_CHECK_EQ(co_fiber_close(co_fiber_new(count_to, (void *)1, 0)), NULL);
    CO_CHECK_EQ(co_fiber_close(NULL), NULL);
    CO_CHECK_EQ(cleanups, 0);
}

static void *give_regardless(void *unused)
{
    for (int i = 0; i < 10; i++)
        co_fiber_give(unused);
    return (void *)1;
}

static void *yield_regardless(void *unused)
{
    for (;;)
        co_fiber_yield(&cleanups);
    return unused;
}

CO_PLAIN_TEST(close_ends_a_producer_that_ignores_it)
{
    void *item;
    co_fiber *giver = co_fiber_new(give_regardless, NULL, 0);
    co_fiber *yielder = co_fiber_new(yield_regardless, NULL, 0);
    CO_CHECK(co_fiber_pull(giver, &item) && co_fiber_pull(yielder, &item));
    CO_CHECK_EQ(co_fiber_close(giver), 1);
    CO_CHECK_EQ(co_fiber_close(yielder), NULL);
}

static void *sum_up_to(void *limit)
{
    intptr_t sum = 0;
    for (void *item; sum < (intptr_t)limit && co_fiber_take(&item);)
        sum += (intptr_t)item;
    return (void *)sum;
}

CO_PLAIN_TEST(push_delivers_every_item_including_the_first)
{
    co_fiber *consumer = co_fiber_new(sum_up_to, (void *)1000, 0);
    for (intptr_t i = 4; i >= 0; i--)
        CO_CHECK(co_fiber_push(consumer, (void *)i));
    CO_CHECK_EQ(co_fiber_close(consumer), 10);
}

CO_PLAIN_TEST(push_is_false_only_for_an_item_that_was_not_taken)
{
    co_fiber *consumer = co_fiber_new(sum_up_to, (void *)5, 0);
    CO_CHECK(co_fiber_push(consumer, (void *)9));
    CO_CHECK(!co_fiber_push(consumer, (void *)1));
    CO_CHECK_EQ(co_fiber_close(consumer), 9);
}
