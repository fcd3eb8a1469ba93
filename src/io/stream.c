/* stream.c: the life of a co_io, and the bytes that a destroyed reader leaves in one. */
#include "io/stream.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Threads take serials in blocks, so that making a co_io needs no atomic instruction. */
static uint64_t next_serial(void)
{
    enum { BLOCK = 1 << 20 };
    static uint64_t blocks;
    static CO__THREAD_LOCAL uint64_t serial;
    if (serial % BLOCK == 0)
        serial = __atomic_fetch_add(&blocks, BLOCK, __ATOMIC_RELAXED);
    return ++serial;
}

co_io *co__io_new(const struct co__kind *kind)
{
    co_io *io = malloc(sizeof *io);
    if (io)
        *io = (co_io){.kind = kind, .fd = -1, .serial = next_serial()};
    return io;
}

int co__io_wrap(co_io **io, int fd, const struct co__kind *kind)
{
    *io = NULL;
    if (fd < 0)
        return -errno;
    *io = co__io_new(kind);
    if (!*io) {
        close(fd);
        return -ENOMEM;
    }
    (*io)->fd = fd;
    return 0;
}

static int int_option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static const struct co__kind *kind_of(int fd, mode_t mode)
{
    if (S_ISSOCK(mode))
        return int_option(fd, SO_TYPE) == SOCK_STREAM ? &co__socket_kind : &co__datagram_kind;
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? &co__file_kind : &co__blocking_kind;
}

int co_io_from_fd(co_io **io, int fd)
{
    struct stat status;
    *io = NULL;
    if (fstat(fd, &status) != 0)
        return -errno;
    *io = co__io_new(kind_of(fd, status.st_mode));
    if (!*io)
        return -ENOMEM;
    (*io)->fd = fd;
    (*io)->is_listener = S_ISSOCK(status.st_mode) && int_option(fd, SO_ACCEPTCONN);
    if ((*io)->is_listener) /* accept(2) has no flag that keeps one call from blocking */
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    (*io)->is_blocking = true;
    return 0;
}

int co_io_dup(co_io **io, int fd)
{
    *io = NULL;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int error = copy < 0 ? -errno : co_io_from_fd(io, copy);
    if (error && copy >= 0)
        close(copy);
    return error;
}

static int wrap_pair(co_io **first, co_io **second, const int fds[2], const struct co__kind *kind)
{
    int error = co__io_wrap(first, fds[0], kind), later = co__io_wrap(second, fds[1], kind);
    if (!error && !later)
        return 0;
    co_close(*first);
    co_close(*second);
    *first = *second = NULL;
    return error ? error : later;
}

int co_pipe(co_io **reader, co_io **writer)
{
    int fds[2];
    if (pipe2(fds, O_NONBLOCK | O_CLOEXEC) != 0)
        fds[0] = fds[1] = -1;
    return wrap_pair(reader, writer, fds, &co__pipe_kind);
}

int co_socket_pair(co_io **first, co_io **second)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fds) != 0)
        fds[0] = fds[1] = -1;
    int error = wrap_pair(first, second, fds, &co__socket_kind);
    if (!error)
        (*first)->family = (*second)->family = CO__UNIX;
    return error;
}

int co_io_fd(const co_io *io) { return io ? io->fd : -EBADF; }

/* Closing */

void co__undo_open(struct co__op *op)
{
    co_io **out = op->call->other;
    if (op->call->result == 0) {
        co_close(*out);
        *out = NULL;
    }
}

static bool is_in_use(co_io *io)
{
    for (int lane = 0; lane < CO__LANES; lane++)
        for (struct co__links *turn = io->lanes[lane]; turn;
             turn = co__links_after(io->lanes[lane], turn))
            if (co__op_is_at_work(co__op_at(turn)))
                return true;
    return io->holds > 0;
}

static void free_io(co_io *io)
{
    while (io->leftovers) {
        struct co__leftover *leftover = io->leftovers;
        io->leftovers = leftover->next;
        co_close(leftover->connection);
        free(leftover);
    }
    free(io);
}

void co__io_leave_closed(co_io *io, co_guard_pass pass)
{
    if (io->fd >= 0 && !is_in_use(io)) {
        if (io->kind->close)
            io->kind->close(io);
        close(io->fd);
        io->fd = -1;
    }
    bool is_unused = io->fd < 0 && !io->holds && !co__io_has_ops(io);
    co_guard_leave(&io->guard, pass);
    if (is_unused)
        free_io(io);
}

void co_close(co_io *io)
{
    if (!io)
        return;
    int saved_errno = errno; /* a defer may run between a call and the look at its errno */
    co_guard_pass pass = co_guard_enter(&io->guard);
    io->is_closed = true;
    for (int lane = 0; lane < CO__LANES; lane++)
        for (struct co__links *turn = io->lanes[lane]; turn;
             turn = co__links_after(io->lanes[lane], turn))
            if (co__op_is_at_work(co__op_at(turn)))
                co__op_stop(co__op_at(turn), -EBADF);
    co__io_leave_closed(io, pass);
    errno = saved_errno;
}

void co__io_hold(co_io *io)
{
    co_guard_pass pass = co_guard_enter(&io->guard);
    io->holds++;
    co_guard_leave(&io->guard, pass);
}

void co__io_let_go(co_io *io)
{
    co_guard_pass pass = co_guard_enter(&io->guard);
    io->holds--;
    co__io_leave(io, pass);
}

/* Leftovers */

struct co__leftover *co__io_unread(co_io *io, const void *bytes, size_t size)
{
    struct co__leftover *leftover = malloc(sizeof *leftover + size);
    if (!leftover) {
        io->has_lost_bytes |= size && !io->kind->has_messages;
        return NULL;
    }
    *leftover = (struct co__leftover){.next = io->leftovers, .end = size};
    if (size)
        memcpy(leftover->bytes, bytes, size);
    return io->leftovers = leftover;
}

int64_t co__io_take_leftover(co_io *io, void *buffer, size_t size)
{
    struct co__leftover *leftover = io->leftovers;
    if (io->has_lost_bytes)
        return -ENOMEM;
    if (leftover->connection)
        return -ENOTCONN;
    size_t count = co__at_most(leftover->end - leftover->start, size);
    if (count)
        memcpy(buffer, leftover->bytes + leftover->start, count);
    leftover->start += count;
    bool has_more = leftover->start < leftover->end;
    if (!has_more || io->kind->has_messages) {
        io->leftovers = leftover->next;
        free(leftover);
    }
    return has_more && io->kind->has_messages ? -EMSGSIZE : (int64_t)count;
}
