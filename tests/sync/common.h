/* common.h: what the tests of channels and locks share. */
#ifndef CO_TESTS_SYNC_COMMON_H
#define CO_TESTS_SYNC_COMMON_H

#include "test.h"
#include <cawait.h>

/* Too large to be carried in a wait, and checks itself. */
typedef struct large {
    int id, filler[48], same_id;
} large;

static inline large large_of(int id) { return (large){.id = id, .same_id = id}; }

static inline int id_of(large item)
{
    CO_CHECK_EQ(item.same_id, item.id);
    return item.id;
}

/* Runs a wait until it parks, as a task that the caller can destroy at any time. */
#define started(...) start_task(co_as_task(__VA_ARGS__))

static inline co_task(int) start_task(co_task(int) task)
{
    co_start(task, NULL, NULL);
    return task;
}

/* The order in which jobs got somewhere, a letter each. */
typedef struct trace {
    char text[32];
    size_t length;
} trace;

static inline void note(trace *trace, char letter) { trace->text[trace->length++] = letter; }

#endif
