/* epoll.c: the back end that waits for readiness and then makes the call itself.
 *
 * A descriptor with a serial is registered once, edge-triggered, and never removed: closing it does
 * that. Any other is registered afresh for each wait, so nothing depends on what its number meant
 * before. An event carries the number of its registration, and one from an older file is dropped.
 *
 * Such a registration costs as much as the wait, so a few of those polls at a time stay fresh: for
 * their first turns the thread sleeps in ppoll, on them and the epoll descriptor.
 *
 * Other threads may add a read to a drained watch of a shared poller. So its owner changes a watch
 * only under the poller's guard, or after claiming it there. */
#include "loop/epoll.h"
#include "loop/timespec.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 256 };

enum { MOST_FRESH = 4, FRESH_TURNS = 2 };

/* After one of these, a short read may have left something behind that brings no new edge. */
enum { UNUSUAL = POLLRDHUP | POLLPRI | POLLERR | POLLHUP };

#define DOORBELL UINT64_MAX

struct co__watch {
    struct co__links *requests;
    uint64_t serial;
    uint32_t registration;
    uint16_t interest;
    bool drained; /* a read would give EAGAIN, unless an edge is on its way */
    bool unusual;
    bool is_claimed;
};

static struct co__epoll_state *state_of(struct co__poller *poller)
{
    return (struct co__epoll_state *)poller;
}

static struct co__request *request_of(struct co__links *links)
{
    return co__holder(links, struct co__request, links);
}

static int open_epoll(struct co__poller *poller)
{
    struct co__epoll_state *self = state_of(poller);
    self->fd = epoll_create1(EPOLL_CLOEXEC);
    if (self->fd < 0)
        return -errno;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.u64 = DOORBELL};
    if (epoll_ctl(self->fd, EPOLL_CTL_ADD, poller->doorbell, &event) == 0)
        return 0;
    int error = -errno;
    close(self->fd);
    return error;
}

static void close_epoll(struct co__poller *poller)
{
    close(state_of(poller)->fd);
    free(state_of(poller)->watches);
}

/* calloc leaves the pages of unused numbers untouched. */
static bool make_room(struct co__epoll_state *self, size_t fd)
{
    size_t capacity = 2 * fd + 64;
    struct co__watch *watches = calloc(capacity, sizeof *watches);
    if (!watches)
        return false;
    if (self->watches)
        memcpy(watches, self->watches, self->capacity * sizeof *watches);
    free(self->watches);
    self->watches = watches;
    self->capacity = capacity;
    return true;
}

static uint16_t events_of(const struct co__request *request)
{
    if (request->verb == CO__POLL)
        return request->events;
    return request->verb == CO__RECV ? POLLIN | POLLRDHUP | POLLPRI : POLLOUT;
}

static int control(struct co__epoll_state *self, int fd, struct epoll_event *event,
                   bool is_likely_there)
{
    if (epoll_ctl(self->fd, is_likely_there ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, fd, event) == 0)
        return 0;
    if ((errno == ENOENT || errno == EEXIST) &&
        epoll_ctl(self->fd, is_likely_there ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, fd, event) == 0)
        return 0;
    return -errno;
}

/* The kernel then reports whatever holds already. */
static int enrol(struct co__epoll_state *self, const struct co__request *request)
{
    struct co__watch old = {0};
    if ((size_t)request->fd < self->capacity)
        old = self->watches[request->fd];
    bool is_same_file = request->serial && request->serial == old.serial;
    uint16_t interest = events_of(request) | (is_same_file ? old.interest : 0);
    if (old.requests)
        interest |= old.interest;

    struct epoll_event event = {
        .events = interest | EPOLLET,
        .data.u64 = (uint64_t)(old.registration + 1) << 32 | (uint32_t)request->fd,
    };
    int error =
        control(self, request->fd, &event, is_same_file || (old.interest && !request->serial));
    if (error)
        return error;
    if ((size_t)request->fd >= self->capacity && !make_room(self, (size_t)request->fd))
        return -ENOMEM;
    self->watches[request->fd] = (struct co__watch){.requests = old.requests,
                                                    .serial = request->serial,
                                                    .registration = old.registration + 1,
                                                    .interest = interest};
    return 0;
}

/* Null unless the file is registered for all that the request needs. */
static struct co__watch *known_watch(struct co__epoll_state *self,
                                     const struct co__request *request)
{
    if ((size_t)request->fd >= self->capacity)
        return NULL;
    struct co__watch *watch = &self->watches[request->fd];
    bool is_known = request->serial && watch->serial == request->serial &&
                    !(events_of(request) & ~watch->interest);
    return is_known ? watch : NULL;
}

/* A read of a Unix socket also stops short where descriptors or credentials are attached, and then
 * recvmsg says that it had no room for them. */
CO__INLINE int receive_unix(struct co__watch *watch, struct co__request *request)
{
    struct msghdr message = {.msg_iov = &(struct iovec){request->data, request->size},
                             .msg_iovlen = 1};
    int answer = co__transferred(recvmsg(request->fd, &message, MSG_DONTWAIT));
    watch->drained = !(message.msg_flags & MSG_CTRUNC) && !watch->unusual && answer > 0 &&
                     (unsigned)answer < request->size;
    return answer;
}

CO__INLINE int try_transfer(struct co__watch *watch, struct co__request *request)
{
    if (co__unlikely(request->family == CO__UNIX) && watch && request->verb == CO__RECV &&
        request->data)
        return receive_unix(watch, request);
    int answer = co__request_try(request);
    if (watch && request->verb == CO__RECV)
        watch->drained = request->family == CO__TCP && !watch->unusual && answer > 0 &&
                         (unsigned)answer < request->size;
    return answer;
}

static int start_anew(struct co__epoll_state *self, struct co__request *request)
{
    int error = enrol(self, request);
    if (error == -EPERM) /* a regular file, which poll(2) calls ready */
        return request->events & (POLLIN | POLLOUT | POLLRDNORM | POLLWRNORM);
    if (error)
        return error;
    co__links_append(&self->watches[request->fd].requests, &request->links);
    return CO__PENDING;
}

/* A request's `slot` is how many more turns it stays fresh. */

static bool may_stay_fresh(const struct co__epoll_state *self, const struct co__request *request)
{
    /* If the number has a new file, only a new registration would ever wake those that have it. */
    bool has_company = (size_t)request->fd < self->capacity && self->watches[request->fd].requests;
    return request->verb == CO__POLL && !request->serial && !has_company &&
           self->fresh_count < MOST_FRESH && !self->is_watched && !self->poller.is_shared;
}

static int keep_fresh(struct co__epoll_state *self, struct co__request *request)
{
    request->slot = FRESH_TURNS;
    self->fresh_count++;
    co__links_append(&self->fresh, &request->links);
    return CO__PENDING;
}

/* Answers the request, or, given CO__PENDING, registers it. */
static void end_fresh(struct co__epoll_state *self, struct co__request *request, int answer)
{
    request->slot = 0;
    self->fresh_count--;
    co__links_remove(&self->fresh, &request->links);
    if (answer == CO__PENDING)
        answer = start_anew(self, request);
    if (answer != CO__PENDING)
        co__poller_answer(&self->poller, request, answer);
}

/* Gives whether the epoll descriptor has events too. */
static bool wait_for_fresh(struct co__epoll_state *self, int64_t timeout_ns)
{
    struct pollfd fds[MOST_FRESH + 1];
    unsigned count = 0;
    for (struct co__links *links = self->fresh; links; links = co__links_after(self->fresh, links))
        fds[count++] = (struct pollfd){request_of(links)->fd, (short)request_of(links)->events, 0};
    fds[count] = (struct pollfd){self->fd, POLLIN, 0};
    struct timespec timeout = co__timespec(timeout_ns);
    bool has_failed = ppoll(fds, count + 1, timeout_ns < 0 ? NULL : &timeout, NULL) < 0;
    struct co__links *links = self->fresh;
    for (unsigned i = 0; i < count; i++) {
        struct co__request *request = request_of(links);
        links = links->next;
        if (fds[i].revents)
            end_fresh(self, request, fds[i].revents & POLLNVAL ? -EBADF : fds[i].revents);
        else if (!--request->slot)
            end_fresh(self, request, CO__PENDING);
    }
    return has_failed || fds[count].revents;
}

static void set_watched(struct co__epoll_state *self)
{
    self->is_watched = true;
    while (self->fresh)
        end_fresh(self, request_of(self->fresh), CO__PENDING);
}

CO__INLINE int start_alone(struct co__epoll_state *self, struct co__request *request)
{
    struct co__watch *watch = known_watch(self, request);
    if (request->verb == CO__SEND || (request->verb == CO__RECV && !(watch && watch->drained))) {
        int answer = try_transfer(watch, request);
        if (answer != CO__PENDING)
            return answer;
    }
    request->slot = 0;
    if (!watch || (co__follows_short_read(request) && !watch->drained))
        return may_stay_fresh(self, request) ? keep_fresh(self, request)
                                             : start_anew(self, request);
    co__links_append(&watch->requests, &request->links);
    return CO__PENDING;
}

__attribute__((noinline)) static int start_shared(struct co__poller *poller,
                                                  struct co__request *request)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    int answer = start_alone(state_of(poller), request);
    co_guard_leave(&poller->guard, pass);
    return answer;
}

static int start(struct co__poller *poller, struct co__request *request)
{
    return co__unlikely(poller->is_shared) ? start_shared(poller, request)
                                           : start_alone(state_of(poller), request);
}

static bool park(struct co__poller *poller, struct co__request *request)
{
    co_guard_pass pass = co_guard_enter(&poller->guard);
    struct co__watch *watch = known_watch(state_of(poller), request);
    bool is_parked = watch && !watch->is_claimed && watch->drained;
    request->slot = 0;
    if (is_parked)
        co__links_append(&watch->requests, &request->links);
    co_guard_leave(&poller->guard, pass);
    return is_parked;
}

CO__INLINE void claim(struct co__epoll_state *self, size_t fd, bool is_claimed)
{
    if (co__likely(!self->poller.is_shared))
        return;
    co_guard_pass pass = co_guard_enter(&self->poller.guard);
    self->watches[fd].is_claimed = is_claimed;
    co_guard_leave(&self->poller.guard, pass);
}

static void finish(struct co__epoll_state *self, struct co__request *request, int answer)
{
    co__links_remove(&self->watches[request->fd].requests, &request->links);
    co__poller_answer(&self->poller, request, answer);
}

static void withdraw(struct co__poller *poller, struct co__request *request)
{
    if (request->slot) {
        end_fresh(state_of(poller), request, -ECANCELED);
        return;
    }
    claim(state_of(poller), (size_t)request->fd, true);
    finish(state_of(poller), request, -ECANCELED);
    claim(state_of(poller), (size_t)request->fd, false);
}

struct co__links *co__epoll_hand_over(struct co__poller *poller)
{
    struct co__epoll_state *self = state_of(poller);
    struct co__links *requests = NULL;
    set_watched(self);
    for (size_t fd = 0; fd < self->capacity; fd++) {
        struct co__watch *watch = &self->watches[fd];
        if (!watch->interest && !watch->requests)
            continue;
        for (struct co__links *links; (links = co__links_take(&watch->requests));)
            co__links_append(&requests, links);
        epoll_ctl(self->fd, EPOLL_CTL_DEL, (int)fd, NULL);
        *watch = (struct co__watch){.registration = watch->registration + 1};
    }
    return requests;
}

static void notice(struct co__epoll_state *self, const struct epoll_event *event)
{
    uint32_t fd = (uint32_t)event->data.u64;
    if (fd >= self->capacity || self->watches[fd].registration != event->data.u64 >> 32)
        return;
    struct co__watch *watch = &self->watches[fd];
    claim(self, fd, true);
    watch->unusual |= (event->events & UNUSUAL) != 0;
    if (event->events & (POLLIN | UNUSUAL))
        watch->drained = false;
    for (struct co__links *links = watch->requests, *next; links; links = next) {
        next = co__links_after(watch->requests, links);
        struct co__request *request = request_of(links);
        int answer = (int)event->events & (events_of(request) | POLLERR | POLLHUP);
        if (!answer)
            continue;
        if (request->verb != CO__POLL)
            answer = try_transfer(watch, request);
        else if (co__follows_short_read(request))
            watch->drained = !watch->unusual; /* as it will be, before its caller asks again */
        if (answer != CO__PENDING)
            finish(self, request, answer);
    }
    claim(self, fd, false);
}

/* epoll_pwait2 needs Linux 5.11; qemu-user lacks it, and old seccomp profiles forbid it. */
static int collect(struct co__epoll_state *self, struct epoll_event *events, int64_t timeout_ns)
{
    if (timeout_ns <= 0)
        return epoll_wait(self->fd, events, BATCH, timeout_ns ? -1 : 0);
#ifdef SYS_epoll_pwait2
    if (!self->coarse) {
        int64_t timeout[2] = {timeout_ns / CO__NS_PER_S, timeout_ns % CO__NS_PER_S};
        int count = (int)syscall(SYS_epoll_pwait2, self->fd, events, BATCH, timeout, NULL, 0L);
        if (count >= 0 || errno == EINTR)
            return count;
        self->coarse = true;
    }
#endif
    int64_t ms = (timeout_ns - 1) / CO__NS_PER_MS + 1;
    return epoll_wait(self->fd, events, BATCH, ms < INT_MAX ? (int)ms : INT_MAX);
}

static void wait_epoll(struct co__poller *poller, int64_t timeout_ns)
{
    if (co__unlikely(state_of(poller)->fresh)) {
        if (!wait_for_fresh(state_of(poller), timeout_ns))
            return;
        timeout_ns = 0;
    }
    struct epoll_event events[BATCH];
    int count = collect(state_of(poller), events, timeout_ns);
    if (co__unlikely(count < 0 && errno != EINTR))
        co__fatal("epoll_wait failed; did the program close the loop's descriptor?");
    for (int i = 0; i < count; i++) {
        if (events[i].data.u64 == DOORBELL)
            poller->rung = true;
        else
            notice(state_of(poller), &events[i]);
    }
}

static int descriptor(struct co__poller *poller)
{
    set_watched(state_of(poller));
    return state_of(poller)->fd;
}

const struct co__backend co__epoll = {
    .name = "epoll",
    .size = sizeof(struct co__epoll_state),
    .open = open_epoll,
    .start = start,
    .park = park,
    .withdraw = withdraw,
    .wait = wait_epoll,
    .descriptor = descriptor,
    .close = close_epoll,
};
