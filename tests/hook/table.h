/* table.h: cases that run on a plain thread and in a hooked fiber, and must see the same.
 *
 * A case's other party runs on a second thread, or in a second fiber of the same thread. So a hook
 * that blocked the thread would never get its answer. */
#ifndef CO_TESTS_HOOK_TABLE_H
#define CO_TESTS_HOOK_TABLE_H

#include "test.h"
#include <errno.h>

#define CASE(name)                                                                                 \
    static void name##_case(void);                                                                 \
    CO_PLAIN_TEST(name) { compare(name##_case); }                                                  \
    static void name##_case(void)

/* Records a call's result and errno, which starts as a value that no call sets. */
#define NOTE(...) (errno = EDOM, note(__LINE__, (long)(__VA_ARGS__)))

/* Also records whether it took at least that long. */
#define NOTE_AFTER(ms, ...)                                                                        \
    do {                                                                                           \
        long start = now_us();                                                                     \
        NOTE(__VA_ARGS__);                                                                         \
        CO_CHECK(now_us() - start >= (ms)*1000L - CLOCK_SLACK_US);                                 \
    } while (0)

/* The kernel times sockets in ticks, and may end the wait one early. */
enum { CLOCK_SLACK_US = 10000, DELAY_MS = 15, LIMIT_MS = 30 };

/* What the case and its other party work on. */
extern int ends[2];

void compare(void (*run)(void));
long note(int line, long result);
long now_us(void);

/* Starts the other party, which waits DELAY_MS first. `finish` waits for it to end. */
void later(void (*party)(void));
void finish(void);

/* Each fills `ends`. */
void open_unix(int type);
void open_tcp(void);
/* Binds a new socket to a free loopback port. */
struct sockaddr_in;
int bind_any(int type, struct sockaddr_in *address);

void say_hello(void);
void hang_up(void);

#endif
