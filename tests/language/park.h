/* park.h: an awaiter that always suspends, and a driver that wrecks the C stack between steps, so
 * that anything wrongly left there shows. These tests need no event loop. */
#ifndef CO_TESTS_PARK_H
#define CO_TESTS_PARK_H

#include "test.h"
#include <cawait/core.h>
#include <stdio.h>

static co_handle parked;
static int parks;
static char trace[512];

typedef struct {
    long value;
} parking;

static inline parking park(long value) { return (parking){value}; }
static inline bool parking_await_ready(parking *self) { return !self; }
static inline long parking_await_resume(parking *self) { return self->value; }
static inline void parking_await_suspend(parking *self, co_handle handle)
{
    (void)self;
    parked = handle;
    parks++;
}

/* Adds a word to the trace, and gives `value`. */
static inline int note(const char *word, int value)
{
    size_t used = strlen(trace);
    snprintf(trace + used, sizeof trace - used, "%s%s", used ? " " : "", word);
    return value;
}

static inline co_task(int) noted(const char *word, int value)
{
    co_await park(0);
    co_return note(word, value);
}

#define CHECK_TRACE(expected)                                                                      \
    do {                                                                                           \
        CO_CHECK_STR(trace, expected);                                                             \
        trace[0] = '\0';                                                                           \
    } while (0)

__attribute__((noinline, unused)) static void scribble(void)
{
    volatile unsigned long junk[512];
    for (size_t i = 0; i < sizeof junk / sizeof *junk; i++)
        junk[i] = 0xdeadbeef;
}

static inline void drive(co_handle task)
{
    for (co_resume(task); !co_done(task); co_resume(parked))
        scribble();
}

/* The body is awaited directly, so it starts without a frame where that is on and it can. */
#define PARKING_TEST(name)                                                                         \
    static co_task(void) name##_body(void);                                                        \
    static co_task(void) name##_caller(void) { co_await name##_body(); }                           \
    CO_PLAIN_TEST(name)                                                                            \
    {                                                                                              \
        co_test_track_frames();                                                                    \
        co_task(void) task = name##_caller();                                                      \
        drive(co_handle_of(task));                                                                 \
        co_result(task);                                                                           \
        co_destroy(task);                                                                          \
        CO_CHECK_EQ(co_test_live_frames(), 0);                                                     \
    }                                                                                              \
    static co_task(void) name##_body(void)

#endif
