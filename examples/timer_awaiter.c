/* An awaiter of your own: a timer on a game's clock, which ticks when the game says so. */
#include <cawait/core.h>
#include <stdio.h>

typedef struct timer {
    long due;
    co_handle sleeper;
    struct timer *next;
} timer;

static long now;
static timer *timers; /* soonest first */

static timer after(long ticks) { return (timer){.due = now + ticks}; }
static bool timer_await_ready(timer *self) { return self->due <= now; }
static long timer_await_resume(timer *self) { return self->due; }

/* From here on the awaiter stays put, so it can be its own list node. */
static void timer_await_suspend(timer *self, co_handle sleeper)
{
    timer **place = &timers;
    while (*place && (*place)->due <= self->due)
        place = &(*place)->next;
    *self = (timer){self->due, sleeper, *place};
    *place = self;
}

static void timer_await_abandon(timer *self)
{
    timer **place = &timers;
    while (*place != self)
        place = &(*place)->next;
    *place = self->next;
}

static void tick(void)
{
    for (now++; timers && timers->due <= now;) {
        co_handle sleeper = timers->sleeper;
        timers = timers->next;
        co_resume(sleeper);
    }
}

static co_task(void) blink(const char *lamp, long period)
{
    for (;;)
        printf("%ld: %s\n", co_await after(period), lamp);
}

int main(void)
{
    co_task(void) red = blink("red", 2);
    co_task(void) green = blink("green", 3);
    co_resume(red);
    co_resume(green);
    while (now < 6)
        tick();
    co_destroy(red);
    co_destroy(green);
    return 0;
}
