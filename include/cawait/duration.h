/* cawait/duration.h: lengths of time and the clock. */
#ifndef CAWAIT_DURATION_H
#define CAWAIT_DURATION_H

#include "frame.h"

CO_BEGIN_DECLS

/* Awaiting one is co_sleep. What does not fit becomes co_forever(). */
typedef struct co_duration {
    int64_t ns;
} co_duration;

CO__INLINE co_duration co__duration(int64_t count, int64_t unit)
{
    co_duration duration;
    if (__builtin_mul_overflow(count, unit, &duration.ns))
        duration.ns = count < 0 ? INT64_MIN : INT64_MAX;
    return duration;
}

CO__INLINE co_duration co_ns(int64_t count) { return co__duration(count, 1); }
CO__INLINE co_duration co_us(int64_t count) { return co__duration(count, 1000); }
CO__INLINE co_duration co_ms(int64_t count) { return co__duration(count, 1000000); }
CO__INLINE co_duration co_seconds(int64_t count) { return co__duration(count, 1000000000); }
CO__INLINE co_duration co_forever(void) { return co_ns(INT64_MAX); }

/* Nanoseconds on the clock that timers use: CLOCK_MONOTONIC, or this loop's virtual clock. */
CO_API int64_t co_now(void);

/* The library's timer, which a wait embeds. Not for users. */
struct co__timer {
    struct co__timer *next, *previous; /* `next` is null unless it is running */
    int64_t deadline;
    union {
        void (*fire)(struct co__timer *timer);
        co_handle sleeper; /* woken in place of a call, which saves a word in every sleeping job */
    } action;
    bool wakes;  /* the action is `sleeper` */
    bool shared; /* the service thread runs it */
    int result;  /* a sleep's */
};

/* Calls fire(timer) once, no sooner than `ns` from now. `fire` must not block. If the running job
 * is on its own loop, that loop calls it, and only that thread may stop the timer. Otherwise the
 * service thread does, perhaps before this returns, and any thread may stop it.
 * Returns: 0, or -EAGAIN if the service thread cannot start. */
CO_API int co__timer_start(struct co__timer *timer, int64_t ns, void (*fire)(struct co__timer *));

/* True if that prevented the call. Otherwise `fire` has returned by now, unless it is the caller,
 * so hold no lock that it takes. The timer may be zeroed, or stopped already. */
CO_API bool co__timer_stop(struct co__timer *timer);

CO_END_DECLS

#endif
