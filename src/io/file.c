/* file.c: files, which are never "ready": a read that the page cache can serve happens at once,
 * and everything else on a helper thread, unless there is nobody for it to hold up. */
#include "io/stream.h"
#include <cawait/file.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_WAIT = 8 }; /* RWF_NOWAIT, which musl's headers lack */

/* Linux 5.9 and 5.10 can answer 0 before the end, so that is left for a helper to confirm. */
int co__read_cached(int fd, void *buffer, size_t size, int64_t offset)
{
    long count = syscall(SYS_preadv2, fd, &(struct iovec){buffer, size}, 1L, (long)offset,
                         (long)(offset >> 32), NO_WAIT);
    return count > 0 ? (int)count : -EAGAIN;
}

/* A write past RLIMIT_FSIZE raises SIGXFSZ, and another thread or process can lower that limit at
 * any time. So every write is muffled, and ends in this. */
static int end_write(struct co__muffled before, ssize_t count)
{
    return co__answer(co__unmuffle(before, count, 0));
}

/* In these, op->span says what to move. */

static int read_span(struct co__op *op)
{
    const struct co__span *span = &op->span;
    return co__answer(read(op->call->io->fd, span->data, span->size));
}

static int write_span(struct co__op *op)
{
    const struct co__span *span = &op->span;
    struct co__muffled before = co__muffle(SIGXFSZ);
    return end_write(before, write(op->call->io->fd, span->data, span->size));
}

static int writev_span(struct co__op *op)
{
    const struct co__span *span = &op->span;
    struct co__muffled before = co__muffle(SIGXFSZ);
    return end_write(before, writev(op->call->io->fd, span->data, (int)span->size));
}

static int64_t read_file(struct co__op *op, void *buffer, size_t size)
{
    int count = co__read_cached(op->call->io->fd, buffer, size, -1);
    op->span = (struct co__span){buffer, size};
    return count > 0 ? count : co__ask_disk(op, read_span);
}

static int64_t write_file(struct co__op *op, const void *data, size_t size)
{
    op->span = (struct co__span){(void *)data, size};
    return co__ask_disk(op, write_span);
}

static int64_t writev_file(struct co__op *op, const struct iovec *pieces, size_t count)
{
    op->span = (struct co__span){(void *)pieces, count};
    return co__ask_disk(op, writev_span);
}

const struct co__kind co__file_kind = {
    .read = read_file, .write = write_file, .writev = writev_file, .takes_sendfile = true};

/* At an offset */

static struct co__span rest_of(const struct co__op *op)
{
    return (struct co__span){(char *)op->call->data + op->progress,
                             co__at_most(op->call->size - op->progress, CO__MOST_BYTES)};
}

static off_t offset_of(const struct co__op *op) { return op->call->number + (off_t)op->progress; }

static int read_rest(struct co__op *op)
{
    struct co__span rest = rest_of(op);
    return co__answer(pread(op->call->io->fd, rest.data, rest.size, offset_of(op)));
}

static int write_rest(struct co__op *op)
{
    struct co__span rest = rest_of(op);
    struct co__muffled before = co__muffle(SIGXFSZ);
    int count = end_write(before, pwrite(op->call->io->fd, rest.data, rest.size, offset_of(op)));
    return (int)co__written(count, rest.size);
}

static int check_position(struct co__op *op)
{
    if (op->call->number < 0)
        return -EINVAL;
    const struct co__kind *kind = op->call->io->kind;
    return kind == &co__file_kind || kind == &co__blocking_kind ? 0 : -ESPIPE;
}

static int64_t step_at(struct co__op *op, int answer, bool is_read)
{
    if (answer < 0 || (op->asked && answer == 0))
        return co__progress_or(op, answer);
    int error = check_position(op);
    if (error)
        return error;
    op->progress += (size_t)answer;
    if (is_read && op->progress < op->call->size) {
        struct co__span rest = rest_of(op);
        int count = co__read_cached(op->call->io->fd, rest.data, rest.size, offset_of(op));
        op->progress += count > 0 ? (size_t)count : 0;
    }
    if (op->progress == op->call->size)
        return (int64_t)op->progress;
    return co__ask_disk(op, is_read ? read_rest : write_rest);
}

static int64_t step_read_at(struct co__op *op, int answer) { return step_at(op, answer, true); }
static int64_t step_write_at(struct co__op *op, int answer) { return step_at(op, answer, false); }

const struct co__op_type co__read_at_type = {.name = "co_read_at",
                                             .lane = CO__UNORDERED,
                                             .size = sizeof(struct co__op),
                                             .step = step_read_at};
const struct co__op_type co__write_at_type = {.name = "co_write_at",
                                              .lane = CO__UNORDERED,
                                              .size = sizeof(struct co__op),
                                              .step = step_write_at};

/* Single calls */

static int64_t once(struct co__op *op, int answer, int (*function)(struct co__op *))
{
    return answer < 0 || op->asked ? answer : co__ask_disk(op, function);
}

/* O_NONBLOCK is for FIFOs and terminals. It would also make a file with a lease on it fail. */
static int open_file(struct co__op *op)
{
    const struct co__io_call *call = op->call;
    int flags = (int)call->number | O_CLOEXEC | O_NOCTTY;
    int fd = open(call->data, flags | O_NONBLOCK, (mode_t)call->size);
    if (fd < 0 && errno == EWOULDBLOCK)
        fd = open(call->data, flags, (mode_t)call->size);
    int error = fd < 0 ? -errno : co_io_from_fd(call->other, fd);
    if (error && fd >= 0)
        close(fd);
    return error;
}

static int sync_file(struct co__op *op) { return co__answer(fsync(op->call->io->fd)); }

static int stat_file(struct co__op *op)
{
    return co__answer(fstat(op->call->io->fd, op->call->other));
}

static int stat_path(struct co__op *op)
{
    return co__answer(stat(op->call->data, op->call->other));
}

static int64_t step_open(struct co__op *op, int answer) { return once(op, answer, open_file); }
static int64_t step_sync(struct co__op *op, int answer) { return once(op, answer, sync_file); }
static int64_t step_fstat(struct co__op *op, int answer) { return once(op, answer, stat_file); }
static int64_t step_stat(struct co__op *op, int answer) { return once(op, answer, stat_path); }

const struct co__op_type co__open_type = {.name = "co_open",
                                          .lane = CO__NO_IO,
                                          .size = sizeof(struct co__op),
                                          .step = step_open,
                                          .undo = co__undo_open};
const struct co__op_type co__file_sync_type = {
    .name = "co_file_sync", .lane = CO__WRITING, .size = sizeof(struct co__op), .step = step_sync};
const struct co__op_type co__file_stat_type = {.name = "co_file_stat",
                                               .lane = CO__UNORDERED,
                                               .size = sizeof(struct co__op),
                                               .step = step_fstat};
const struct co__op_type co__stat_type = {
    .name = "co_stat", .lane = CO__NO_IO, .size = sizeof(struct co__op), .step = step_stat};
