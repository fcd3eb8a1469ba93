/* dial.c: making sockets: listening, binding and connecting, each over a name's addresses. */
#include "io/address.h"
#include <limits.h>
#include <netinet/tcp.h>
#include <string.h>

enum { FULL_BACKLOG_PAUSE_MS = 2 };

struct dial_op {
    struct co__op op;
    struct co__lookup lookup;
    union co__sockaddr address;
    socklen_t address_size;
    co_io *io; /* the socket being tried */
};

static int open_socket(co_io **io, const union co__sockaddr *address, int type)
{
    int family = address->any.sa_family;
    int error = co__io_wrap(io, socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                            type == SOCK_STREAM ? &co__socket_kind : &co__datagram_kind);
    if (error || type != SOCK_STREAM)
        return error;
    (*io)->family = family == AF_UNIX ? CO__UNIX : CO__TCP;
    if (family != AF_UNIX)
        co_io_set_option(*io, IPPROTO_TCP, TCP_NODELAY, 1); /* accepted sockets inherit it */
    return 0;
}

/* The kernel cuts the backlog down to its own limit. */
static int bind_socket(co_io *io, const union co__sockaddr *address, socklen_t size)
{
    if (io->family == CO__TCP)
        co_io_set_option(io, SOL_SOCKET, SO_REUSEADDR, 1);
    if (address->any.sa_family == AF_INET6)
        co_io_set_option(io, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (bind(io->fd, &address->any, size) != 0)
        return -errno;
    io->is_listener = !io->kind->has_messages;
    return !io->is_listener || listen(io->fd, INT_MAX) == 0 ? 0 : -errno;
}

static int64_t connect_socket(struct dial_op *self)
{
    co_io *io = self->io;
    if (connect(io->fd, &self->address.any, self->address_size) == 0 || errno == EISCONN)
        return 0;
    if (errno == EINPROGRESS || errno == EALREADY)
        return co__ask_poll(&self->op, io->fd, io->serial, POLLOUT);
    /* A Unix listener's backlog is full, and no event will say when there is room. */
    if (errno == EAGAIN && self->address.any.sa_family == AF_UNIX)
        return co__ask_pause(&self->op, FULL_BACKLOG_PAUSE_MS);
    return -errno;
}

static int64_t try_next_address(struct dial_op *self, int type, bool is_passive)
{
    int error = open_socket(&self->io, &self->address, type);
    if (error)
        return error;
    return is_passive ? bind_socket(self->io, &self->address, self->address_size)
                      : connect_socket(self);
}

/* A port that is taken is no reason to listen on only the name's other address. Asking connect(2)
 * again tells how an attempt has ended. */
static int64_t dial(struct co__op *op, int answer, int type, bool is_passive)
{
    struct dial_op *self = (struct dial_op *)op;
    int64_t result = -ENOENT;
    if (!self->lookup.is_done) {
        int64_t error = co__lookup_step(op, &self->lookup, op->call->data, is_passive, answer);
        if (error)
            return error;
    } else {
        result = answer < 0 ? answer : connect_socket(self);
    }
    while (result != 0 && result != CO__ASKED) {
        co_close(self->io);
        self->io = NULL;
        if (op->reason || result == -EADDRINUSE || result == -ENOMEM)
            return op->reason ? op->reason : result;
        self->address_size = co__lookup_next(&self->lookup, &self->address);
        if (!self->address_size)
            return result;
        result = try_next_address(self, type, is_passive);
    }
    if (result == 0)
        *(co_io **)op->call->other = self->io;
    return result;
}

static void clean_up(struct co__op *op) { co__lookup_free(&((struct dial_op *)op)->lookup); }

static int64_t step_listen(struct co__op *op, int answer)
{
    return dial(op, answer, SOCK_STREAM, true);
}

static int64_t step_connect(struct co__op *op, int answer)
{
    return dial(op, answer, SOCK_STREAM, false);
}

static int64_t step_udp_bind(struct co__op *op, int answer)
{
    return dial(op, answer, SOCK_DGRAM, true);
}

static int64_t step_udp_connect(struct co__op *op, int answer)
{
    return dial(op, answer, SOCK_DGRAM, false);
}

#define DIAL_TYPE(call, function)                                                                  \
    {                                                                                              \
        .name = (call), .lane = CO__NO_IO, .size = sizeof(struct dial_op), .step = (function),     \
        .undo = co__undo_open, .clean_up = clean_up                                                \
    }

const struct co__op_type co__listen_type = DIAL_TYPE("co_listen", step_listen);
const struct co__op_type co__connect_type = DIAL_TYPE("co_connect", step_connect);
const struct co__op_type co__udp_bind_type = DIAL_TYPE("co_udp_bind", step_udp_bind);
const struct co__op_type co__udp_connect_type = DIAL_TYPE("co_udp_connect", step_udp_connect);

/* SO_REUSEPORT is set only now, after the first bind, so that a second copy of the program still
 * gets -EADDRINUSE. */
int co_listen_again(co_io **another, co_io *listener)
{
    *another = NULL;
    if (!listener || listener->family != CO__TCP)
        return co_io_dup(another, co_io_fd(listener));
    union co__sockaddr address = {0};
    socklen_t size = sizeof address;
    if (getsockname(listener->fd, &address.any, &size) != 0)
        return -errno;
    int error = co_io_set_option(listener, SOL_SOCKET, SO_REUSEPORT, 1);
    if (!error)
        error = open_socket(another, &address, SOCK_STREAM);
    if (!error)
        error = co_io_set_option(*another, SOL_SOCKET, SO_REUSEPORT, 1);
    if (!error)
        error = bind_socket(*another, &address, size);
    if (error) {
        co_close(*another);
        *another = NULL;
    }
    return error;
}
