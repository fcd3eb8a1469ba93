/* uring.c: the back end that hands a whole turn's requests to the kernel in one system call.
 *
 * Each request is one single-shot entry on the caller's own buffer. Multishot receives would save
 * the kernel about 3% of an echo, but they read ahead into buffers that belong to one thread, which
 * a slow reader could exhaust and a socket could not take along to another.
 *
 * The ring is built on an epoll back end, its annex, which takes four kinds of request:
 * - All of them until several are answered in one turn, unless io_uring was asked for by name. With
 *   nothing to batch, arming a request in the ring each time costs more than a standing watch. A
 *   shared poller stays so, since other threads cannot add to a ring.
 * - All of them once another loop is watching. The kernel tells of a ring's deferred work only
 *   through an eventfd, and puts that off, or drops it, when the cause is an eventfd too.
 * - A poll that follows a short read, since a standing watch costs less than one in the ring.
 * - A wait for room in a socket whose peer has half closed: a ring's poll always reports POLLRDHUP.
 *
 * The kernel runs completions only while we are inside it (IORING_SETUP_DEFER_TASKRUN, Linux 6.1).
 * Older kernels refuse that flag, and get epoll. */
#include "loop/epoll.h"
#include "loop/threads.h"
#include "loop/timespec.h"

#ifdef CO_HAVE_URING

#include <errno.h>
#include <liburing.h>
#include <poll.h>

enum { SUBMISSIONS = 256, COMPLETIONS = 2048 };

/* With fewer completions in a turn, a send through the ring would just cost another turn. */
enum { WORTH_A_BATCH = 4 };

/* This many answers in one turn end the quiet start. */
enum { WORTH_A_RING = 8 };

/* What an entry carries in place of a request. */
enum { IGNORED, DOORBELL, ANNEX };

enum stage {
    TRANSFERRING,
    POLLING, /* a transfer is then tried directly */
    IN_ANNEX
};

enum mode { BUSY, QUIET, EMBEDDED }; /* only the first uses the ring */

struct uring {
    union {
        struct co__poller poller;
        struct co__epoll_state annex;
    };
    struct io_uring ring;
    size_t in_ring; /* requests */
    enum mode mode;
    bool hears_doorbell, hears_annex;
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
    /* A sandbox may allow making a ring and forbid entering it. */
    listen_for_doorbell(self);
    int submitted = io_uring_submit(&self->ring);
    if (submitted < 0)
        close_ring(self);
    return submitted < 0 ? submitted : 0;
}

static int open_uring(struct co__poller *poller)
{
    state_of(poller)->mode = poller->is_forced ? BUSY : QUIET;
    state_of(poller)->annex.is_watched = poller->is_forced;
    int error = co__epoll.open(poller);
    if (!error && (error = open_ring(state_of(poller))))
        co__epoll.close(poller);
    return error;
}

static void close_uring(struct co__poller *poller)
{
    close_ring(state_of(poller));
    co__epoll.close(poller);
}

static inline void track(struct uring *self, struct io_uring_sqe *entry,
                         struct co__request *request, enum stage stage)
{
    io_uring_sqe_set_data(entry, request);
    request->slot = self->ring.sq.sqe_tail - 1;
    request->stage = (uint8_t)stage;
    self->in_ring++;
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

static void listen_to_annex(struct uring *self)
{
    if (self->hears_annex || self->mode != BUSY)
        return;
    struct io_uring_sqe *entry = next_entry(self);
    io_uring_prep_poll_add(entry, self->annex.fd, POLLIN);
    entry->user_data = ANNEX;
    self->hears_annex = true;
}

static int start_in_annex(struct uring *self, struct co__request *request)
{
    request->stage = IN_ANNEX;
    return co__epoll.start(&self->poller, request);
}

/* A receive with no buffer yet polls, and takes one when there is something to put in it. A send
 * does its own polling too, which keeps the kernel from handing it to a worker thread. */
static int start(struct co__poller *poller, struct co__request *request)
{
    struct uring *self = state_of(poller);
    if (self->mode != BUSY)
        return start_in_annex(self, request);
    if (co__follows_short_read(request)) {
        listen_to_annex(self);
        return start_in_annex(self, request);
    }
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

static bool park(struct co__poller *poller, struct co__request *request)
{
    request->stage = IN_ANNEX;
    return co__epoll.park(poller, request);
}

/* The annex has not been listening since the caller's EAGAIN, so it must look afresh. */
static int move_to_annex(struct uring *self, struct co__request *request)
{
    listen_to_annex(self);
    request->serial = 0;
    return start_in_annex(self, request);
}

static void collect_annex(struct uring *self)
{
    co__epoll.wait(&self->poller, 0);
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
    self->in_ring--;
    bool is_over = request->stage == POLLING ? result < 0 : co__likely(result != -EAGAIN);
    if (co__unlikely(self->mode == EMBEDDED) && (!is_over || result == -ECANCELED))
        result = move_to_annex(self, request);
    else if (!is_over)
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
        co__epoll.withdraw(poller, request);
        return;
    }
    struct io_uring_sqe *entry = unsubmitted(self, request);
    if (entry) {
        io_uring_prep_nop(entry);
        entry->user_data = IGNORED;
        self->in_ring--;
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
        struct __kernel_timespec timeout = {timeout_ns / CO__NS_PER_S, timeout_ns % CO__NS_PER_S};
        struct io_uring_cqe *first;
        check(io_uring_submit_and_wait_timeout(ring, &first, 1, &timeout, NULL));
    } else if (io_uring_sq_ready(ring)) {
        check(io_uring_submit_and_get_events(ring));
    } else {
        check(io_uring_submit(ring)); /* enters only if the kernel has flagged work */
    }
}

/* Gives whether that has answered any request. */
static bool get_busy(struct uring *self)
{
    self->mode = BUSY;
    struct co__links *requests = co__epoll_hand_over(&self->poller);
    for (struct co__links *links; (links = co__links_take(&requests));) {
        struct co__request *request = co__holder(links, struct co__request, links);
        int answer = start(&self->poller, request);
        if (answer != CO__PENDING)
            co__poller_answer(&self->poller, request, answer);
    }
    return self->poller.answered;
}

static void wait_uring(struct co__poller *poller, int64_t timeout_ns)
{
    struct uring *self = state_of(poller);
    if (co__unlikely(self->mode == QUIET && poller->last_answers >= WORTH_A_RING &&
                     !poller->is_shared))
        timeout_ns = get_busy(self) ? 0 : timeout_ns;
    if (self->mode != BUSY) {
        co__epoll.wait(poller, timeout_ns);
        return;
    }
    listen_for_doorbell(self);
    enter(&self->ring, timeout_ns);
    poller->batches = collect(self, NULL) >= WORTH_A_BATCH;
}

/* Each request that is cancelled here moves to the annex. */
static int descriptor(struct co__poller *poller)
{
    struct uring *self = state_of(poller);
    self->mode = EMBEDDED;
    poller->batches = false;
    while (self->in_ring) {
        struct io_uring_sqe *entry = next_entry(self);
        io_uring_prep_cancel(entry, NULL, IORING_ASYNC_CANCEL_ANY);
        entry->user_data = IGNORED;
        check(io_uring_submit_and_get_events(&self->ring));
        collect(self, NULL);
    }
    return co__epoll.descriptor(poller);
}

const struct co__backend co__uring = {
    .name = "uring",
    .size = sizeof(struct uring),
    .open = open_uring,
    .start = start,
    .park = park,
    .withdraw = withdraw,
    .wait = wait_uring,
    .descriptor = descriptor,
    .close = close_uring,
};

#endif
