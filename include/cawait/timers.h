/* cawait/timers.h: sleeping, giving way, and bounding how long a wait may take. */
#ifndef CAWAIT_TIMERS_H
#define CAWAIT_TIMERS_H

#include "executor.h"
#include "wait.h"
#include <errno.h>

CO_BEGIN_DECLS

typedef struct co_sleep_wait {
    co_task(int) (*as_task)(const void *wait);
    int64_t ns;
    struct co__timer timer;
} co_sleep_wait;

CO_API co_task(int) co__sleep_as_task(const void *wait);

/* Waits for at least `duration`. With none, it still lets the other jobs run.
 * Returns: 0 or -ECANCELED. Away from a loop, -EAGAIN if the timers' thread cannot start. */
CO__INLINE co_sleep_wait co_sleep(co_duration duration)
{
    co_sleep_wait wait = {co__sleep_as_task, duration.ns, {NULL, NULL, 0, {NULL}, false, false, 0}};
    return wait;
}

typedef struct co_pause_wait {
    co_task(int) (*as_task)(const void *wait);
} co_pause_wait;

CO_API co_task(int) co__pause_as_task(const void *wait);

/* Lets the other jobs run, even if this one is cancelled.
 * Returns: 0 or -ECANCELED. */
CO__INLINE co_pause_wait co_pause(void)
{
    co_pause_wait wait = {co__pause_as_task};
    return wait;
}

/* A task that awaits another, cancels it once `duration` has passed, and gives its value. A
 * -ECANCELED that this caused, whether given as a signed integer or thrown, becomes -ETIMEDOUT.
 * Cancel: passed on. Whatever the task had done by then is in its value. */
#define co_timeout(duration, ...)                                                                  \
    co__wrap(co__timeout(duration, NULL, (co_handle)(void *)co__wrapped,                           \
                         co__is_signed(co__wrapped), co__layout(co__wrapped)),                     \
             __VA_ARGS__)

/* A task that awaits another out of reach of outer cancellation. A timeout inside still works. */
#define co_shield(...)                                                                             \
    co__wrap(co__shield((co_handle)(void *)co__wrapped, co__layout(co__wrapped)), __VA_ARGS__)

/* A time limit that activity pushes back, as for an idle connection. It needs no cleanup. */
typedef struct co_deadline {
    int64_t due, allowance;
} co_deadline;

CO_API co_deadline co_deadline_after(co_duration allowance);

/* Starts the whole allowance again. It costs one look at the clock.
 * Threads: any. */
CO_API void co_deadline_reset(co_deadline *deadline);

/* co_timeout, until a `co_deadline *` that outlives the task. Many tasks may share one. */
#define co_with_deadline(deadline, ...)                                                            \
    co__wrap(co__timeout(co_ns(0), deadline, (co_handle)(void *)co__wrapped,                       \
                         co__is_signed(co__wrapped), co__layout(co__wrapped)),                     \
             __VA_ARGS__)

/* Ticks that do not drift. It needs no cleanup, and takes one waiter at a time. */
typedef struct co_interval {
    int64_t next, period;
} co_interval;

/* The first tick is one period from now. Aborts unless the period is positive. */
CO_API co_interval co_interval_every(co_duration period);

typedef struct co_tick_wait {
    co_task(int) (*as_task)(const void *wait);
    co_interval *interval;
    co_sleep_wait sleep;
} co_tick_wait;

CO_API co_task(int) co__tick_as_task(const void *wait);

/* Waits for the next tick. Ticks that were missed count as one, which is due at once.
 * Returns: as co_sleep.
 * Cancel:  safe. The tick is still to come. */
CO__INLINE co_tick_wait co_tick(co_interval *interval)
{
    co_tick_wait wait = {co__tick_as_task, interval, co_sleep(co_ns(0))};
    return wait;
}

/* The rest is not for users. */

#ifndef __cplusplus
#define co__is_signed(task)                                                                        \
    _Generic((co__value_type(task) *)0, signed char *: true, short *: true, int *: true,           \
             long *: true, long long *: true, default: false)
#else
#define co__is_signed(task) co__signed((co__storage_type(task) *)0)
extern "C++" {
inline bool co__signed(const void *) { return false; }
inline bool co__signed(signed char *) { return true; }
inline bool co__signed(short *) { return true; }
inline bool co__signed(int *) { return true; }
inline bool co__signed(long *) { return true; }
inline bool co__signed(long long *) { return true; }
}
#endif

CO_API void *co__timeout(co_duration duration, co_deadline *deadline, co_handle task,
                         bool is_signed, size_t size, size_t align);
CO_API void *co__shield(co_handle task, size_t size, size_t align);

CO__INLINE co_sleep_wait co_duration_co_await(co_duration *duration) { return co_sleep(*duration); }

CO__INLINE bool co_sleep_wait_await_ready(co_sleep_wait *wait)
{
    wait->timer.result = -ECANCELED;
    return co_cancelled();
}
CO_API bool co_sleep_wait_await_suspend(co_sleep_wait *wait, co_handle sleeper);
CO_API void co_sleep_wait_await_cancel(co_sleep_wait *wait);
CO_API void co_sleep_wait_await_abandon(co_sleep_wait *wait);
CO__INLINE int co_sleep_wait_await_resume(co_sleep_wait *wait) { return wait->timer.result; }

CO__INLINE bool co_pause_wait_await_ready(co_pause_wait *wait) { return (void)wait, false; }
CO__INLINE void co_pause_wait_await_suspend(co_pause_wait *wait, co_handle handle)
{
    (void)wait;
    co__requeue(handle);
}
CO__INLINE int co_pause_wait_await_resume(co_pause_wait *wait)
{
    (void)wait;
    return co_cancelled() ? -ECANCELED : 0;
}

CO_API bool co_tick_wait_await_ready(co_tick_wait *wait);
CO_API bool co_tick_wait_await_suspend(co_tick_wait *wait, co_handle sleeper);
CO_API void co_tick_wait_await_cancel(co_tick_wait *wait);
CO_API void co_tick_wait_await_abandon(co_tick_wait *wait);
CO_API int co_tick_wait_await_resume(co_tick_wait *wait);

CO_END_DECLS

#endif
