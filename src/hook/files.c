/* files.c: a blocking read or write on what is not a socket: pipes, terminals, eventfds.
 *
 * O_NONBLOCK belongs to everyone who shares the file, so we never set it. RWF_NOWAIT does the same
 * for one call; where that is not supported, we ask poll first. */
#include "hook/hook.h"
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>
#include <unistd.h>

enum { NS_PER_TENTH = 100000000 };

struct file {
    int fd;
    bool writing;
    bool has_nowait;
    bool is_narrow; /* being writable promises room for only PIPE_BUF bytes */
};

static ssize_t call_libc(const struct file *file, const struct iovec *parts, int count)
{
    return co__result_of((file->writing ? writev : readv)(file->fd, parts, count));
}

/* poll says nothing of a named pipe that has never had a writer, but a read of it gives 0. */
static bool has_no_writer(int fifo)
{
    int scratch[2];
    if (pipe2(scratch, O_CLOEXEC) != 0)
        return false;
    bool at_end = tee(fifo, scratch[1], 1, SPLICE_F_NONBLOCK) == 0;
    close(scratch[0]);
    close(scratch[1]);
    return at_end;
}

static ssize_t try_after_poll(const struct file *file, const struct iovec *parts, int count)
{
    if (poll(&(struct pollfd){file->fd, file->writing ? POLLOUT : POLLIN, 0}, 1, 0) <= 0)
        return !file->writing && file->is_narrow && has_no_writer(file->fd) ? 0 : -EAGAIN;
    if (!file->writing || !file->is_narrow)
        return call_libc(file, parts, count);
    int fitting = 0;
    for (size_t size = 0; fitting < count && (size += parts[fitting].iov_len) <= PIPE_BUF;)
        fitting++;
    return fitting ? call_libc(file, parts, fitting)
                   : call_libc(file, &(struct iovec){parts->iov_base, PIPE_BUF}, 1);
}

static ssize_t try_transfer(struct file *file, const struct iovec *parts, int count)
{
    if (file->has_nowait) {
        ssize_t done = co__result_of(
            (file->writing ? pwritev2 : preadv2)(file->fd, parts, count, -1, RWF_NOWAIT));
        if (done != -EOPNOTSUPP)
            return done;
        file->has_nowait = false;
    }
    return try_after_poll(file, parts, count);
}

/* A terminal can be set to give up after a time, and then reads 0. */
static int64_t read_deadline(int fd)
{
    struct termios modes;
    if (tcgetattr(fd, &modes) != 0 || (modes.c_lflag & ICANON) || modes.c_cc[VMIN])
        return CO__NEVER;
    return co__deadline_after((int64_t)modes.c_cc[VTIME] * NS_PER_TENTH);
}

static ssize_t read_some(struct file *file, const struct iovec *parts, int count, int64_t deadline)
{
    ssize_t got;
    while ((got = try_transfer(file, parts, count)) == -EAGAIN) {
        int revents = co__wait_ready(file->fd, POLLIN, deadline);
        if (revents < 0)
            return revents == -ETIMEDOUT ? 0 : revents;
    }
    return got;
}

static ssize_t write_all(struct file *file, struct co__rest *rest)
{
    ssize_t total = 0, done = 0;
    struct iovec *parts;
    for (size_t count; (count = co__rest_advance(rest, (size_t)done, &parts)); total += done) {
        done = try_transfer(file, parts, (int)count);
        if (done == -EAGAIN && (done = co__wait_ready(file->fd, POLLOUT, CO__NEVER)) >= 0)
            done = 0;
        else if (done <= 0 || !file->is_narrow)
            return total ? total : done;
        else
            co__call_has_progress();
    }
    return total;
}

ssize_t co__transfer_file(int fd, const struct iovec *parts, int count, bool writing)
{
    struct file file = {.fd = fd, .writing = writing};
    struct co__rest rest = {.parts = parts, .count = (size_t)count};
    struct stat status;
    if (fstat(fd, &status) != 0 || S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) ||
        S_ISDIR(status.st_mode) || !co__rest_advance(&rest, 0, &(struct iovec *){NULL}))
        return call_libc(&file, parts, count);
    int flags = fcntl(fd, F_GETFL);
    if ((flags & (O_NONBLOCK | O_PATH)) || (flags & O_ACCMODE) == (writing ? O_RDONLY : O_WRONLY))
        return call_libc(&file, parts, count);

    /* Devices such as /dev/zero take RWF_NOWAIT as leave to stop short. */
    bool is_device = S_ISCHR(status.st_mode);
    file.has_nowait = !is_device;
    file.is_narrow = S_ISFIFO(status.st_mode) || (is_device && writing && isatty(fd));
    ssize_t done = writing
                       ? write_all(&file, &rest)
                       : read_some(&file, parts, count, is_device ? read_deadline(fd) : CO__NEVER);
    if (!is_device && done >= (writing ? CO__BULK_BYTES : 1) && co__had_its_share())
        co__this_call()->gives_way = true;
    return done;
}
