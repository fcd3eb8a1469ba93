/* streak.c: a short cut for a fiber that keeps draining one socket and waiting for more.
 *
 * Such a receive would spend three system calls on learning that there is nothing yet, that the
 * socket blocks, and that no time limit is near. After a streak of those answers we assume them,
 * and wait first. A wrong guess changes no result, only its timing: that wait is brief, and the
 * usual path follows it. Any call in this process that could change the answers ends the guessing.
 */
#include "hook/hook.h"
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>

enum { LONG_ENOUGH = 8 };

struct co__streak {
    int fd;
    unsigned length;
    uint64_t identity;
    unsigned changes; /* as they stood before the kernel was last asked */
    bool is_drained, has_time_limit;
};

static unsigned changes;
static const co_fiber_key key = {free};

void co__streaks_doubt(void) { __atomic_fetch_add(&changes, 1, __ATOMIC_RELEASE); }

static unsigned changes_so_far(void) { return __atomic_load_n(&changes, __ATOMIC_ACQUIRE); }

int co__streak_begin(struct co__guess *guess, int fd)
{
    struct co__streak *streak = co_fiber_get(co__thread.fiber_job->fiber, &key);
    *guess = (struct co__guess){streak, changes_so_far()};
    if (!streak || streak->fd != fd || streak->length < LONG_ENOUGH || !streak->is_drained ||
        streak->changes != guess->changes)
        return 0;
    int result = 0;
    if (co__identity_of(fd) == streak->identity) {
        co__this_call()->never_restarts |= streak->has_time_limit;
        result = co__wait_watched(co_timeout(co_ns(CO__GUESS_NS), co_ready(fd, POLLIN)), fd);
        if (co__identity_of(fd) != streak->identity)
            result = -EBADF;
    }
    if (result <= 0)
        streak->length = 0;
    return result;
}

void co__streak_end(const struct co__guess *guess, int fd, int64_t deadline, bool is_drained)
{
    struct co__streak *streak = guess->streak;
    bool may_guess = deadline == CO__NEVER || (deadline && deadline - co_now() > CO__GUESS_NS);
    if (may_guess && (streak || (streak = co__job_memory(&key, sizeof *streak)))) {
        streak->length = streak->fd == fd ? streak->length + (streak->length < LONG_ENOUGH) : 1;
        streak->fd = fd;
        streak->changes = guess->changes;
        streak->has_time_limit = deadline != CO__NEVER;
        if (streak->length == LONG_ENOUGH)
            streak->identity = co__identity_of(fd);
    }
    if (streak && streak->fd == fd)
        streak->is_drained = is_drained;
}

/* These only watch. Each has at most one more argument, a word. */
#define WATCH(name, Request, changing)                                                             \
    CO__DEFINE_NEXT(name)                                                                          \
    CO__EXPORT int name(int fd, Request request, ...)                                              \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, request);                                                                   \
        void *argument = va_arg(list, void *);                                                     \
        va_end(list);                                                                              \
        int result = next_##name()(fd, request, argument);                                         \
        if (request == (changing))                                                                 \
            co__streaks_doubt();                                                                   \
        return result;                                                                             \
    }

WATCH(fcntl, int, F_SETFL)
WATCH(fcntl64, int, F_SETFL)
WATCH(ioctl, unsigned long, FIONBIO)

CO__DEFINE_NEXT(setsockopt)

CO__EXPORT int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    int result = next_setsockopt()(fd, level, name, value, size);
    if (level == SOL_SOCKET && name == SO_RCVTIMEO)
        co__streaks_doubt();
    return result;
}
