/* session.c: session.h in cawait's terms. */
#include <cawait/core.h>

#define TASK co_task
#define GENERATOR co_generator
#define FOREACH co_foreach

void watch(int fd, void *waiter);

typedef struct {
    int fd;
} readiness;

static readiness when_ready(int fd) { return (readiness){fd}; }
static bool readiness_await_ready(readiness *wait) { return wait->fd < 0; }
static void readiness_await_suspend(readiness *wait, co_handle waiter) { watch(wait->fd, waiter); }
static void readiness_await_resume(readiness *wait) { (void)wait; }

#include "session.h"
