/* send_file.c: co_send_file, by sendfile(2) where the destination allows, else through a buffer. */
#include "io/stream.h"
#include <cawait/file.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16, DIRECT_SIZE = 1 << 20, HELPED_SIZE = 1 << 23 };

struct send_op {
    struct co__op op;
    char *buffer; /* null while sendfile serves */
    size_t start, end;
    bool is_at_end;
};

static int source_of(const struct co__op *op) { return ((const co_io *)op->call->other)->fd; }
static off_t offset_of(const struct co__op *op) { return op->call->number + (off_t)op->progress; }

static size_t next_size(const struct co__op *op, size_t most)
{
    return co__at_most(op->call->size - op->progress, most);
}

static int send_some(struct co__op *op, size_t size)
{
    off_t offset = offset_of(op);
    struct co__muffled before = co__muffle(SIGPIPE);
    ssize_t count = sendfile(op->call->io->fd, source_of(op), &offset, size);
    return co__answer(co__unmuffle(before, count, size));
}

static int send_helped(struct co__op *op) { return send_some(op, next_size(op, HELPED_SIZE)); }

/* sendfile cannot be told not to wait for the disk, so the ends of the range stand for it. */
static bool seems_cached(const struct co__op *op, size_t size)
{
    enum { PAGE = 4096 };
    char byte;
    off_t first = offset_of(op), last = first + (off_t)size - 1;
    return co__read_cached(source_of(op), &byte, 1, last) > 0 &&
           (first / PAGE == last / PAGE || co__read_cached(source_of(op), &byte, 1, first) > 0);
}

/* These give the count that reached the destination, which is 0 at the end of the file. */

static int64_t send_in_kernel(struct co__op *op, int answer)
{
    const co_io *io = op->call->io;
    bool was_helped = op->asked == CO__HELP;
    if (!co__is_result(op, answer)) {
        size_t size = next_size(op, DIRECT_SIZE);
        if (io->kind == &co__file_kind || !seems_cached(op, size))
            return co__ask_helper(op, send_helped);
        answer = send_some(op, size);
    }
    if (answer == -EAGAIN) /* the edge may have passed while the helper's mail was on its way */
        return co__ask_poll(op, io->fd, was_helped ? 0 : io->serial, POLLOUT);
    return co__written(answer, 0);
}

static int read_helped(struct co__op *op)
{
    char *buffer = ((struct send_op *)op)->buffer;
    return co__answer(pread(source_of(op), buffer, next_size(op, BUFFER_SIZE), offset_of(op)));
}

static int64_t send_buffered(struct send_op *self, int answer)
{
    struct co__op *op = &self->op;
    if (self->start == self->end) {
        if (!co__is_result(op, answer)) {
            answer = co__read_cached(source_of(op), self->buffer, next_size(op, BUFFER_SIZE),
                                     offset_of(op));
            if (answer < 0)
                return co__ask_helper(op, read_helped);
        }
        if (answer <= 0)
            return answer;
        self->start = 0;
        self->end = (size_t)answer;
        answer = 0;
    }
    int64_t count = co__write_step(op, answer, self->buffer + self->start, self->end - self->start);
    self->start += count > 0 ? (size_t)count : 0;
    return count;
}

static int64_t send_next(struct send_op *self, int answer)
{
    const co_io *io = self->op.call->io;
    if (self->buffer)
        return send_buffered(self, answer);
    if (io->kind->takes_sendfile && (!io->is_blocking || io->kind == &co__file_kind)) {
        int64_t count = send_in_kernel(&self->op, answer);
        if (count != -EINVAL) /* which is how sendfile refuses O_APPEND, and some file systems */
            return count;
        answer = 0;
    }
    self->buffer = malloc(BUFFER_SIZE);
    return self->buffer ? send_buffered(self, answer) : -ENOMEM;
}

static int64_t step(struct co__op *op, int answer)
{
    struct send_op *self = (struct send_op *)op;
    for (; op->progress < op->call->size && !self->is_at_end; answer = 0) {
        int64_t count = send_next(self, answer);
        if (count < 0)
            return co__progress_or(op, count);
        op->progress += (size_t)count;
        self->is_at_end = count == 0;
    }
    return co__flush_step(op, answer);
}

static int prepare(struct co__op *op)
{
    co_io *file = op->call->other;
    if (!file)
        return -EBADF;
    if (file->kind != &co__file_kind)
        return -ESPIPE;
    if (op->call->number < 0)
        return -EINVAL;
    co__io_hold(file);
    return 0;
}

static void clean_up(struct co__op *op)
{
    free(((struct send_op *)op)->buffer);
    co__io_let_go(op->call->other);
}

const struct co__op_type co__send_file_type = {.name = "co_send_file",
                                               .lane = CO__WRITING,
                                               .size = sizeof(struct send_op),
                                               .step = step,
                                               .prepare = prepare,
                                               .clean_up = clean_up};
