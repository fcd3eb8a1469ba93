/* hook.h: what the hooks share.
 *
 * A hook tries its call in a form that cannot block, waits on the loop if that would have, and
 * tries again. It takes every result from the kernel and none from a record of its own, so dup,
 * fcntl, a child process or a close that we never see cannot make it wrong.
 *
 * A call that could not have blocked never suspends. The runtime relies on that for the few that it
 * makes on a fiber's stack, such as co_close's.
 *
 * Hooks are off while one runs. So their bodies reach the C library by its plain names, as does the
 * runtime meanwhile. A body returns a negative errno value for an error. */
#ifndef CO_HOOK_HOOK_H
#define CO_HOOK_HOOK_H

#include "interpose/next.h"
#include "loop/loop.h"
#include "loop/timespec.h"
#include "sched/fiber_job.h"
#include <cawait/foreign.h>
#include <cawait/timers.h>
#include <sys/socket.h>

/* The parts of a job's hooks_off: a count of co_hooks_off, a flag, and a count of the signal
 * handlers that have interrupted it. A jump out of a handler keeps only the first. */
enum { CO__IN_HOOK = 1 << 22, CO__IN_HANDLER = CO__IN_HOOK << 1, CO__TURNED_OFF = CO__IN_HOOK - 1 };

/* In a scheduled fiber, and not in a task that it is stepping. */
static inline bool co__hooked(void)
{
    const struct co__fiber_job *job = co__thread.fiber_job;
    return co__unlikely(job != NULL) && !job->hooks_off && !co__thread.stack_base;
}

/* How many signals that could interrupt a call this thread has caught. */
extern CO__THREAD_LOCAL volatile uint64_t co__signals_caught;

static inline struct co__hooked_call *co__this_call(void) { return &co__thread.fiber_job->call; }

CO__INLINE struct co__fiber_job *co__hook_begin(void)
{
    struct co__fiber_job *job = co__thread.fiber_job;
    job->hooks_off = CO__IN_HOOK;
    job->call = (struct co__hooked_call){.signals_before = co__signals_caught};
    return job;
}

CO__INLINE void co__hook_end(struct co__fiber_job *job)
{
    if (co__unlikely(job->call.gives_way))
        co__fiber_wait(NULL);
    job->hooks_off &= ~(unsigned)CO__IN_HOOK;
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

/* Defines the C library's function `name`. The hook's body follows. Outside a fiber the way through
 * is two tests and a jump. */
#define CO__HOOK_WITH(report, type, name, parameters, arguments)                                   \
    CO__DEFINE_NEXT(name)                                                                          \
    CO__INLINE intptr_t body_of_##name parameters;                                                 \
    __attribute__((noinline)) static type hook_##name parameters                                   \
    {                                                                                              \
        if (!co__hooked())                                                                         \
            return next_##name() arguments;                                                        \
        struct co__fiber_job *job = co__hook_begin();                                              \
        int errno_before = errno;                                                                  \
        intptr_t outcome = body_of_##name arguments;                                               \
        co__hook_end(job);                                                                         \
        return (type)report(outcome, errno_before);                                                \
    }                                                                                              \
    CO__EXPORT type name parameters                                                                \
    {                                                                                              \
        __typeof__(&name) next = __atomic_load_n(&known_##name, __ATOMIC_RELAXED);                 \
        return co__likely(!co__thread.fiber_job && next) ? next arguments : hook_##name arguments; \
    }                                                                                              \
    CO__INLINE intptr_t body_of_##name parameters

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

/* wait.c. Deadlines are on co_now's clock, or CO__NEVER. */

static inline bool co__is_valid_time(const struct timespec *time)
{
    return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < CO__NS_PER_S;
}

int64_t co__nanoseconds(struct timespec time);
int64_t co__deadline_after(int64_t ns);
/* For a time on any clock. */
int64_t co__deadline_at(clockid_t clock, struct timespec time);
/* Never negative. */
struct timespec co__time_until(int64_t deadline);

/* The deadline that a socket's SO_RCVTIMEO or SO_SNDTIMEO sets for a call that starts now. A call
 * that has one never restarts. */
int64_t co__socket_deadline(int fd, int option);

/* An int at level SOL_SOCKET, or -1. */
int co__socket_option(int fd, int name);

/* False too if `fd` is not open. */
bool co__is_blocking(int fd);

/* `wait`, made to give -ETIMEDOUT at the deadline. */
co_task(int) co__limited(co_task(int) wait, int64_t deadline);

/* Each gives what the wait does, or -ETIMEDOUT, -ECANCELED or -ENOMEM. No signal ends them. */
int co__wait_until(co_task(int) wait, int64_t deadline);
int co__wait_shielded(co_task(int) wait, int64_t deadline); /* from cancellation */

/* The same, of a task that co__fiber_wait has returned. It is freed. */
int co__collect(co_handle task);

/* A shorter write that has room never gives way: it may be logging, under a lock that we do not
 * know of. */
enum { CO__BULK_BYTES = 4096 };

/* Has the job had its share of the thread? Then its call should give way. */
static inline bool co__had_its_share(void) { return (co__thread.budget -= CO__COST_SYSCALL) < 0; }

/* Memory of the running job's, zeroed at first and found again by `key`, or null. It suits what
 * must not leak or dangle if the fiber is destroyed as it waits. */
void *co__job_memory(const co_fiber_key *key, size_t size);
void co__job_memory_free(const co_fiber_key *key);

/* The same for one call. Another that a handler jumped out of may have left some, of any size. */
void *co__call_memory(const co_fiber_key *key, size_t size);

/* Likewise, has co__job_memory_free close a descriptor; the key's `destroy` must be co__close_held.
 * Gives `fd`, or -1 if that is negative, or has been closed for lack of memory. */
int co__job_hold(const co_fiber_key *key, int fd);
void co__close_held(void *held);

/* signals.c */

/* How many of the program's handlers are on this thread's stack. */
extern CO__THREAD_LOCAL volatile unsigned co__handlers_running;

/* Could this signal interrupt any call at all? */
bool co__may_interrupt(int number);

bool co__signal_ends_call(const struct co__fiber_job *job);

/* Has a signal come since the job's call began, that makes it fail with EINTR? */
static inline bool co__is_interrupted(const struct co__fiber_job *job)
{
    return co__unlikely(co__signals_caught != job->call.signals_before) &&
           co__signal_ends_call(job);
}

/* For a call whose file has been closed. A handler may have done that, after interrupting it. */
static inline int co__closed_error(void)
{
    return co__is_interrupted(co__thread.fiber_job) ? -EINTR : -EBADF;
}

/* The call has transferred something, so from now on any signal ends it. */
void co__call_has_progress(void);

/* The call's mask has let in signals since that count. If the thread blocks them, they are for no
 * other fiber. */
void co__signals_claim(uint64_t since);

/* watch.c. These waits may also give -EINTR, at once. If the signal comes as they wait, they give
 * 0: the kernel prefers a result to EINTR, so the caller should try again. */

/* Gives what `wait` does, or -EBADF if this thread closes `fd` through the C library meanwhile.
 * `fd` may be -1. */
int co__wait_watched(co_task(int) wait, int fd);

/* The same, for a caller that will go on to use `fd`: it notices any close. */
int co__wait_on_file(co_task(int) wait, int fd);

/* That, for poll's revents. */
int co__wait_ready(int fd, int events, int64_t deadline);

/* For what no event announces: sleeps a little longer each time. `*rounds` starts at 0. `fd` is
 * as for co__wait_on_file. */
int co__wait_a_little(int fd, unsigned *rounds, int64_t deadline);

/* Gives 0 only once the deadline has passed. */
int co__sleep_until(int64_t deadline);

uint64_t co__identity_by_inode(int fd);

/* A number that no other socket or pipe has, or 0 if `fd` is neither. */
CO__INLINE uint64_t co__identity_of(int fd)
{
    uint64_t cookie;
    if (co__unlikely(getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &(socklen_t){sizeof cookie})))
        return co__identity_by_inode(fd);
    return cookie | UINT64_C(1) << 63;
}

/* For a signal handler: sees to it that this thread's interrupted fibers are woken. */
void co__watchers_alert(void);

/* files.c: for what is not a socket. */
ssize_t co__transfer_file(int fd, const struct iovec *parts, int count, bool writing);

/* sockets.c */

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
