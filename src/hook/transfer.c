/* transfer.c: the read, write, recv and send families, and sendfile. */
#include "hook/sockets.h"
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

const char co__hook_transfer_c;

enum { FILE_CHUNK = 128 * 1024, MOST_MESSAGES = 1024 };

static struct msghdr message_of(const struct iovec *parts, int count)
{
    return (struct msghdr){.msg_iov = (struct iovec *)parts,
                           .msg_iovlen = (size_t)count,
                           .msg_flags = CO__PLAIN_MESSAGE};
}

CO__INLINE ssize_t transfer(int fd, const struct iovec *parts, int count, bool writing)
{
    struct msghdr message = message_of(parts, count);
    ssize_t done = writing ? co__socket_send(fd, &message, 0) : co__socket_receive(fd, &message, 0);
    return done == -ENOTSOCK ? co__transfer_file(fd, parts, count, writing) : done;
}

/* Unlike recv, reading nothing returns at once and takes no datagram. */
CO__HOOK(ssize_t, read, (int fd, void *data, size_t size), (fd, data, size))
{
    return size ? transfer(fd, &(struct iovec){data, size}, 1, false)
                : co__result_of(read(fd, data, size));
}

CO__HOOK(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size))
{
    return size ? transfer(fd, &(struct iovec){(void *)data, size}, 1, true)
                : co__result_of(write(fd, data, size));
}

static ssize_t transfer_vector(int fd, const struct iovec *parts, int count, bool writing)
{
    struct co__rest rest = {.parts = parts, .count = (size_t)count};
    if (!parts || count < 0 || count > IOV_MAX || !co__rest_advance(&rest, 0, &(struct iovec *){0}))
        return co__result_of((writing ? writev : readv)(fd, parts, count));
    return transfer(fd, parts, count, writing);
}

CO__HOOK(ssize_t, readv, (int fd, const struct iovec *parts, int count), (fd, parts, count))
{
    return transfer_vector(fd, parts, count, false);
}

CO__HOOK(ssize_t, writev, (int fd, const struct iovec *parts, int count), (fd, parts, count))
{
    return transfer_vector(fd, parts, count, true);
}

/* With an offset they need a seekable file, which never waits for a peer. */
#define HOOK_VECTOR_WITH_OFFSET(name, writing)                                                     \
    CO__HOOK(ssize_t, name, (int fd, const struct iovec *parts, int count, off_t at, int flags),   \
             (fd, parts, count, at, flags))                                                        \
    {                                                                                              \
        return at == -1 && !flags ? transfer_vector(fd, parts, count, writing)                     \
                                  : co__result_of(name(fd, parts, count, at, flags));              \
    }

HOOK_VECTOR_WITH_OFFSET(preadv2, false)
HOOK_VECTOR_WITH_OFFSET(preadv64v2, false)
HOOK_VECTOR_WITH_OFFSET(pwritev2, true)
HOOK_VECTOR_WITH_OFFSET(pwritev64v2, true)

CO__HOOK(ssize_t, recv, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
{
    struct iovec part = {data, size};
    struct msghdr message = message_of(&part, 1);
    return co__socket_receive(fd, &message, flags);
}

CO__HOOK(ssize_t, recvfrom,
         (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length),
         (fd, data, size, flags, from, length))
{
    struct iovec part = {data, size};
    struct msghdr message = message_of(&part, 1);
    if (from.__sockaddr__ && !length)
        return -EFAULT;
    message.msg_name = from.__sockaddr__;
    message.msg_namelen = message.msg_name ? *length : 0;
    ssize_t got = co__socket_receive(fd, &message, flags);
    if (got >= 0 && message.msg_name)
        *length = message.msg_namelen;
    return got;
}

/* The caller's msg_flags may be anything, and so must not be taken for CO__PLAIN_MESSAGE. */
static ssize_t receive_message(int fd, struct msghdr *message, int flags)
{
    struct msghdr copy = *message;
    copy.msg_flags = 0;
    ssize_t got = co__socket_receive(fd, &copy, flags);
    if (got >= 0)
        *message = copy;
    return got;
}

CO__HOOK(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
{
    return message ? receive_message(fd, message, flags) : co__result_of(recvmsg(fd, NULL, flags));
}

/* As in the kernel, the time limit is looked at only after each message. */
CO__HOOK(int, recvmmsg,
         (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *limit),
         (fd, messages, count, flags, limit))
{
    if (!messages || !count || (flags & MSG_DONTWAIT) || (limit && !co__is_valid_time(limit)))
        return co__result_of(recvmmsg(fd, messages, count, flags, limit));
    int64_t deadline = limit ? co__deadline_after(co__nanoseconds(*limit)) : CO__NEVER;
    unsigned done = 0;
    do {
        int each =
            (flags & ~MSG_WAITFORONE) | (done && (flags & MSG_WAITFORONE) ? MSG_DONTWAIT : 0);
        ssize_t got = receive_message(fd, &messages[done].msg_hdr, each);
        if (got < 0)
            return done ? (ssize_t)done : got;
        messages[done++].msg_len = (unsigned)got;
        co__call_has_progress();
        if (limit)
            *limit = co__time_until(deadline);
    } while (done < count && (!limit || limit->tv_sec || limit->tv_nsec));
    return done;
}

CO__HOOK(ssize_t, send, (int fd, const void *data, size_t size, int flags), (fd, data, size, flags))
{
    struct iovec part = {(void *)data, size};
    struct msghdr message = message_of(&part, 1);
    return co__socket_send(fd, &message, flags);
}

CO__HOOK(ssize_t, sendto,
         (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG to,
          socklen_t length),
         (fd, data, size, flags, to, length))
{
    struct iovec part = {(void *)data, size};
    struct msghdr message = message_of(&part, 1);
    message.msg_name = (void *)to.__sockaddr__;
    message.msg_namelen = length;
    return co__socket_send(fd, &message, flags);
}

CO__HOOK(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
{
    return message ? co__socket_send(fd, message, flags) : co__result_of(sendmsg(fd, NULL, flags));
}

CO__HOOK(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags),
         (fd, messages, count, flags))
{
    if (!messages || !count || (flags & MSG_DONTWAIT))
        return co__result_of(sendmmsg(fd, messages, count, flags));
    unsigned done = 0;
    for (bool whole = true; whole && done < count && done < MOST_MESSAGES; done++) {
        const struct msghdr *message = &messages[done].msg_hdr;
        struct co__rest rest = {.parts = message->msg_iov, .count = message->msg_iovlen};
        ssize_t sent = co__socket_send(fd, message, flags);
        if (sent < 0)
            return done ? (ssize_t)done : sent;
        messages[done].msg_len = (unsigned)sent;
        co__call_has_progress();
        whole = !co__rest_advance(&rest, (size_t)sent, &(struct iovec *){NULL});
    }
    return done;
}

static int give_way_midway(int fd)
{
    bool is_due = co__this_call()->gives_way;
    co__this_call()->gives_way = false;
    int result = is_due ? co__wait_on_file(co_as_task(co_pause()), fd) : 0;
    return result == -ECANCELED ? 0 : result;
}

/* It may have been closed as we waited. A dup would hold it, but closing that drops its locks. */
static bool is_still(int fd, const struct stat *file)
{
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_ino == file->st_ino && now.st_dev == file->st_dev;
}

/* sendfile has no flag that stops it blocking, so we copy through memory. */
static ssize_t copy_file(int to, int from, const struct stat *source, off_t offset, size_t size,
                         char *buffer)
{
    size_t total = 0;
    while (total < size) {
        size_t wanted = size - total < FILE_CHUNK ? size - total : FILE_CHUNK;
        ssize_t got = co__result_of(pread(from, buffer, wanted, offset + (off_t)total));
        ssize_t sent = got > 0 ? transfer(to, &(struct iovec){buffer, (size_t)got}, 1, true) : got;
        if (sent <= 0)
            return total ? (ssize_t)total : sent;
        total += (size_t)sent;
        co__call_has_progress();
        if (sent < got || (total < size && (give_way_midway(to) < 0 || !is_still(from, source))))
            break;
    }
    return (ssize_t)total;
}

static ssize_t send_file(int to, int from, off_t *offset, size_t size)
{
    struct stat target, source;
    if (fstat(to, &target) != 0 || fstat(from, &source) != 0 || !S_ISREG(source.st_mode) ||
        !(S_ISSOCK(target.st_mode) || S_ISFIFO(target.st_mode)) || !co__is_blocking(to))
        return co__result_of(sendfile(to, from, offset, size));
    static const co_fiber_key key = {free};
    char *buffer = co__call_memory(&key, (size < FILE_CHUNK ? size : FILE_CHUNK) + 1);
    if (!buffer)
        return -ENOMEM;
    off_t start = offset ? *offset : lseek(from, 0, SEEK_CUR);
    ssize_t sent = copy_file(to, from, &source, start, size, buffer);
    co__job_memory_free(&key);
    if (sent > 0 && offset)
        *offset += sent;
    else if (sent > 0 && is_still(from, &source))
        lseek(from, start + sent, SEEK_SET);
    return sent;
}

CO__HOOK(ssize_t, sendfile, (int to, int from, off_t *offset, size_t size),
         (to, from, offset, size))
{
    return send_file(to, from, offset, size);
}

CO__HOOK(ssize_t, sendfile64, (int to, int from, off64_t *offset, size_t size),
         (to, from, offset, size))
{
    return send_file(to, from, offset, size);
}

/* The fortified forms. glibc's would go on to its own functions, not ours. */

CO__EXPORT ssize_t __read_chk(int fd, void *data, size_t size, size_t room)
{
    co__check_room(size, room);
    return read(fd, data, size);
}

CO__EXPORT ssize_t __recv_chk(int fd, void *data, size_t size, size_t room, int flags)
{
    co__check_room(size, room);
    return recv(fd, data, size, flags);
}

CO__EXPORT ssize_t __recvfrom_chk(int fd, void *data, size_t size, size_t room, int flags,
                                  struct sockaddr *from, socklen_t *length)
{
    co__check_room(size, room);
    return recvfrom(fd, data, size, flags, from, length);
}
