/* socket.c: what can be done with a socket that exists: transfers, accepting, and options. */
#include "io/stream.h"
#include <stdlib.h>
#include <sys/socket.h>

/* Streams */

static int64_t write_socket(struct co__op *op, const void *data, size_t size)
{
    return co__ask_transfer(op, CO__SEND, data, size);
}

static int64_t send_pieces(struct co__op *op, const struct iovec *pieces, size_t count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)pieces, .msg_iovlen = count};
    ssize_t sent = sendmsg(op->call->io->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    return co__count_or_ask(op, sent, POLLOUT);
}

/* Copying a few small pieces together costs less than the kernel spends on each one. */
static int64_t writev_socket(struct co__op *op, const struct iovec *pieces, size_t count)
{
    char whole[2048];
    size_t size = 0;
    for (size_t i = 0; i < count && size <= sizeof whole; i++)
        size += co__at_most(pieces[i].iov_len, CO__MOST_BYTES);
    if (size > sizeof whole)
        return send_pieces(op, pieces, count);
    co__join_pieces(whole, size, pieces, count);
    return co__count_or_ask(op, co__send(op->call->io->fd, whole, size), POLLOUT);
}

static int64_t shut_down_socket(struct co__op *op)
{
    return shutdown(op->call->io->fd, SHUT_WR) == 0 ? 0 : -errno;
}

static int accept_socket(co_io *listener, co_io **out)
{
    co_io *io = co__io_new(listener->kind);
    if (!io)
        return -ENOMEM;
    io->family = listener->family;
    io->fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (io->fd < 0) {
        int error = -errno;
        free(io);
        return error;
    }
    *out = io;
    return 0;
}

const struct co__kind co__socket_kind = {.read = co__read_socket,
                                         .write = write_socket,
                                         .writev = writev_socket,
                                         .shutdown = shut_down_socket,
                                         .accept = accept_socket,
                                         .takes_sendfile = true};

/* Datagrams */

static int64_t receive_from(struct co__op *op, void *buffer, size_t size, co_address *from)
{
    socklen_t length = sizeof from->bytes;
    ssize_t count = recvfrom(op->call->io->fd, buffer, size, MSG_DONTWAIT | MSG_TRUNC,
                             from ? (struct sockaddr *)from->bytes : NULL, from ? &length : NULL);
    if (count >= 0 && from)
        from->size = length;
    return count >= 0 && (size_t)count > size ? -EMSGSIZE : co__count_or_ask(op, count, POLLIN);
}

static int64_t read_datagram(struct co__op *op, void *buffer, size_t size)
{
    return receive_from(op, buffer, size, NULL);
}

static int64_t write_datagram(struct co__op *op, const void *data, size_t size)
{
    return co__count_or_ask(op, co__send(op->call->io->fd, data, size), POLLOUT);
}

const struct co__kind co__datagram_kind = {.read = read_datagram,
                                           .write = write_datagram,
                                           .writev = writev_socket,
                                           .shutdown = shut_down_socket,
                                           .accept = accept_socket,
                                           .has_messages = true};

struct recv_from_op {
    struct co__op op;
    co_address sender;
};

static int64_t step_recv_from(struct co__op *op, int answer)
{
    const struct co__io_call *call = op->call;
    co_address *sender = &((struct recv_from_op *)op)->sender;
    if (answer < 0)
        return answer;
    if (!call->io->kind->has_messages)
        return -EPROTOTYPE;
    int64_t count;
    if (call->io->leftovers) {
        *sender = call->io->leftovers->sender;
        count = co__io_take_leftover(call->io, call->data, call->size);
    } else {
        count = receive_from(op, call->data, call->size, sender);
    }
    if (call->other && (count >= 0 || count == -EMSGSIZE))
        *(co_address *)call->other = *sender;
    return count;
}

static void undo_recv_from(struct co__op *op)
{
    const struct co__io_call *call = op->call;
    if (call->result >= 0 && co__io_unread(call->io, call->data, (size_t)call->result))
        call->io->leftovers->sender = ((struct recv_from_op *)op)->sender;
}

const struct co__op_type co__recv_from_type = {.name = "co_recv_from",
                                               .lane = CO__READING,
                                               .size = sizeof(struct recv_from_op),
                                               .step = step_recv_from,
                                               .undo = undo_recv_from};

static int64_t step_send_to(struct co__op *op, int answer)
{
    const struct co__io_call *call = op->call;
    const co_address *to = call->other;
    if (answer < 0)
        return answer;
    if (!call->io->kind->has_messages)
        return -EPROTOTYPE;
    ssize_t sent = sendto(call->io->fd, call->data, call->size, MSG_DONTWAIT | MSG_NOSIGNAL,
                          to ? (const struct sockaddr *)to->bytes : NULL, to ? to->size : 0);
    /* A Unix socket polls as writable though the queue of a stranger it sends to is full. */
    if (sent < 0 && errno == EAGAIN && co__is_ready(call->io->fd, POLLOUT))
        return co__ask_pause(op, 1);
    return co__count_or_ask(op, sent, POLLOUT);
}

const struct co__op_type co__send_to_type = {
    .name = "co_send_to", .lane = CO__WRITING, .size = sizeof(struct co__op), .step = step_send_to};

/* Accepting */

enum { EXHAUSTED_PAUSE_MS = 50 };

static int take_connection(co_io *listener, co_io **out)
{
    struct co__leftover *leftover = listener->leftovers;
    if (leftover && leftover->connection) {
        *out = leftover->connection;
        listener->leftovers = leftover->next;
        free(leftover);
        return 0;
    }
    return listener->kind->accept(listener, out);
}

/* accept(2) reports the troubles of a client that has gone, which are no concern of the caller. */
static bool is_clients_error(int error)
{
    return error == -ECONNABORTED || error == -EPROTO || error == -ENETDOWN ||
           error == -ENETUNREACH || error == -EHOSTDOWN || error == -EHOSTUNREACH ||
           error == -ENONET || error == -ENOPROTOOPT || error == -EINTR;
}

static int64_t step_accept(struct co__op *op, int answer)
{
    co_io *listener = op->call->io;
    if (answer < 0 && (op->reason || op->asked != CO__HELP))
        return answer;
    if (!listener->kind->accept)
        return -ENOTSOCK;
    int error;
    do
        error = take_connection(listener, op->call->other);
    while (is_clients_error(error));

    bool is_exhausted =
        error == -EMFILE || error == -ENFILE || error == -ENOBUFS || error == -ENOMEM;
    /* The kernel looks for a free descriptor before it looks for a client. */
    if (error == -EAGAIN || (is_exhausted && !co__is_ready(listener->fd, POLLIN)))
        return co__ask_ready(op, POLLIN);
    if (is_exhausted && listener->is_exhausted && op->asked != CO__HELP)
        return co__ask_pause(op, EXHAUSTED_PAUSE_MS);
    listener->is_exhausted = is_exhausted;
    return error;
}

static void undo_accept(struct co__op *op)
{
    co_io **out = op->call->other;
    if (op->call->result != 0)
        return;
    if (co__io_unread(op->call->io, NULL, 0))
        op->call->io->leftovers->connection = *out;
    else
        co_close(*out);
    *out = NULL;
}

const struct co__op_type co__accept_type = {.name = "co_accept",
                                            .lane = CO__READING,
                                            .size = sizeof(struct co__op),
                                            .step = step_accept,
                                            .undo = undo_accept};

/* Addresses and options */

int co_io_local_address(const co_io *io, co_address *address)
{
    address->size = sizeof address->bytes;
    return getsockname(co_io_fd(io), (struct sockaddr *)address->bytes, &address->size) ? -errno
                                                                                        : 0;
}

int co_io_peer_address(const co_io *io, co_address *address)
{
    address->size = sizeof address->bytes;
    return getpeername(co_io_fd(io), (struct sockaddr *)address->bytes, &address->size) ? -errno
                                                                                        : 0;
}

int co_io_set_option(co_io *io, int level, int name, int value)
{
    return setsockopt(co_io_fd(io), level, name, &value, sizeof value) ? -errno : 0;
}

int co_io_get_option(const co_io *io, int level, int name, int *value)
{
    return getsockopt(co_io_fd(io), level, name, value, &(socklen_t){sizeof *value}) ? -errno : 0;
}
