/* streak.c: a short cut for a fiber that keeps draining one socket and waiting for more.
 *
 * Such a receive would spend three system calls on learning that there is nothing yet, that the
 * socket blocks, and that no time limit is near. After a streak of those answers we assume them,
 * and wait first. A wrong guess changes no result, only its timing: that wait is brief, and the
 * usual path follows it. Any call in this process that could change the answers ends the guessing.
 *
 * Which file the descriptor names is never guessed. The kernel is asked before the wait, since it
 * may be a new one, and after it, since that may have been closed unseen. */
#include "hook/streak.h"
#include "hook/watch.h"
#include <fcntl.h>
#include <netinet/in.h>
#include <stdarg.h>
#include <sys/ioctl.h>

enum { GUESS_NS = 100000000 };

unsigned co__streak_changes;

static void doubt(void) { __atomic_fetch_add(&co__streak_changes, 1, __ATOMIC_RELEASE); }

/* One timer serves many waits, and ends whichever is under way when it fires. */
static void stop_guessing(struct co__timer *timer)
{
    struct co__streak *streak = co__holder(timer, struct co__streak, timer);
    if (streak->watcher)
        co__watcher_end_wait(streak->watcher, -ETIMEDOUT);
}

co_handle co__streak_begin_wait(struct co__streak *streak, uint64_t identity, int64_t *began)
{
    struct co__fiber_job *job = co__thread.fiber_job;
    if (identity != streak->identity || !co__loop_here() || co__is_interrupted(job) ||
        !(streak->watcher = co__watcher_start(streak->fd))) {
        streak->length = 0;
        return NULL;
    }
    if (streak->has_time_limit) {
        job->call.never_restarts = true;
        *began = co_now();
    }
    if (!streak->timer.next)
        co__timer_start(&streak->timer, GUESS_NS, stop_guessing);
    return co__streak_task(streak);
}

bool co__streak_end_wait(struct co__streak *streak, co_handle task)
{
    int result = co__watcher_finish(streak->watcher, task);
    streak->watcher = NULL;
    streak->length -= result <= 0;
    return result != -EBADF;
}

static void free_streak(void *streak)
{
    co__timer_stop(&((struct co__streak *)streak)->timer);
    free(streak);
}

void co__streak_extend(int fd, int64_t deadline, unsigned changes)
{
    static const co_fiber_key key = {free_streak};
    struct co__fiber_job *job = co__thread.fiber_job;
    if ((deadline != CO__NEVER && deadline - co_now() <= GUESS_NS) ||
        !(job->streak = co__job_memory(&key, sizeof *job->streak)))
        return;
    struct co__streak *streak = job->streak;
    streak->length = streak->fd == fd ? streak->length + (streak->length < CO__LONG_STREAK) : 1;
    streak->fd = fd;
    streak->changes = changes;
    streak->has_time_limit = deadline != CO__NEVER;
    if (streak->length < CO__LONG_STREAK)
        return;
    uint64_t identity = co__identity_of(fd);
    if (identity != streak->identity)
        streak->is_tcp = co__socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP &&
                         co__socket_option(fd, SO_DOMAIN) != AF_NETLINK;
    streak->identity = identity;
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
            doubt();                                                                               \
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
        doubt();
    return result;
}
