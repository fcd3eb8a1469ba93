/* sockets.h: a blocking receive or send on a socket. Both give -ENOTSOCK for anything else.
 *
 * The usual case is inline, down to the system calls: after one of those, or a switch, the
 * processor mispredicts every return, so each frame in between has its price. */
#ifndef CO_HOOK_SOCKETS_H
#define CO_HOOK_SOCKETS_H

#include "hook/streak.h"

/* In msg_flags: the caller has one buffer, and wants nothing else of the message. */
enum { CO__PLAIN_MESSAGE = -1 };

static inline __typeof__(&recv) next_recv(void);
static inline __typeof__(&send) next_send(void);

/* The plain calls are faster, where they will do. */
CO__INLINE bool co__is_plain(const struct msghdr *message)
{
    return message->msg_iovlen == 1 && !message->msg_name && !message->msg_control &&
           message->msg_flags == CO__PLAIN_MESSAGE;
}

CO__INLINE ssize_t co__try_receive(int fd, struct msghdr *message, int flags)
{
    const struct iovec *part = message->msg_iov;
    flags |= MSG_DONTWAIT;
    return co__result_of(co__is_plain(message)
                             ? next_recv()(fd, part->iov_base, part->iov_len, flags)
                             : recvmsg(fd, message, flags));
}

CO__INLINE ssize_t co__try_send(int fd, const struct msghdr *message, int flags)
{
    const struct iovec *part = message->msg_iov;
    flags |= MSG_DONTWAIT;
    return co__result_of(co__is_plain(message)
                             ? next_send()(fd, part->iov_base, part->iov_len, flags)
                             : sendmsg(fd, message, flags));
}

/* What a receive knew before its first try. */
struct co__receipt {
    size_t control_size;
    int64_t began;    /* 0, or when it began a wait */
    unsigned changes; /* co__streak_changes */
};

/* Each goes on from what the first try gave. */
ssize_t co__finish_receive(int fd, struct msghdr *message, int flags, ssize_t got,
                           const struct co__receipt *receipt);
ssize_t co__finish_send(int fd, const struct msghdr *message, int flags, ssize_t sent);

CO__INLINE ssize_t co__socket_receive(int fd, struct msghdr *message, int flags)
{
    if (flags & (MSG_DONTWAIT | MSG_ERRQUEUE | MSG_OOB))
        return co__try_receive(fd, message, flags);
    struct co__receipt receipt = {.control_size = message->msg_controllen,
                                  .changes =
                                      __atomic_load_n(&co__streak_changes, __ATOMIC_ACQUIRE)};
    struct co__streak *streak = co__thread.fiber_job->streak;
    if (co__may_guess(streak, fd, receipt.changes) && !co__streak_wait(streak, &receipt.began))
        return co__closed_error();
    return co__finish_receive(fd, message, flags, co__try_receive(fd, message, flags), &receipt);
}

CO__INLINE ssize_t co__socket_send(int fd, const struct msghdr *message, int flags)
{
    ssize_t sent = co__try_send(fd, message, flags);
    bool is_whole = co__is_plain(message) && (size_t)sent == message->msg_iov->iov_len;
    return (is_whole && sent >= 0 && sent < CO__BULK_BYTES) || (flags & MSG_DONTWAIT)
               ? sent
               : co__finish_send(fd, message, flags, sent);
}

#endif
