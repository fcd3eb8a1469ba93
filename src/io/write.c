/* write.c: the waits that write to any kind of co_io. */
#include "io/stream.h"
#include <limits.h>
#include <string.h>

static int64_t step_write(struct co__op *op, int answer)
{
    const struct co__io_call *call = op->call;
    while (op->progress < call->size) {
        int64_t count = co__write_step(op, answer, (const char *)call->data + op->progress,
                                       call->size - op->progress);
        if (count < 0)
            return co__progress_or(op, count);
        op->progress += (size_t)count;
        answer = 0;
    }
    return call->size || answer >= 0 ? co__flush_step(op, answer) : answer;
}

const struct co__op_type co__write_type = {
    .name = "co_write", .lane = CO__WRITING, .size = sizeof(struct co__op), .step = step_write};

size_t co__join_pieces(char *buffer, size_t capacity, const struct iovec *pieces, size_t count)
{
    size_t size = 0;
    for (const struct iovec *piece = pieces; piece < pieces + count && size < capacity; piece++) {
        size_t part = co__at_most(piece->iov_len, capacity - size);
        if (part)
            memcpy(buffer + size, piece->iov_base, part);
        size += part;
    }
    return size;
}

struct writev_op {
    struct co__op op;
    size_t piece, offset; /* the first byte that is not written yet */
};

static void skip(struct writev_op *self, size_t count)
{
    const struct iovec *pieces = self->op.call->data;
    self->op.progress += count;
    self->offset += count;
    while (self->piece < self->op.call->size && self->offset >= pieces[self->piece].iov_len)
        self->offset -= pieces[self->piece++].iov_len;
}

/* The caller's array cannot be changed, so what is left of a piece goes out on its own. */
static int64_t write_pieces(struct writev_op *self, int answer)
{
    struct co__op *op = &self->op;
    const struct iovec *piece = (const struct iovec *)op->call->data + self->piece;
    size_t count = co__at_most(op->call->size - self->piece, IOV_MAX);
    const struct co__kind *kind = op->call->io->kind;
    if (!kind->writev || self->offset || count == 1)
        return co__write_step(op, answer, (const char *)piece->iov_base + self->offset,
                              piece->iov_len - self->offset);
    return co__written(co__is_result(op, answer) ? answer : kind->writev(op, piece, count), 1);
}

static int64_t step_writev(struct co__op *op, int answer)
{
    struct writev_op *self = (struct writev_op *)op;
    for (skip(self, 0); self->piece < op->call->size; answer = 0) {
        int64_t count = write_pieces(self, answer);
        if (count < 0)
            return co__progress_or(op, count);
        skip(self, (size_t)count);
    }
    return op->progress || answer >= 0 ? co__flush_step(op, answer) : answer;
}

const struct co__op_type co__writev_type = {.name = "co_writev",
                                            .lane = CO__WRITING,
                                            .size = sizeof(struct writev_op),
                                            .step = step_writev};

static int64_t step_shutdown(struct co__op *op, int answer)
{
    const struct co__kind *kind = op->call->io->kind;
    if (answer < 0)
        return answer;
    return kind->shutdown ? kind->shutdown(op) : -ENOTSOCK;
}

const struct co__op_type co__shutdown_type = {.name = "co_shutdown",
                                              .lane = CO__WRITING,
                                              .size = sizeof(struct co__op),
                                              .step = step_shutdown};
