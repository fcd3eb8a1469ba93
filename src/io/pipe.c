/* pipe.c: reading and writing pipes, terminals and other devices that can be polled. */
#include "io/stream.h"
#include <limits.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

struct co__sigpipe co__sigpipe_block(void)
{
    sigset_t set = only_sigpipe(), before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    struct co__sigpipe state = {.was_blocked = sigismember(&before, SIGPIPE)};
    state.was_pending = state.was_blocked && sigpending(&set) == 0 && sigismember(&set, SIGPIPE);
    return state;
}

/* A call that stops part-way because the reader has gone raises the signal too. */
ssize_t co__sigpipe_unblock(struct co__sigpipe before, ssize_t count, size_t wanted)
{
    int error = errno;
    sigset_t set = only_sigpipe();
    if ((count < 0 ? error == EPIPE : (size_t)count < wanted) && !before.was_pending)
        sigtimedwait(&set, NULL, &(struct timespec){0});
    if (!before.was_blocked)
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    errno = error;
    return count;
}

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
    struct co__sigpipe before = co__sigpipe_block();
    ssize_t written = writev(io->fd, pieces, (int)count);
    size_t wanted = count == 1 ? pieces->iov_len : SIZE_MAX;
    return co__count_or_ask(op, co__sigpipe_unblock(before, written, wanted), POLLOUT);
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
