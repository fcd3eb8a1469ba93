/* poll.c: poll, select and epoll_wait. The real call, with no timeout, gives every answer; the
 * loop only tells us when to ask again. */
#include "hook/hook.h"
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <unistd.h>

const char co__hook_poll_c;

static const struct timespec at_once;
static const co_fiber_key waited_for = {free}, selected = {free}, signal_watch = {co__close_held};

/* A call that waits for any of some descriptors. */
struct query {
    int (*ask)(struct query *); /* gives the call's result if it had no time to wait */
    struct pollfd *fds;
    size_t count;
    const sigset_t *mask;
    bool consumes; /* asking takes something from the one descriptor */
};

/* Readable while a signal is pending that the call's mask lets in; -1 if there can be none. */
static int watch_signals(const sigset_t *mask)
{
    sigset_t blocked, admitted;
    sigemptyset(&admitted);
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1 && sigismember(mask, number) == 0)
            sigaddset(&admitted, number);
    return sigisemptyset(&admitted) ? -1 : signalfd(-1, &admitted, SFD_CLOEXEC);
}

static int wait_for_any(const struct query *query, int64_t deadline)
{
    int signals = query->mask ? co__job_hold(&signal_watch, watch_signals(query->mask)) : -1;
    int result = -ENOMEM;
    struct pollfd *all = NULL;
    co_task(int) wait = NULL;
    int only = query->count == 1 ? query->fds->fd : -1;
    if (signals < 0 && only >= 0) {
        wait = co_as_task(co_ready(only, query->fds->events));
    } else if ((all = co__call_memory(&waited_for, (query->count + 1) * sizeof *all))) {
        for (size_t i = 0; i < query->count; i++)
            all[i] = query->fds[i];
        all[query->count] = (struct pollfd){signals, POLLIN, 0};
        wait = co_as_task(co_poll(all, query->count + 1));
    }
    if (wait)
        result = (query->consumes ? co__wait_on_file
                                  : co__wait_watched)(co__limited(wait, deadline), only);
    if (all)
        co__job_memory_free(&waited_for);
    if (signals >= 0)
        co__job_memory_free(&signal_watch);
    return result == -EBADF && !query->consumes ? 0 : result;
}

static int ask(struct query *query)
{
    uint64_t signals_before = co__signals_caught;
    int result = query->ask(query);
    if (result == -EINTR && query->mask)
        co__signals_claim(signals_before);
    return result;
}

static int answer(struct query *query, int64_t deadline)
{
    struct co__hooked_call *call = co__this_call();
    call->never_restarts = true;
    call->mask = query->mask;
    call->gives_way = co__had_its_share() && co_now() < deadline;
    unsigned rounds = 0;
    for (int futile = 0;; futile++) {
        int result = ask(query);
        if (result != 0 || (deadline != CO__NEVER && co_now() >= deadline))
            return result;
        /* A hang-up wakes every wait, but select does not always count it. */
        result = futile > 8
                     ? co__wait_a_little(query->consumes ? query->fds->fd : -1, &rounds, deadline)
                     : 0;
        if (result == 0)
            result = wait_for_any(query, deadline);
        if (result < 0 && result != -ETIMEDOUT)
            return result;
    }
}

static int64_t deadline_of(const struct timespec *limit)
{
    return limit ? co__deadline_after(co__nanoseconds(*limit)) : CO__NEVER;
}

static int64_t deadline_of_ms(int ms)
{
    return ms < 0 ? CO__NEVER : co__deadline_after(co_ms(ms).ns);
}

static int ask_poll(struct query *query)
{
    return (int)co__result_of(query->mask ? ppoll(query->fds, query->count, &at_once, query->mask)
                                          : poll(query->fds, query->count, 0));
}

CO__HOOK(int, poll, (struct pollfd * fds, nfds_t count, int ms), (fds, count, ms))
{
    return answer(&(struct query){ask_poll, fds, count, NULL, false}, deadline_of_ms(ms));
}

CO__HOOK(int, ppoll,
         (struct pollfd * fds, nfds_t count, const struct timespec *limit, const sigset_t *mask),
         (fds, count, limit, mask))
{
    if (limit && !co__is_valid_time(limit))
        return -EINVAL;
    return answer(&(struct query){ask_poll, fds, count, mask, false}, deadline_of(limit));
}

CO__HOOK(int, sigsuspend, (const sigset_t *mask), (mask))
{
    return answer(&(struct query){ask_poll, NULL, 0, mask, false}, CO__NEVER);
}

CO__EXPORT int __poll_chk(struct pollfd *fds, nfds_t count, int ms, size_t room)
{
    co__check_room(count, room / sizeof *fds);
    return poll(fds, count, ms);
}

CO__EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *limit,
                           const sigset_t *mask, size_t room)
{
    co__check_room(count, room / sizeof *fds);
    return ppoll(fds, count, limit, mask);
}

struct epoll_query {
    struct query query;
    struct epoll_event *events;
    int most;
};

/* With no time to wait, epoll_pwait lets no signal in. */
static int ask_epoll(struct query *query)
{
    struct epoll_query *self = (struct epoll_query *)query;
    int count = (int)co__result_of(epoll_wait(query->fds->fd, self->events, self->most, 0));
    return count || !query->mask ? count
                                 : (int)co__result_of(ppoll(NULL, 0, &at_once, query->mask));
}

static int wait_epoll(int fd, struct epoll_event *events, int most, int64_t deadline,
                      const sigset_t *mask)
{
    struct epoll_query self = {
        {ask_epoll, &(struct pollfd){fd, POLLIN, 0}, 1, mask, true}, events, most};
    return answer(&self.query, deadline);
}

CO__HOOK(int, epoll_wait, (int fd, struct epoll_event *events, int most, int ms),
         (fd, events, most, ms))
{
    return wait_epoll(fd, events, most, deadline_of_ms(ms), NULL);
}

CO__HOOK(int, epoll_pwait,
         (int fd, struct epoll_event *events, int most, int ms, const sigset_t *mask),
         (fd, events, most, ms, mask))
{
    return wait_epoll(fd, events, most, deadline_of_ms(ms), ms ? mask : NULL);
}

#if __GLIBC_PREREQ(2, 35)
CO__HOOK(int, epoll_pwait2,
         (int fd, struct epoll_event *events, int most, const struct timespec *limit,
          const sigset_t *mask),
         (fd, events, most, limit, mask))
{
    if (limit && !co__is_valid_time(limit))
        return -EINVAL;
    return wait_epoll(fd, events, most, deadline_of(limit), mask);
}
#endif

/* A caller may make its sets larger than an fd_set, so they are read as arrays of words. */
enum { SETS = 3, WORD_BITS = 8 * sizeof(unsigned long) };
static const short set_events[SETS] = {POLLIN, POLLOUT, POLLPRI};

struct select_query {
    struct query query;
    int end;
    unsigned long *sets[SETS];
};

static short events_in(const struct select_query *self, int fd)
{
    int events = 0;
    for (int i = 0; i < SETS; i++)
        if (self->sets[i] && (self->sets[i][fd / WORD_BITS] >> fd % WORD_BITS & 1))
            events |= set_events[i];
    return (short)events;
}

/* An empty answer clears the sets. */
static void refill_sets(struct select_query *self)
{
    for (const struct pollfd *at = self->query.fds; at < self->query.fds + self->query.count; at++)
        for (int i = 0; i < SETS; i++)
            if (at->events & set_events[i])
                self->sets[i][at->fd / WORD_BITS] |= 1UL << at->fd % WORD_BITS;
}

static int ask_select(struct query *query)
{
    struct select_query *self = (struct select_query *)query;
    refill_sets(self);
    return (int)co__result_of(pselect(self->end, (fd_set *)self->sets[0], (fd_set *)self->sets[1],
                                      (fd_set *)self->sets[2], &at_once, query->mask));
}

/* Programs pass the limit on open files as `end`. The kernel reads only as far as its table goes,
 * which is at least to the highest descriptor in use. */
static int trim_end(int end)
{
    while (end > FD_SETSIZE && fcntl(end - 1, F_GETFD) < 0)
        end--;
    return end;
}

static int wait_select(int end, fd_set *in, fd_set *out, fd_set *urgent, int64_t deadline,
                       const sigset_t *mask)
{
    struct select_query self = {
        {.ask = ask_select, .mask = mask},
        trim_end(end),
        {(unsigned long *)in, (unsigned long *)out, (unsigned long *)urgent}};
    size_t wanted = 0;
    for (int fd = 0; fd < self.end; fd++)
        wanted += events_in(&self, fd) != 0;
    self.query.fds = co__call_memory(&selected, (wanted + 1) * sizeof *self.query.fds);
    if (!self.query.fds)
        return -ENOMEM;
    for (int fd = 0; fd < self.end; fd++)
        if (events_in(&self, fd))
            self.query.fds[self.query.count++] = (struct pollfd){fd, events_in(&self, fd), 0};
    int result = answer(&self.query, deadline);
    if (result < 0)
        refill_sets(&self);
    co__job_memory_free(&selected);
    return result;
}

CO__HOOK(int, select, (int end, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *limit),
         (end, in, out, urgent, limit))
{
    if (!limit)
        return wait_select(end, in, out, urgent, CO__NEVER, NULL);
    if (limit->tv_sec < 0 || limit->tv_usec < 0)
        return -EINVAL;
    int64_t ns;
    if (__builtin_add_overflow(co_seconds(limit->tv_sec).ns, co_us(limit->tv_usec).ns, &ns))
        ns = CO__NEVER;
    int64_t deadline = co__deadline_after(ns);
    int result = wait_select(end, in, out, urgent, deadline, NULL);
    struct timespec left = co__time_until(deadline);
    *limit = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
    return result;
}

CO__HOOK(int, pselect,
         (int end, fd_set *in, fd_set *out, fd_set *urgent, const struct timespec *limit,
          const sigset_t *mask),
         (end, in, out, urgent, limit, mask))
{
    if (limit && !co__is_valid_time(limit))
        return -EINVAL;
    return wait_select(end, in, out, urgent, deadline_of(limit), mask);
}
