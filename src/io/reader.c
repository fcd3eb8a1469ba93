/* reader.c: fills a co_reader's buffer until it can settle a call. */
#include "io/stream.h"
#include <cawait/reader.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1 << 14 };

void co_reader_free(co_reader *reader)
{
    free(reader->buffer);
    *reader = (co_reader){.io = reader->io};
}

/* Bytes move only when the buffer is full, and then it is left at least half empty, so the cost is
 * constant for each byte. */
static bool make_room(co_reader *reader)
{
    size_t size = co_reader_buffered(reader);
    if (reader->end < reader->capacity)
        return true;
    if (reader->start)
        memmove(reader->buffer, reader->buffer + reader->start, size);
    reader->start = 0;
    reader->end = size;
    if (reader->capacity && size <= reader->capacity / 2)
        return true;
    size_t capacity = reader->capacity ? 2 * reader->capacity : FIRST_CAPACITY;
    char *buffer = realloc(reader->buffer, capacity);
    if (!buffer)
        return false;
    reader->buffer = buffer;
    reader->capacity = capacity;
    return true;
}

/* One read. An empty reader waits with no buffer: a socket supplies one with the bytes, and for
 * anything else it is given back while waiting for readiness. */
static int64_t fill(struct co__op *op, co_reader *reader, int answer)
{
    const co_io *io = op->call->io;
    if (answer < 0 || op->asked >= CO__TRANSFER) {
        if (answer > 0 && !reader->buffer)
            *reader = (co_reader){reader->io, op->request.data, 0, 0, FIRST_CAPACITY};
        return co__read_step(op, answer, NULL, 0);
    }
    bool is_empty = !co_reader_buffered(reader);
    if (is_empty)
        co_reader_free(reader);
    if (is_empty && io->kind == &co__socket_kind && !io->leftovers)
        return co__read_step(op, answer, NULL, FIRST_CAPACITY);
    if (!make_room(reader))
        return -ENOMEM;
    int64_t count =
        co__read_step(op, answer, reader->buffer + reader->end, reader->capacity - reader->end);
    if (is_empty && (op->asked == CO__READINESS || op->asked == CO__INTAKE))
        co_reader_free(reader);
    return count;
}

static int64_t at_end(const struct co__io_call *call)
{
    size_t size = co_reader_buffered(call->other);
    return size && call->number == CO__READ_EXACTLY ? -ENODATA : (int64_t)size;
}

static int64_t step(struct co__op *op, int answer)
{
    co_reader *reader = op->call->other;
    ssize_t result = op->asked || answer < 0 ? -EAGAIN : co__reader_find(op->call, 0);
    for (; result == -EAGAIN; answer = 0) {
        size_t seen = co_reader_buffered(reader);
        int64_t count = fill(op, reader, answer);
        if (count <= 0)
            return count ? count : at_end(op->call);
        reader->end += (size_t)count;
        result = co__reader_find(op->call, seen);
    }
    return result;
}

#define READER_TYPE(call)                                                                          \
    {                                                                                              \
        .name = (call), .lane = CO__READING, .size = sizeof(struct co__op), .step = step           \
    }

const struct co__op_type co__read_some_type = READER_TYPE("co_read_some");
const struct co__op_type co__read_line_type = READER_TYPE("co_read_line");
const struct co__op_type co__read_exactly_type = READER_TYPE("co_read_exactly");
