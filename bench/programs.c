/* programs.c: peers/programs.h on cawait's tasks. */
#include "bench.h"
#include <cawait/core.h>

typedef co_task(long) task;
typedef co_handle handle;

typedef struct {
    const char *next, *end;
    handle reader;
} input;

static bool input_await_ready(input *in) { return in->next < in->end; }
static void input_await_suspend(input *in, handle reader) { in->reader = reader; }
static long input_await_resume(input *in) { return *in->next++; }

typedef struct {
    handle waiting;
    int x, y, score;
    unsigned seed;
} actor;

static bool actor_await_ready(actor *self) { return (void)self, false; }
static void actor_await_suspend(actor *self, handle waiting) { self->waiting = waiting; }
static void actor_await_resume(actor *self) { (void)self; }

static handle start(task root) { return co_handle_of(root); }
static void resume(handle suspended) { co_resume(suspended); }
static void destroy(handle suspended) { co_destroy(suspended); }

#include "programs.h"
