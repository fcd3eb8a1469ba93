/* loop.h: a thread's event loop, as its back ends and the layers above see it.
 *
 * A loop is made on first use, and holds no descriptor until something needs its poller. When its
 * thread exits, the poller is closed and the struct is kept for another thread, so a pointer to a
 * loop never dangles. */
#ifndef CO_LOOP_LOOP_H
#define CO_LOOP_LOOP_H

#include "loop/poller.h"
#include "loop/wheel.h"
#include <cawait/executor.h>

/* A function for another thread's executor to call. The caller provides the memory. */
struct co__call {
    struct co__frame frame;
    void (*function)(struct co__call *call);
};

/* Only the loop's thread touches a member, unless its comment says otherwise. */
struct co_loop {
    co_executor executor;

    struct co__poller *poller; /* null until needed; other threads read it under `guard` */

    struct co__queue urgent, background; /* beside executor.ready */
    struct co__queue settling;           /* run once nothing else can */
    bool choosy;                         /* the next job may not be the first in executor.ready */
    unsigned quota;                      /* how many jobs run between looks at the clock */
    unsigned picks, sleeps_before_spinning;
    int64_t looked, polled; /* when it last read the real clock, and last polled */
    struct co__timer fresh; /* long timers, which start from the next look */

    /* For tests and debugging. */
    bool is_virtual;
    int64_t virtual_time;
    uint64_t shuffle; /* a generator's state, or 0 for first come, first served */
    void (*observe)(co_loop *loop, co_handle next); /* before each job; with null, after it */
    void *observer;

    co_loop *next_spare;

    /* Any thread. */
    _Alignas(64) co_handle inbox; /* newest first */
    int sleeping;                 /* whoever clears it must wake the thread */
    bool is_dead;
    co_guard guard;
    /* Under the cancel lock: contexts that other threads want looked at, and the call that will. */
    struct co__link *posted;
    struct co__call review;
    bool review_is_queued;

    _Alignas(64) struct co__wheel wheel;
};

/* This thread's loop, made if need be. Not for a pool's workers, which never run one. */
CO_API co_loop *co__loop_current(void);

CO_API co_loop *co__loop_here_slow(void);

/* The loop on which the running coroutine may park directly: it is this thread's, and the
 * coroutine's await_cancel will be called on it. Null on a pool, on a user's executor, and for a
 * job that is away from its own loop; such a wait is spawned as a job on the loop that it needs. */
static inline co_loop *co__loop_here(void)
{
    struct co__context *context = co__thread.context;
    if (co__likely(context && co__at_home(context) && context->executor == context->home))
        return co__thread.loop;
    return co__loop_here_slow();
}

/* The loop of the service thread, which runs the timers and I/O of coroutines that have no loop,
 * and never any code of the user's. Null if the thread cannot start. */
CO_API co_loop *co__loop_service(void);

CO_API int co__loop_open_poller(co_loop *loop);

/* Opens the poller on demand, so call it on the loop's thread. The service loop's is always open.
 * Returns: 0 or a negative errno value. */
static inline int co__loop_poller(co_loop *loop, struct co__poller **poller)
{
    int error = co__likely(loop->poller) ? 0 : co__loop_open_poller(loop);
    *poller = loop->poller;
    return error;
}

/* Queues function(call) on the executor, outside any job. `function` may free `call`.
 * Threads: any. */
CO_API void co__call_on(co_executor *executor, struct co__call *call,
                        void (*function)(struct co__call *));

#endif
