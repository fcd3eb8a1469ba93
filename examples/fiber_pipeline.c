/* A producer and a consumer that hand control straight to each other.
 * ucontext_pipeline.c is the same program on ucontext.
 *
 *     cawait gcc fiber_pipeline.c */
#include <cawait/fiber.h>
#include <stdio.h>

static co_fiber *producer, *consumer;

static void *produce(void *unused)
{
    for (int n = 1; n <= 3; n++) {
        int square = n * n;
        printf("made %d\n", square);
        co_fiber_switch(consumer, &square);
    }
    co_fiber_switch(consumer, NULL);
    return unused;
}

static void *consume(void *total)
{
    for (int *item; (item = co_fiber_switch(producer, NULL));) {
        printf("used %d\n", *item);
        *(int *)total += *item;
    }
    return NULL;
}

int main(void)
{
    int total = 0;
    producer = co_fiber_new(produce, NULL, 0);
    consumer = co_fiber_new(consume, &total, 0);
    if (!producer || !consumer)
        return 1;
    co_fiber_resume(consumer, NULL); /* returns when either of them does */
    printf("total %d\n", total);
    co_destroy(producer);
    co_destroy(consumer);
}
