/* pipe.c: reading and writing pipes, terminals and other devices that can be polled. */
#include "io/stream.h"
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static int64_t read_pipe(struct co__op *op, void *buffer, size_t size)
{
    return co__count_or_ask(op, read(op->call->io->fd, buffer, size), POLLIN);
}

/* Linux 6.18 can leave the signal out, which saves two system calls, but not for every device. */
static int64_t writev_pipe(struct co__op *op, const struct iovec *pieces, size_t count)
{
    enum { NO_SIGNAL = 0x100 }; /* RWF_NOSIGNAL */
    co_io *io = op->call->io;
    if (!io->raises_sigpipe) {
        long written = syscall(SYS_pwritev2, io->fd, pieces, count, -1L, -1L, NO_SIGNAL);
        if (written >= 0 || (errno != EOPNOTSUPP && errno != ENOSYS))
            return co__count_or_ask(op, written, POLLOUT);
        io->raises_sigpipe = true;
    }
    struct co__muffled before = co__muffle(SIGPIPE);
    ssize_t written = writev(io->fd, pieces, (int)count);
    size_t wanted = count == 1 ? pieces->iov_len : SIZE_MAX;
    return co__count_or_ask(op, co__unmuffle(before, written, wanted), POLLOUT);
}

static int64_t write_pipe(struct co__op *op, const void *data, size_t size)
{
    return writev_pipe(op, &(struct iovec){(void *)data, size}, 1);
}

const struct co__kind co__pipe_kind = {
    .read = read_pipe, .write = write_pipe, .writev = writev_pipe, .takes_sendfile = true};

/* A descriptor that came from elsewhere may be shared with a shell, which O_NONBLOCK would upset.
 * So look before each call, and write no more than a pipe that polls as writable is sure to take.
 */

static int64_t read_blocking(struct co__op *op, void *buffer, size_t size)
{
    if (!co__is_ready(op->call->io->fd, POLLIN))
        return co__ask_ready(op, POLLIN);
    return read_pipe(op, buffer, size);
}

static int64_t write_blocking(struct co__op *op, const void *data, size_t size)
{
    if (!co__is_ready(op->call->io->fd, POLLOUT))
        return co__ask_ready(op, POLLOUT);
    return write_pipe(op, data, co__at_most(size, PIPE_BUF));
}

const struct co__kind co__blocking_kind = {.read = read_blocking, .write = write_blocking};
