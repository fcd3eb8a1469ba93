/* connect.c: connect and accept, neither of which has a flag that stops one call blocking. */
#include "hook/hook.h"
#include <fcntl.h>
#include <poll.h>
#include <sys/single_threaded.h>

const char co__hook_connect_c;

/* Nobody else uses a socket before it is connected, so nobody sees the flag. */
static int try_connect(int fd, int flags, const struct sockaddr *address, socklen_t length)
{
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    int result = (int)co__result_of(connect(fd, address, length));
    fcntl(fd, F_SETFL, flags);
    return result;
}

/* A later try reports how the first ended, and leaves the socket as a blocking call would. */
CO__HOOK(int, connect, (int fd, __CONST_SOCKADDR_ARG to, socklen_t length), (fd, to, length))
{
    const struct sockaddr *address = to.__sockaddr__;
    int flags = fcntl(fd, F_GETFL);
    if (flags & O_NONBLOCK)
        return co__result_of(connect(fd, address, length));
    int64_t deadline = co__socket_deadline(fd, SO_SNDTIMEO);
    int first = try_connect(fd, flags, address, length);
    unsigned rounds = 0;
    for (int result = first;; result = try_connect(fd, flags, address, length)) {
        if (result == -EINPROGRESS || result == -EALREADY)
            result = co__wait_ready(fd, POLLOUT, deadline);
        else if (result == -EAGAIN && address->sa_family == AF_UNIX) /* its backlog is full */
            result = co__wait_a_little(fd, &rounds, deadline);
        else
            return result;
        if (result < 0)
            return result == -ETIMEDOUT ? first : result;
    }
}

struct acceptance {
    int fd;
    struct sockaddr *address;
    socklen_t *length;
    int flags;
    uint64_t identity;
};

static bool has_connection(int fd) { return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0; }

static int accept_now(void *acceptance)
{
    const struct acceptance *call = acceptance;
    return (int)co__result_of(accept4(call->fd, call->address, call->length, call->flags));
}

static int try_accept(void *call)
{
    return has_connection(((struct acceptance *)call)->fd) ? accept_now(call) : -EAGAIN;
}

static int try_accept_later(void *acceptance)
{
    const struct acceptance *call = acceptance;
    return co__identity_of(call->fd) == call->identity ? try_accept(acceptance) : -EBADF;
}

/* Another thread or process may take the connection between our look and our accept, which then
 * blocks. Where there are such, a helper thread runs that risk instead of the loop's. */
static int try_accept_safely(struct acceptance *call)
{
    if (__libc_single_threaded && !__atomic_load_n(&co__has_forked, __ATOMIC_RELAXED))
        return try_accept(call);
    if (!has_connection(call->fd))
        return -EAGAIN;
    call->identity = co__identity_of(call->fd);
    int result = co__wait_until(co_as_task(co_blocking(try_accept_later, call)), CO__NEVER);
    return result == -EAGAIN && co__identity_of(call->fd) != call->identity ? -EBADF : result;
}

static int accept_one(struct acceptance call)
{
    if (!co__is_blocking(call.fd) || co__socket_option(call.fd, SO_ACCEPTCONN) != 1 ||
        (call.flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)))
        return accept_now(&call);
    co__this_call()->gives_way = co__had_its_share();
    int64_t deadline = co__socket_deadline(call.fd, SO_RCVTIMEO);
    int result;
    while ((result = try_accept_safely(&call)) == -EAGAIN) {
        result = co__wait_ready(call.fd, POLLIN, deadline);
        if (result < 0)
            return result == -ETIMEDOUT ? -EAGAIN : result;
    }
    return result;
}

CO__HOOK(int, accept, (int fd, __SOCKADDR_ARG from, socklen_t *length), (fd, from, length))
{
    return accept_one((struct acceptance){fd, from.__sockaddr__, length, 0, 0});
}

CO__HOOK(int, accept4, (int fd, __SOCKADDR_ARG from, socklen_t *length, int flags),
         (fd, from, length, flags))
{
    return accept_one((struct acceptance){fd, from.__sockaddr__, length, flags, 0});
}
