/* sockets.c: a blocking receive or send, made of ones with MSG_DONTWAIT. */
#include "hook/sockets.h"
#include <poll.h>
#include <sys/ioctl.h>

CO__DEFINE_NEXT(recv)
CO__DEFINE_NEXT(send)

/* The kernel moves no more in one call. */
enum { MOST_BYTES = 0x7ffff000, FALSE_ALARMS = 8 };

size_t co__rest_advance(struct co__rest *rest, size_t done, struct iovec **next)
{
    for (rest->skip += done; rest->count && rest->skip >= rest->parts->iov_len; rest->count--)
        rest->skip -= rest->parts++->iov_len;
    if (!rest->count || !rest->skip) {
        *next = (struct iovec *)rest->parts;
        return rest->count;
    }
    rest->tail.iov_base = (char *)rest->parts->iov_base + rest->skip;
    rest->tail.iov_len = rest->parts->iov_len - rest->skip;
    *next = &rest->tail;
    return 1;
}

/* One blocking call. Its time limit covers all its waits, and is looked up at the first. */
struct call {
    int fd, events;
    int64_t deadline, began; /* `began` is 0, or when it began a wait before that */
    unsigned futile, rounds; /* waits since it last got anywhere */
};

/* Gives revents, or what the call should fail with. */
static int wait_for(struct call *call)
{
    if (!call->deadline) {
        if (!co__is_blocking(call->fd))
            return -EAGAIN;
        call->deadline =
            co__socket_deadline(call->fd, call->events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO);
        if (call->began && call->deadline != CO__NEVER)
            call->deadline -= co_now() - call->began;
    }
    /* Readiness can hold while the call still cannot go on: for a datagram to a full Unix socket,
     * with messages on the error queue, or for a peek at more than has come. */
    int result = call->futile++ < FALSE_ALARMS
                     ? 0
                     : co__wait_a_little(call->fd, &call->rounds, call->deadline);
    if (result == 0)
        result = co__wait_ready(call->fd, call->events | (call->events == POLLIN ? POLLRDHUP : 0),
                                call->deadline);
    return result == -ETIMEDOUT ? -EAGAIN : result;
}

/* A call that has moved some bytes reports them, and leaves a reset for the next call to find. */
static bool is_reset(int revents) { return (revents & POLLERR) && (revents & POLLHUP); }

/* A socket that is always ready must not keep the other jobs from running. */
static ssize_t give_way_after(ssize_t result, int fd, int flags)
{
    if (co__had_its_share() && !(flags & MSG_DONTWAIT) && co__is_blocking(fd))
        co__this_call()->gives_way = true;
    return result;
}

static bool has_descriptors(struct msghdr *message)
{
    for (struct cmsghdr *at = CMSG_FIRSTHDR(message); at; at = CMSG_NXTHDR(message, at))
        if (at->cmsg_level == SOL_SOCKET && at->cmsg_type == SCM_RIGHTS)
            return true;
    return message->msg_flags != CO__PLAIN_MESSAGE && (message->msg_flags & MSG_CTRUNC);
}

static bool has_bytes(int fd)
{
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

static bool has_room_after(const struct msghdr *message, ssize_t got)
{
    struct co__rest rest = {.parts = message->msg_iov, .count = message->msg_iovlen};
    return co__rest_advance(&rest, (size_t)got, &(struct iovec *){NULL});
}

/* The rest of a MSG_WAITALL. Like the kernel's, it ends early with passed descriptors. */
static ssize_t receive_rest(struct call *call, struct msghdr *message, size_t control_size,
                            int flags, ssize_t total)
{
    struct co__rest rest = {.parts = message->msg_iov, .count = message->msg_iovlen};
    struct msghdr more = {.msg_control = message->msg_control};
    for (ssize_t got = total; total < MOST_BYTES && !has_descriptors(message);) {
        more.msg_iovlen = co__rest_advance(&rest, got > 0 ? (size_t)got : 0, &more.msg_iov);
        int revents = !more.msg_iovlen ? -1 : has_bytes(call->fd) ? POLLIN : wait_for(call);
        if (revents < 0 || (is_reset(revents) && !has_bytes(call->fd)))
            break;
        more.msg_controllen = control_size;
        got = co__try_receive(call->fd, &more, flags);
        if (got > 0) {
            total += got;
            call->futile = 0;
            message->msg_controllen = more.msg_controllen;
            message->msg_flags = more.msg_flags;
        } else if (got != -EAGAIN) {
            break;
        }
    }
    return total;
}

/* The same for a peek, which starts over each time. */
static ssize_t peek_rest(struct call *call, struct msghdr *message, int flags, ssize_t total)
{
    for (int revents = 0; !(revents & (POLLRDHUP | POLLHUP));) {
        if (!has_room_after(message, total) || (revents = wait_for(call)) < 0)
            break;
        ssize_t got = co__try_receive(call->fd, message, flags);
        total = got > total ? got : total;
    }
    return total;
}

/* After a try that gave EAGAIN. */
static ssize_t receive_later(struct call *call, struct msghdr *message, int flags)
{
    ssize_t got;
    do {
        int revents = wait_for(call);
        if (revents < 0)
            return revents;
        /* After shutdown a datagram socket never gives more, which only a blocking call admits. */
        if ((revents & POLLRDHUP) && !has_bytes(call->fd))
            return (got = co__try_receive(call->fd, message, flags)) == -EAGAIN ? 0 : got;
    } while ((got = co__try_receive(call->fd, message, flags)) == -EAGAIN);
    return got;
}

ssize_t co__finish_receive(int fd, struct msghdr *message, int flags, ssize_t got,
                           const struct co__receipt *receipt)
{
    struct call call = {.fd = fd, .events = POLLIN, .began = receipt->began};
    struct co__fiber_job *job = co__thread.fiber_job;
    if (got == -EAGAIN)
        got = receive_later(&call, message, flags);
    bool is_short = got > 0 && has_room_after(message, got);
    if (call.deadline)
        co__streak_extend(fd, call.deadline, receipt->changes);
    if (job->streak && job->streak->fd == fd)
        job->streak->is_drained = is_short && !(flags & MSG_PEEK);

    if (is_short && (flags & MSG_WAITALL) && co__socket_option(fd, SO_TYPE) == SOCK_STREAM) {
        co__call_has_progress();
        if (!(flags & MSG_PEEK))
            got = receive_rest(&call, message, receipt->control_size, flags, got);
        else if (co__socket_option(fd, SO_DOMAIN) != AF_UNIX)
            got = peek_rest(&call, message, flags, got);
    }
    return got > 0 ? give_way_after(got, fd, flags) : got;
}

ssize_t co__finish_send(int fd, const struct msghdr *message, int flags, ssize_t sent)
{
    struct call call = {.fd = fd, .events = POLLOUT};
    struct co__rest rest = {.parts = message->msg_iov, .count = message->msg_iovlen};
    struct msghdr more = {0};
    ssize_t total = 0;
    for (;; sent = co__try_send(fd, message, flags)) {
        if (sent >= 0) {
            total += sent;
            more.msg_iovlen = co__rest_advance(&rest, (size_t)sent, &more.msg_iov);
            if (!more.msg_iovlen || total >= MOST_BYTES)
                return total < CO__BULK_BYTES ? total : give_way_after(total, fd, flags);
            co__call_has_progress();
            message = &more;
            flags = (flags | MSG_NOSIGNAL) & ~MSG_FASTOPEN;
            call.futile = 0;
        } else if (sent != -EAGAIN) {
            break;
        }
        sent = wait_for(&call);
        if (sent < 0 || (total && is_reset((int)sent)))
            break;
    }
    return total ? total : sent;
}
