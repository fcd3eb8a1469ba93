/* hook.h: what the hooks share.
 *
 * A hook tries its call in a form that cannot block, waits on the loop if that would have, and
 * tries again. It takes every answer from the kernel and none from a record of its own, so dup,
 * fcntl, a child process or a close that we never see cannot make it wrong.
 *
 * A call that could not have blocked never suspends. The runtime relies on that for the few that it
 * makes on a fiber's stack, such as co_close's.
 *
 * Hooks are off while one runs. So their bodies reach the C library by its plain names, as do the
 * runtime and signal handlers meanwhile. A body returns a negative errno value for an error. */
#ifndef CO_HOOK_HOOK_H
#define CO_HOOK_HOOK_H

#include "interpose/next.h"
#include "sched/fiber_job.h"
#include <cawait/foreign.h>
#include <cawait/timers.h>
#include <sys/socket.h>
#include <time.h>

/* In a scheduled fiber, and not in a task that it is stepping. */
static inline bool co__hooked(void)
{
    const struct co__fiber_job *job = co__thread.fiber_job;
    return co__unlikely(job != NULL) && !job->hooks_off && !co__thread.stack_base;
}

/* How a function reports a body's result. Each also leaves errno alone on success. */
static inline intptr_t co__sets_errno(intptr_t result, int errno_before)
{
    errno = result < 0 ? (int)-result : errno_before;
    return result < 0 ? -1 : result;
}

static inline intptr_t co__returns_errno(intptr_t result, int errno_before)
{
    errno = errno_before;
    return -result;
}

/* For a body that sets errno itself. */
static inline intptr_t co__returns_as_is(intptr_t result, int errno_before)
{
    (void)errno_before;
    return result;
}

/* Defines the C library's function `name`. The hook's body follows. */
#define CO__HOOK_WITH(report, type, name, parameters, arguments)                                   \
    CO__DEFINE_NEXT(name)                                                                          \
    static intptr_t body_of_##name parameters;                                                     \
    __attribute__((noinline)) static type hook_##name parameters                                   \
    {                                                                                              \
        struct co__fiber_job *job = co__thread.fiber_job;                                          \
        int errno_before = errno;                                                                  \
        job->hooks_off++;                                                                          \
        intptr_t outcome = body_of_##name arguments;                                               \
        job->hooks_off--;                                                                          \
        return (type)report(outcome, errno_before);                                                \
    }                                                                                              \
    CO__EXPORT type name parameters                                                                \
    {                                                                                              \
        return co__hooked() ? hook_##name arguments : next_##name() arguments;                     \
    }                                                                                              \
    static intptr_t body_of_##name parameters

#define CO__HOOK(...) CO__HOOK_WITH(co__sets_errno, __VA_ARGS__)

/* A body's result, from a call that sets errno. */
static inline ssize_t co__result_of(ssize_t result) { return result < 0 ? -errno : result; }

/* What a fortified function checks. */
static inline void co__check_room(size_t size, size_t room)
{
    __attribute__((visibility("default"), noreturn)) extern void __chk_fail(void);
    if (size > room)
        __chk_fail();
}

/* From link.c: may another process have our descriptors? */
extern bool co__has_forked;

/* wait.c */

/* Deadlines are on co_now's clock. */
#define CO__NEVER INT64_MAX

static inline bool co__is_valid_time(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < 1000000000;
}

int64_t co__nanoseconds(struct timespec time);
int64_t co__deadline_after(int64_t ns);
/* For a time on any clock. */
int64_t co__deadline_at(clockid_t clock, struct timespec time);
/* Never negative. */
struct timespec co__time_until(int64_t deadline);

/* The deadline that a socket's SO_RCVTIMEO or SO_SNDTIMEO sets for a call that starts now. */
int64_t co__socket_deadline(int fd, int option);

/* False too if `fd` is not open. */
bool co__is_blocking(int fd);

/* Each gives what the wait does, or -ETIMEDOUT, -ECANCELED or -ENOMEM. */
int co__wait_until(co_task(int) wait, int64_t deadline);
int co__wait_shielded(co_task(int) wait, int64_t deadline); /* from cancellation */
int co__sleep_until(int64_t deadline);                      /* 0 once it has passed */

/* Gives poll's revents, or those errors, or -EBADF if `fd` is closed meanwhile. The second saves
 * two system calls, and notices only a close that this thread makes through the C library. */
int co__wait_ready(int fd, int events, int64_t deadline);
int co__wait_ready_for(int fd, int events, co_duration limit);

/* For what no event announces: sleeps a little longer each time. `*rounds` starts at 0. */
int co__wait_a_little(unsigned *rounds, int64_t deadline);

/* A shorter write that has room never gives way: signal handlers make those, and so does logging
 * under a lock that we do not know of. */
enum { CO__BULK_BYTES = 4096 };

/* Has the job had its share of the thread? Then it should call co__fiber_wait(NULL). */
static inline bool co__had_its_share(void) { return (co__thread.budget -= CO__COST_SYSCALL) < 0; }

/* Memory of the running job's, zeroed at first and found again by `key`, or null. It suits what
 * must not leak or dangle if the fiber is destroyed as it waits. */
void *co__job_memory(const co_fiber_key *key, size_t size);
void co__job_memory_free(const co_fiber_key *key);

/* streak.c */

enum { CO__GUESS_NS = 100000000 };

struct co__guess {
    struct co__streak *streak;
    unsigned changes;
};

/* Before a receive that may wait. Gives 0, or what a wait of up to CO__GUESS_NS gave. */
int co__streak_begin(struct co__guess *guess, int fd);

/* After it. `has_waited`: the kernel said that the socket blocks, with no time limit near. */
void co__streak_end(const struct co__guess *guess, int fd, bool has_waited, bool is_drained);

/* Some descriptor's flags, time limit or file may have changed. */
void co__streaks_doubt(void);

/* sockets.c and files.c. The first two give -ENOTSOCK for what the third is for. */

/* In msg_flags: the caller has one buffer, and wants nothing else of the message. */
enum { CO__PLAIN_MESSAGE = -1 };

ssize_t co__receive(int fd, struct msghdr *message, int flags);
ssize_t co__send(int fd, const struct msghdr *message, int flags);
ssize_t co__transfer_file(int fd, const struct iovec *parts, int count, bool writing);

/* What is left of a vector, as a transfer moves through it. */
struct co__rest {
    const struct iovec *parts;
    size_t count;
    size_t skip;       /* bytes of the first part that are done */
    struct iovec tail; /* the others, while there are such */
};

/* Skips `done` more bytes. Points `*next` at some that follow and gives the number of parts there,
 * or 0 at the end. The caller's vector is never written to. */
size_t co__rest_advance(struct co__rest *rest, size_t done, struct iovec **next);

#endif
