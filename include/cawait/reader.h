/* cawait/reader.h: buffered reading from a co_io. What cawait/io.h says of waits holds here.
 *
 * A reader takes a buffer when bytes arrive and gives it back when it has to wait with none left,
 * so an idle connection holds no buffer. One job at a time may use a reader.
 *
 * Cancel: every wait here is safe. Unless it succeeds it takes nothing, and what has arrived stays
 *         in the reader for the next. */
#ifndef CAWAIT_READER_H
#define CAWAIT_READER_H

#include "io.h"

CO_BEGIN_DECLS

/* Start one as `co_reader reader = {.io = io};`. The other members are private. */
typedef struct co_reader {
    co_io *io;
    char *buffer;
    size_t start, end, capacity;
} co_reader;

/* Frees the buffer and any bytes in it. The co_io stays open. */
CO_API void co_reader_free(co_reader *reader);

/* How many bytes can be had without waiting. */
CO__INLINE size_t co_reader_buffered(const co_reader *reader)
{
    return reader->end - reader->start;
}

enum co__reader_goal { CO__READ_SOME, CO__READ_LINE, CO__READ_EXACTLY };

typedef struct co_reader_wait {
    co_task(ssize_t) (*as_task)(const void *wait);
    struct co__io_call call; /* `other` is the reader, `number` the goal, `data` where to put it */
} co_reader_wait;

CO_API extern const struct co__op_type co__read_some_type, co__read_line_type,
    co__read_exactly_type;
CO_API co_task(ssize_t) co__reader_as_task(const void *wait);

CO__INLINE co_reader_wait co__reader_wait(const struct co__op_type *type, co_reader *reader,
                                          enum co__reader_goal goal, void *out, size_t size)
{
    co_reader_wait self = {co__reader_as_task,
                           {type, reader->io, out, size, reader, goal, 0, NULL}};
    return self;
}

/* Takes whatever has arrived, and points `*data` at it until the reader's next wait.
 *
 * Returns: the count, at least one, or 0 at the end of the stream. */
CO__INLINE co_reader_wait co_read_some(co_reader *reader, const char **data)
{
    return co__reader_wait(&co__read_some_type, reader, CO__READ_SOME, (void *)data, 0);
}

/* Takes the next line, and points `*line` at it until the reader's next wait. The line includes
 * its '\n', which only the stream's last can lack, and has no '\0' after it.
 *
 * Returns: its length, 0 at the end of the stream, or -EMSGSIZE if it is longer than `limit`. */
CO__INLINE co_reader_wait co_read_line(co_reader *reader, const char **line, size_t limit)
{
    return co__reader_wait(&co__read_line_type, reader, CO__READ_LINE, (void *)line, limit);
}

/* Fills `buffer`. The reader's own memory grows with the bytes that arrive, not with `size`.
 *
 * Returns: `size`, 0 at the end of the stream, or -ENODATA if it ends part-way. */
CO__INLINE co_reader_wait co_read_exactly(co_reader *reader, void *buffer, size_t size)
{
    return co__reader_wait(&co__read_exactly_type, reader, CO__READ_EXACTLY, buffer, size);
}

/* The rest is not for users. */

/* The call's result if the buffer settles it, or else -EAGAIN. A line's first `seen` bytes are
 * known to hold no '\n'. */
CO__INLINE ssize_t co__reader_find(const struct co__io_call *call, size_t seen)
{
    const co_reader *reader = (const co_reader *)call->other;
    size_t size = co_reader_buffered(reader);
    if (call->number == CO__READ_EXACTLY)
        return size >= call->size ? (ssize_t)call->size : -EAGAIN;
    if (!size)
        return -EAGAIN;
    if (call->number == CO__READ_SOME)
        return (ssize_t)size;
    const char *line = reader->buffer + reader->start;
    size_t span = size < call->size ? size : call->size;
    const char *last = (const char *)__builtin_memchr(line + seen, '\n', span - seen);
    if (last)
        return last - line + 1;
    return size > call->size ? -EMSGSIZE : -EAGAIN;
}

CO__INLINE bool co_reader_wait_await_ready(co_reader_wait *self)
{
    if (co_cancelled())
        return false;
    self->call.result = co__reader_find(&self->call, 0);
    return self->call.result != -EAGAIN && !co__must_yield(CO__COST_MEMORY);
}

CO__INLINE bool co_reader_wait_await_suspend(co_reader_wait *self, co_handle waiter)
{
    return co__io_suspend(&self->call, waiter);
}

CO__INLINE void co_reader_wait_await_cancel(co_reader_wait *self) { co__io_cancel(&self->call); }
CO__INLINE void co_reader_wait_await_abandon(co_reader_wait *self) { co__io_abandon(&self->call); }

/* Only here are the bytes taken, so a coroutine that never gets this far loses none. */
CO__INLINE ssize_t co_reader_wait_await_resume(co_reader_wait *self)
{
    co_reader *reader = (co_reader *)self->call.other;
    ssize_t count = co__io_resume(&self->call);
    if (count <= 0)
        return count;
    if (self->call.number == CO__READ_EXACTLY)
        __builtin_memcpy(self->call.data, reader->buffer + reader->start, (size_t)count);
    else
        *(const char **)self->call.data = reader->buffer + reader->start;
    reader->start += (size_t)count;
    return count;
}

CO_END_DECLS

#endif
