/* fiber_pipeline.c on plain ucontext. It knows nothing of cawait, and prints the same with or
 * without the drop-in library:
 *
 *     gcc ucontext_pipeline.c
 *     LD_PRELOAD=build/libcawait-ucontext.so ./a.out */
#include <stdio.h>
#include <ucontext.h>

enum { STACK_SIZE = 64 * 1024 };

static ucontext_t home, producer, consumer;
static int *item, total;

static void produce(void)
{
    for (int n = 1; n <= 3; n++) {
        int square = n * n;
        printf("made %d\n", square);
        item = &square;
        swapcontext(&producer, &consumer);
        item = NULL;
    }
    swapcontext(&producer, &consumer);
}

static void consume(void)
{
    while (swapcontext(&consumer, &producer) == 0 && item) {
        printf("used %d\n", *item);
        total += *item;
    }
}

static void create(ucontext_t *context, void (*function)(void), char *stack)
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    context->uc_link = &home;
    makecontext(context, function, 0);
}

int main(void)
{
    static char stacks[2][STACK_SIZE];
    create(&producer, produce, stacks[0]);
    create(&consumer, consume, stacks[1]);
    swapcontext(&home, &consumer);
    printf("total %d\n", total);
}
