/* test.h: the test harness. Each test registers itself and runs in a process of its own; the
 * harness supplies main. `PROGRAM WORD` runs the tests whose names contain WORD. */
#ifndef CO_TESTS_TEST_H
#define CO_TESTS_TEST_H

#include <cawait/frame.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

CO_BEGIN_DECLS

/* A test whose body is an ordinary function. */
#define CO_PLAIN_TEST(name)                                                                        \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        static struct co_test test = {#name, name, __FILE__, __LINE__, NULL};                      \
        co_test_register(&test);                                                                   \
    }                                                                                              \
    static void name(void)

/* A test whose body is a coroutine, run by co_run. It needs <cawait.h>. */
#define CO_TEST(name)                                                                              \
    static co_task(void) name##_body(void);                                                        \
    CO_PLAIN_TEST(name) { co_run(name##_body()); }                                                 \
    static co_task(void) name##_body(void)

/* The same, with frames tracked: it may call co_test_fail_frame, and fails if it leaks one. */
#define CO_TRACKED_TEST(name)                                                                      \
    static co_task(void) name##_body(void);                                                        \
    CO_PLAIN_TEST(name)                                                                            \
    {                                                                                              \
        co_test_track_frames();                                                                    \
        co_run(name##_body());                                                                     \
        CO_CHECK_EQ(co_test_live_frames(), 0);                                                     \
    }                                                                                              \
    static co_task(void) name##_body(void)

/* A failed check ends its test. Each evaluates its arguments once, so they may hold awaits, and
 * works on any thread or fiber. */
#define CO_FAIL(...) co_test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CO_CHECK(...) co_test_check(!!(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
/* For integers and pointers. */
#define CO_CHECK_EQ(actual, expected)                                                              \
    co_test_check_eq((intmax_t)(actual), (intmax_t)(expected), #actual, __FILE__, __LINE__)
#define CO_CHECK_STR(actual, expected)                                                             \
    co_test_check_str(actual, expected, #actual, __FILE__, __LINE__)

/* Runs a statement in a child process, which must die of a signal with `message` on its stderr. */
#define CO_CHECK_ABORTS(message, ...)                                                              \
    do {                                                                                           \
        if (co_test_fork_doomed(message, __FILE__, __LINE__)) {                                    \
            __VA_ARGS__;                                                                           \
            co_test_survived();                                                                    \
        }                                                                                          \
    } while (0)

/* Ends the test, and reports that it cannot run here. */
__attribute__((noreturn)) void co_test_skip(const char *reason);
/* The same, but only under qemu-user. */
void co_test_skip_if_emulated(const char *reason);

/* Sends every frame through a counting allocator. Call it while no frame exists. */
void co_test_track_frames(void);
/* The nth frame allocation from now fails, counting from 1. 0 fails none. */
void co_test_fail_frame(long nth);
/* Has that allocation happened? A loop over n can stop at the first run in which it has not. */
bool co_test_frame_failed(void);
long co_test_live_frames(void);
long co_test_total_frames(void);

/* The rest is for the macros above. */

struct co_test {
    const char *name;
    void (*run)(void);
    const char *file;
    int line;
    struct co_test *next;
};

void co_test_register(struct co_test *test);
__attribute__((format(printf, 3, 4), noreturn)) void co_test_fail(const char *file, int line,
                                                                  const char *format, ...);
bool co_test_fork_doomed(const char *message, const char *file, int line);
__attribute__((noreturn)) void co_test_survived(void);

static inline void co_test_check(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
        co_test_fail(file, line, "%s is false", text);
}

static inline void co_test_check_eq(intmax_t actual, intmax_t expected, const char *text,
                                    const char *file, int line)
{
    if (actual != expected)
        co_test_fail(file, line, "%s is %jd, not %jd", text, actual, expected);
}

static inline void co_test_check_str(const char *actual, const char *expected, const char *text,
                                     const char *file, int line)
{
    if (!actual || strcmp(actual, expected) != 0)
        co_test_fail(file, line, "%s is \"%s\", not \"%s\"", text, actual ? actual : "(null)",
                     expected);
}

CO_END_DECLS

#endif
