/* fiber_job.h: the task that runs a scheduled fiber, as co_wait and the hooks see it. */
#ifndef CO_SCHED_FIBER_JOB_H
#define CO_SCHED_FIBER_JOB_H

#include "fiber/fiber.h"
#include <cawait/fiber_job.h>

/* What the hooks know of the call that a fiber is in. */
struct co__hooked_call {
    uint64_t signals_before; /* how many its thread had caught when it began */
    const void *mask;        /* the sigset_t of a ppoll or the like, or null */
    bool never_restarts;     /* so a handler that has SA_RESTART ends it too */
    bool gives_way;          /* the other jobs run before it returns */
};

struct co__fiber_job {
    struct co__frame frame; /* its context is kept up to date, for the fiber's code */
    void *result;
    co_fiber *fiber;       /* null once it has ended or been destroyed */
    co_fiber *innermost;   /* the one to go on with: it, or a fiber that it resumed */
    co_handle task;        /* what that is waiting for, or null */
    co_executor *executor; /* one that leads back to the fiber's thread */
    uintptr_t plain_on;    /* the fiber's, which has it only while it runs */
    uint64_t float_control;
    int *thread_errno, own_errno;
    unsigned hooks_off; /* co_hooks_off calls in force; src/hook/hook.h has its high bits */
    struct co__hooked_call call;
    /* The hooks' own, null at first. */
    struct co__watcher *watcher;
    struct co__streak *streak;
    void (*on_end)(struct co__fiber_job *);
};

/* Suspends co__thread.fiber_job's fiber until `task` is done, and returns that task. Given null, it
 * lets the other jobs run. */
CO_API co_handle co__fiber_wait(co_handle task);

/* Destroys the task that a fiber of this thread is waiting for, and queues the fiber. Its caller of
 * co__fiber_wait must be told by other means, and not touch the task. */
CO_API void co__fiber_interrupt(struct co__fiber_job *job);

CO_API __typeof__(co_spawn_fiber) co__spawn_fiber;
CO_API __typeof__(co_fiber_task) co__fiber_task;

#endif
