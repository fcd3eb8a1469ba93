/* main.c: two lights blink at their own pace on a microcontroller, with no operating system, heap
 * or thread-locals. Frames come from a static pool, and the processor sleeps between timer
 * interrupts. docs/platforms.md has the commands that build and run it. */
#include "board.h"
#include <cawait/core.h>

/* The frame pool. `cawait explain` tells how large each frame is. */

static union block {
    union block *next;
    _Alignas(8) char bytes[96];
} pool[6], *free_blocks;

static void *take_block(size_t size, size_t align)
{
    union block *block = free_blocks;
    if (!block || size > sizeof *block || align > _Alignof(union block))
        return NULL;
    free_blocks = block->next;
    return block;
}

static void give_block(void *frame, size_t size)
{
    (void)size;
    union block *block = frame;
    block->next = free_blocks;
    free_blocks = block;
}

static void panic(const char *message)
{
    board_print(message);
    board_halt(1);
}

/* The executor: a list of sleepers, soonest first, each linked in place in its frame. */

typedef struct delay {
    uint32_t ticks, due;
    co_handle sleeper;
    struct delay *next;
} delay;

static delay *sleepers;
static uint32_t now;

static bool delay_await_ready(delay *wait) { return wait->ticks == 0; }
static void delay_await_suspend(delay *wait, co_handle sleeper)
{
    delay **link = &sleepers;
    while (*link && (*link)->due - now <= wait->ticks)
        link = &(*link)->next;
    *wait = (delay){wait->ticks, now + wait->ticks, sleeper, *link};
    *link = wait;
}
static void delay_await_resume(delay *wait) { (void)wait; }

static void run(void)
{
    while (sleepers) {
        delay *first = sleepers;
        sleepers = first->next;
        now = first->due;
        board_wait_for_tick(now);
        co_resume(first->sleeper);
    }
}

/* The application. */

static co_task(void) show(const char *light, const char *state, uint32_t ticks)
{
    board_print(light);
    board_print(state);
    co_await (delay){.ticks = ticks};
}

static co_task(int) blink(const char *light, uint32_t ticks, int times)
{
    for (int i = 0; i < times; i++) {
        co_await show(light, " on\n", ticks);
        co_await show(light, " off\n", ticks);
    }
    co_return times;
}

int main(void)
{
    for (size_t i = 0; i < sizeof pool / sizeof *pool; i++)
        give_block(&pool[i], sizeof *pool);
    co_set_platform(&(co_platform){take_block, give_block, panic});

    co_task(int) red = blink("red", 10, 2);
    co_task(int) green = blink("green", 25, 1);
    co_resume(red);
    co_resume(green);
    run();
    int blinks = co_result(red) + co_result(green);
    co_destroy(red);
    co_destroy(green);
    return blinks == 3 ? 0 : 1;
}
