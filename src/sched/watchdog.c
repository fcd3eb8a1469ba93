/* watchdog.c: a thread that names the job that will not give up a loop's thread. */
#include "loop/inspect.h"
#include "sched/job.h"
#include <cawait/testing.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { LOOKS = 4 /* in each `limit` */ };

struct watchdog {
    co_guard guard; /* for the next two */
    int64_t since;  /* when the running job began; 0 if none is running, or it is reported */
    char name[CO__TEXT_SIZE]; /* a copy, since the job may end while it is being reported */
    int64_t limit;
    void (*report)(const char *name, void *context);
    void *context;
    int stopping;
    pthread_t thread;
};

static void observe(co_loop *loop, co_handle next)
{
    struct watchdog *dog = loop->observer;
    struct co__held held = co__hold(&dog->guard);
    dog->since = next ? co__real_now() : 0;
    if (next)
        co__name_queued(next, dog->name);
    co__let_go(held);
}

/* The job that starts the watchdog is running already. */
static void observe_caller(co_loop *loop)
{
    static const struct co__type type = {.name = NULL};
    observe(loop, &(struct co__frame){.type = &type, .context = co__context_current()});
}

static void look(struct watchdog *dog)
{
    char name[CO__TEXT_SIZE];
    struct co__held held = co__hold(&dog->guard);
    bool is_hog = dog->since && co__real_now() - dog->since > dog->limit;
    if (is_hog)
        dog->since = 0;
    __builtin_memcpy(name, dog->name, sizeof name);
    co__let_go(held);
    if (is_hog)
        dog->report(name, dog->context);
}

static void *watch(void *argument)
{
    struct watchdog *dog = argument;
    while (!__atomic_load_n(&dog->stopping, __ATOMIC_RELAXED)) {
        look(dog);
        co__futex_wait(&dog->stopping, false, dog->limit / LOOKS);
    }
    return NULL;
}

static void print(const char *name, void *context)
{
    (void)context;
    fprintf(stderr, "cawait: job %s is keeping its thread from the other jobs\n", name);
}

static void stop(co_loop *loop)
{
    struct watchdog *dog = loop->observer;
    loop->observe = NULL;
    __atomic_store_n(&dog->stopping, true, __ATOMIC_RELAXED);
    co__futex_wake(&dog->stopping);
    pthread_join(dog->thread, NULL);
    free(dog);
}

int co_watchdog(co_duration limit, void (*report)(const char *name, void *context), void *context)
{
    co_loop *loop = co__loop_current();
    if (loop->observe)
        stop(loop);
    if (limit.ns <= 0)
        return 0;
    struct watchdog *dog = malloc(sizeof *dog);
    if (!dog)
        return -ENOMEM;
    *dog =
        (struct watchdog){.limit = limit.ns, .report = report ? report : print, .context = context};
    int error = co__thread_start(&dog->thread, watch, dog);
    if (error) {
        free(dog);
        return error;
    }
    loop->observer = dog;
    loop->observe = observe;
    co__loop_be_choosy(loop);
    if (co__thread.dispatching && co__loop_here())
        observe_caller(loop);
    return 0;
}
