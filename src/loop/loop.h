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

enum { CO__AWAKE, CO__ON_FUTEX, CO__IN_POLLER };

/* Only the loop's thread touches a member, unless its comment says otherwise. */
struct co_loop {
    co_executor executor;

    struct co__poller *poller; /* null until needed; other threads read it under `guard` */

    struct co__queue urgent, background; /* beside executor.ready */
    struct co__queue settling;           /* run once nothing else can */
    bool choosy;                         /* the next job may not be the first in executor.ready */
    unsigned quota;                      /* how many jobs run between looks at the clock */
    int quota_left;                      /* in this turn, counting the running job */
    int quota_put_by;                    /* what co__loop_interrupt has taken from that */
    uintptr_t stack_base;                /* of its trampoline, while it runs jobs; otherwise 0 */
    unsigned picks, sleeps_before_spinning;
    bool expects_mail;      /* another thread ended its last sleep */
    unsigned long received; /* frames that came through the inbox */
    bool is_service;
    bool is_known;          /* another loop steps it, or the program has its address */
    bool is_draining;       /* it runs only until no job is left */
    struct co__job *doomed; /* abandoned jobs that have yet to be destroyed */
    int dooming;            /* how deeply their destruction is nested */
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
    bool is_behind;       /* counted in co__loops_behind */
    bool alert_is_queued; /* whoever sets it owns `alert` */
    struct co__call alert;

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

/* Counts the I/O waits that the service thread serves, so that it is known to be idle without. */
void co__service_count_waits(int change);

/* Is the service thread running, with no timer or I/O that could wake anyone? */
bool co__service_is_idle(void);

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

/* co__call_on for a signal handler, on its own thread's loop or the service loop. A loop has one
 * such call, which is queued only once at a time, so `function` must be the same for all. */
CO_API void co__loop_alert(co_loop *loop, void (*function)(struct co__call *));

/* The rest is for src/loop and src/sched. */

/* Runs until `*done`, which only a job on the loop sets: to the end of the turn, unless the job
 * also calls co__loop_interrupt. False: nothing can ever run again. */
bool co__loop_run(co_loop *loop, const uint8_t *done);

/* One turn, with no sleep. */
void co__loop_step(co_loop *loop);

/* Fires the timers that are due, and gives how long the loop may sleep, or -1 for no limit. */
int64_t co__loop_timeout(co_loop *loop);

void co__loop_post(co_executor *executor, co_handle frame);
void co__loop_read_inbox(co_loop *loop);
co_handle co__loop_choose(co_loop *loop);
/* Takes a frame out of its queue, if it is within `reach` of the front. */
bool co__loop_remove(co_loop *loop, co_handle frame, size_t reach);

static inline bool co__loop_has_ready(const co_loop *loop)
{
    return loop->executor.ready.head || loop->urgent.head || loop->background.head;
}

/* Has the loop stop and look, before its next job, at whether it is choosy or done. That spares it
 * those tests for every job. */
static inline void co__loop_interrupt(co_loop *loop)
{
    loop->quota_put_by += loop->quota_left;
    loop->quota_left = 0;
}

static inline void co__loop_be_choosy(co_loop *loop)
{
    loop->choosy = true;
    co__loop_interrupt(loop);
}

static inline void co__loop_observe(co_loop *loop, co_handle next)
{
    if (co__unlikely(loop->observe))
        loop->observe(loop, next);
}

static inline bool co__loop_is_dead(const co_loop *loop)
{
    return __atomic_load_n(&loop->is_dead, __ATOMIC_ACQUIRE);
}

/* Is it the loop of a thread that has exited? */
bool co__has_exited(const co_executor *executor);

/* For a thread that exits, once its loop is marked dead. Aborts if a living executor would wait
 * for ever. */
void co__loop_strand(co_loop *loop);

/* The same for one frame that is about to be posted to a dead loop. */
void co__check_late_post(co_handle frame);
_Noreturn void co__fatal_stranded(void);

/* Leaves this thread's loop as it is when the thread exits. */
void co__loop_outlive_thread(void);
bool co__on_service_thread(void);

/* Adds without overflow. CO__NEVER itself would read as no timer at all. */
static inline int64_t co__later(int64_t time, int64_t ns)
{
    return ns < CO__NEVER - time ? time + (ns > 0 ? ns : 0) : CO__NEVER - 1;
}

/* Reading the clock costs more than all the rest of a timeout, and most long timeouts are stopped
 * within microseconds. So a timer this long starts from the loop's next look at the clock: a little
 * late, but never early. */
#define CO__LONG_TIMER INT64_C(5000000000)

int co__timer_arm_now(struct co__timer *timer, int64_t ns);

/* co__timer_start, for a timer that is zeroed but for its action. */
CO__INLINE int co__timer_arm(struct co__timer *timer, int64_t ns)
{
    const struct co__context *context = co__thread.context;
    co_loop *loop = co__thread.loop;
    if (ns < CO__LONG_TIMER || co__unlikely(!context || !co__at_home(context)) ||
        co__unlikely(context->executor != context->home || !co__thread.dispatching) ||
        co__unlikely(loop->is_virtual))
        return co__timer_arm_now(timer, ns);
    timer->deadline = ns;
    co__ring_append(&loop->fresh, timer);
    return 0;
}

/* co__timer_stop, inline for a timer on this thread's loop. */
CO__INLINE bool co__timer_disarm(struct co__timer *timer)
{
    if (co__unlikely(timer->shared))
        return co__timer_stop(timer);
    return co__ring_leave(timer);
}

/* From inside its `fire`, starts a timer again where it was. */
void co__timer_again(struct co__timer *timer, int64_t ns);

/* Starts the fresh timers from `now`. */
void co__timers_stamp(co_loop *loop, int64_t now);
/* That, and then fires the timers that are due. */
void co__timers_fire(co_loop *loop, int64_t now);
/* Is any of the service thread's timers running or firing? */
bool co__timers_any_shared(void);
/* In the child of a fork. */
void co__timers_forget_shared(void);

#endif
