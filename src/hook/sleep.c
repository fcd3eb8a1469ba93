/* sleep.c: the calls that only sleep. */
#include "hook/hook.h"
#include <unistd.h>

const char co__hook_sleep_c;

static int sleep_for(const struct timespec *length, struct timespec *left)
{
    if (!length)
        return -EFAULT;
    if (!co__is_valid_time(length))
        return -EINVAL;
    int64_t deadline = co__deadline_after(co__nanoseconds(*length));
    int result = co__sleep_until(deadline);
    if (result < 0 && left)
        *left = co__time_until(deadline);
    return result;
}

CO__HOOK(int, nanosleep, (const struct timespec *length, struct timespec *left), (length, left))
{
    return sleep_for(length, left);
}

CO__HOOK(int, pause, (void), ()) { return co__sleep_until(CO__NEVER); }

CO__HOOK(int, usleep, (useconds_t us), (us))
{
    return sleep_for(&(struct timespec){us / 1000000, us % 1000000 * 1000L}, NULL);
}

CO__HOOK_WITH(co__returns_as_is, unsigned, sleep, (unsigned seconds), (seconds))
{
    struct timespec left = {0};
    int before = errno, result = sleep_for(&(struct timespec){seconds, 0}, &left);
    errno = result < 0 ? -result : before;
    return left.tv_sec;
}

/* The loop cannot follow the others, which count processor time or wake the machine. */
static bool is_plain_clock(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME ||
           clock == CLOCK_TAI;
}

CO__HOOK_WITH(co__returns_errno, int, clock_nanosleep,
              (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
              (clock, flags, time, left))
{
    if (!is_plain_clock(clock) || !time || !co__is_valid_time(time))
        return -clock_nanosleep(clock, flags, time, left);
    return flags & TIMER_ABSTIME ? co__sleep_until(co__deadline_at(clock, *time))
                                 : sleep_for(time, left);
}
