/* uring.c: the back end that hands a whole turn's requests to the kernel in one system call.
 *
 * Each request is one single-shot entry on the caller's own buffer. Multishot receives would save
 * the kernel about 3% of an echo, but they read ahead into buffers that belong to one thread, which
 * a slow reader could exhaust and a socket could not take along to another.
 *
 * The kernel runs completions only while we are inside it (IORING_SETUP_DEFER_TASKRUN, Linux 6.1).
 * Older kernels refuse that flag, and get epoll. */
#include "loop/poller.h"
#include "loop/threads.h"

#ifdef CO_HAVE_URING

#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { SUBMISSIONS = 256, COMPLETIONS = 2048, NS_PER_S = 1000000000 };

/* With fewer completions in a turn, a send through the ring would just cost another turn. */
enum { WORTH_A_BATCH = 4 };

/* What an entry carries in place of a request. */
enum { IGNORED, DOORBELL, ANNEX };

enum stage {
    TRANSFERRING,
    POLLING, /* a transfer is then tried directly */
    IN_ANNEX
};

struct uring {
    struct co__poller poller;
    struct io_uring ring;
    /* A ring's poll always reports POLLRDHUP, so it cannot wait for room in a socket whose peer has
     * half closed. Such a request moves to this epoll poller. It is made up front, since there may
     * be no descriptor left by then. */
    struct co__poller *annex;
    bool hears_doorbell, hears_annex;
    int notifier; /* an eventfd for another loop to watch, or -1 */
};

static struct uring *state_of(struct co__poller *poller) { return (struct uring *)poller; }

/* Anything but a signal, a timeout or a passing shortage means that the ring is gone. */
static void check(int result)
{
    if (co__unlikely(result < 0) && result != -ETIME && result != -EINTR && result != -EAGAIN &&
        result != -EBUSY && result != -ENOMEM)
        co__fatal("io_uring_enter failed; did the program close the loop's descriptor?");
}

static inline struct io_uring_sqe *next_entry(struct uring *self)
{
    while (co__unlikely(!io_uring_sq_space_left(&self->ring)))
        check(io_uring_submit(&self->ring));
    return io_uring_get_sqe(&self->ring);
}

static void listen_for_doorbell(struct uring *self)
{
    if (co__likely(self->hears_doorbell))
        return;
    struct io_uring_sqe *entry = next_entry(self);
    io_uring_prep_poll_multishot(entry, self->poller.doorbell, POLLIN);
    entry->user_data = DOORBELL;
    self->hears_doorbell = true;
}

/* liburing maps and unmaps with raw system calls, so ThreadSanitizer would take a new ring for an
 * old one at the same address. It is told of the order through this. */
static char ring_memory;

static void close_ring(struct uring *self)
{
    co__note_release(&ring_memory);
    io_uring_queue_exit(&self->ring);
}

static int open_ring(struct uring *self)
{
    struct io_uring_params params = {
        .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_CQSIZE |
                 IORING_SETUP_TASKRUN_FLAG | IORING_SETUP_SUBMIT_ALL,
        .cq_entries = COMPLETIONS,
    };
    int error = io_uring_queue_init_params(SUBMISSIONS, &self->ring, &params);
    if (error)
        return error;
    co__note_acquire(&ring_memory);
    self->notifier = -1;
    /* A sandbox may allow making a ring and forbid entering it. */
    listen_for_doorbell(self);
    int submitted = io_uring_submit(&self->ring);
    if (submitted < 0)
        close_ring(self);
    return submitted < 0 ? submitted : 0;
}

static int open_uring(struct co__poller *poller)
{
    struct uring *self = state_of(poller);
    self->annex = calloc(1, co__epoll.size);
    if (!self->annex)
        return -ENOMEM;
    self->annex->backend = &co__epoll;
    self->annex->doorbell = -1;
    int error = co__epoll.open(self->annex);
    if (!error && (error = open_ring(self)))
        co__epoll.close(self->annex);
    if (error)
        free(self->annex);
    return error;
}

static void close_uring(struct co__poller *poller)
{
    struct uring *self = state_of(poller);
    close_ring(self);
    if (self->notifier >= 0)
        close(self->notifier);
    co__epoll.close(self->annex);
    free(self->annex);
}

static inline void track(struct uring *self, struct io_uring_sqe *entry,
                         struct co__request *request, enum stage stage)
{
    io_uring_sqe_set_data(entry, request);
    request->slot = self->ring.sq.sqe_tail - 1;
    request->stage = (uint8_t)stage;
}

static int events_of(const struct co__request *request)
{
    if (request->verb == CO__POLL)
        return request->events;
    return request->verb == CO__RECV ? POLLIN : POLLOUT;
}

static int start_poll(struct uring *self, struct co__request *request)
{
    struct io_uring_sqe *entry = next_entry(self);
    io_uring_prep_poll_add(entry, request->fd, (unsigned)events_of(request));
    track(self, entry, request, POLLING);
    return CO__PENDING;
}

/* A receive with no buffer yet polls, and takes one when there is something to put in it. A send
 * does its own polling too, which keeps the kernel from handing it to a worker thread. */
static int start(struct co__poller *poller, struct co__request *request)
{
    struct uring *self = state_of(poller);
    if (request->verb == CO__POLL || !request->data)
        return start_poll(self, request);
    struct io_uring_sqe *entry = next_entry(self);
    if (request->verb == CO__SEND) {
        io_uring_prep_send(entry, request->fd, request->data, request->size,
                           MSG_NOSIGNAL | MSG_DONTWAIT);
    } else {
        io_uring_prep_recv(entry, request->fd, request->data, request->size, 0);
        entry->ioprio = IORING_RECVSEND_POLL_FIRST;
    }
    track(self, entry, request, TRANSFERRING);
    return CO__PENDING;
}

static void listen_to_annex(struct uring *self)
{
    if (self->hears_annex)
        return;
    struct io_uring_sqe *entry = next_entry(self);
    io_uring_prep_poll_add(entry, co__poller_fd(self->annex), POLLIN);
    entry->user_data = ANNEX;
    self->hears_annex = true;
}

/* The annex has not been listening since the caller's EAGAIN, so it must look afresh. */
static int move_to_annex(struct uring *self, struct co__request *request)
{
    listen_to_annex(self);
    request->stage = IN_ANNEX;
    request->serial = 0;
    return co__poller_start(self->annex, request);
}

static void collect_annex(struct uring *self)
{
    co__epoll.wait(self->annex, 0);
    for (struct co__links *links; (links = co__links_take(&self->annex->answered));)
        co__links_append(&self->poller.answered, links);
    self->hears_annex = false;
    listen_to_annex(self);
}

/* For a poll that has fired, or a transfer that would block. */
static int follow_up(struct uring *self, struct co__request *request, int result)
{
    if (request->stage == TRANSFERRING)
        return start_poll(self, request);
    int events = result & (events_of(request) | POLLERR | POLLHUP | POLLNVAL);
    if (!events)
        return move_to_annex(self, request);
    if (request->verb == CO__POLL)
        return events;
    int answer = co__request_try(request);
    return answer == CO__PENDING ? start_poll(self, request) : answer;
}

static inline void complete(struct uring *self, struct co__request *request, int result,
                            bool is_withdrawn)
{
    if (request->stage == POLLING ? result >= 0 : co__unlikely(result == -EAGAIN))
        result = is_withdrawn ? -ECANCELED : follow_up(self, request, result);
    if (result != CO__PENDING)
        co__poller_answer(&self->poller, request, result);
}

/* Gives how many entries there were. */
static unsigned collect(struct uring *self, const struct co__request *withdrawn)
{
    unsigned head, count = 0;
    struct io_uring_cqe *entry;
    io_uring_for_each_cqe(&self->ring, head, entry)
    {
        count++;
        if (co__likely(entry->user_data > ANNEX)) {
            struct co__request *request = io_uring_cqe_get_data(entry);
            complete(self, request, entry->res, request == withdrawn);
        } else if (entry->user_data == DOORBELL) {
            self->poller.rung = true;
            self->hears_doorbell = entry->flags & IORING_CQE_F_MORE;
        } else if (entry->user_data == ANNEX) {
            collect_annex(self);
        }
    }
    io_uring_cq_advance(&self->ring, count);
    return count;
}

/* The request's entry, if the kernel has not seen it yet. */
static struct io_uring_sqe *unsubmitted(struct uring *self, const struct co__request *request)
{
    struct io_uring_sq *queue = &self->ring.sq;
    struct io_uring_sqe *entry = &queue->sqes[request->slot & queue->ring_mask];
    bool is_queued = queue->sqe_tail - request->slot - 1 < io_uring_sq_ready(&self->ring);
    return is_queued && entry->user_data == (uintptr_t)request ? entry : NULL;
}

/* Our requests are never asleep in a kernel thread, so this waits for nobody. */
static void withdraw(struct co__poller *poller, struct co__request *request)
{
    struct uring *self = state_of(poller);
    if (request->stage == IN_ANNEX) {
        co__poller_answer(poller, request, co__poller_withdraw(self->annex, request));
        return;
    }
    struct io_uring_sqe *entry = unsubmitted(self, request);
    if (entry) {
        io_uring_prep_nop(entry);
        entry->user_data = IGNORED;
        co__poller_answer(poller, request, -ECANCELED);
        return;
    }
    entry = next_entry(self);
    io_uring_prep_cancel(entry, request, 0);
    entry->user_data = IGNORED;
    while (request->answer == CO__PENDING) {
        check(io_uring_submit_and_wait(&self->ring, 1));
        collect(self, request);
    }
}

static void enter(struct io_uring *ring, int64_t timeout_ns)
{
    if (timeout_ns < 0) {
        check(io_uring_submit_and_wait(ring, 1));
    } else if (timeout_ns > 0) {
        struct __kernel_timespec timeout = {timeout_ns / NS_PER_S, timeout_ns % NS_PER_S};
        struct io_uring_cqe *first;
        check(io_uring_submit_and_wait_timeout(ring, &first, 1, &timeout, NULL));
    } else if (io_uring_sq_ready(ring)) {
        check(io_uring_submit_and_get_events(ring));
    } else {
        check(io_uring_submit(ring)); /* enters only if the kernel has flagged work */
    }
}

static void wait_uring(struct co__poller *poller, int64_t timeout_ns)
{
    struct uring *self = state_of(poller);
    eventfd_t count;
    if (co__unlikely(self->notifier >= 0))
        eventfd_read(self->notifier, &count);
    listen_for_doorbell(self);
    enter(&self->ring, timeout_ns);
    poller->batches = collect(self, NULL) >= WORTH_A_BATCH;
}

/* The kernel may leave part of its work for the next entry, and does not signal that again. */
static void flush(struct co__poller *poller)
{
    struct uring *self = state_of(poller);
    listen_for_doorbell(self);
    enter(&self->ring, 0);
    unsigned flags = IO_URING_READ_ONCE(*self->ring.sq.kflags);
    if (self->notifier >= 0 &&
        (io_uring_cq_ready(&self->ring) || flags & (IORING_SQ_TASKRUN | IORING_SQ_CQ_OVERFLOW)))
        eventfd_write(self->notifier, 1);
}

/* Deferred work does not wake those who poll the ring itself, but it does signal an eventfd. */
static int descriptor(struct co__poller *poller)
{
    struct uring *self = state_of(poller);
    if (self->notifier >= 0)
        return self->notifier;
    int notifier = eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
    if (notifier < 0)
        return -errno;
    int error = io_uring_register_eventfd(&self->ring, notifier);
    if (error) {
        close(notifier);
        return error;
    }
    return self->notifier = notifier;
}

const struct co__backend co__uring = {
    .name = "uring",
    .size = sizeof(struct uring),
    .open = open_uring,
    .start = start,
    .withdraw = withdraw,
    .wait = wait_uring,
    .flush = flush,
    .descriptor = descriptor,
    .close = close_uring,
};

#endif
