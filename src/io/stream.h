/* stream.h: the inside of a co_io, and the steps that read and write any kind of one. */
#ifndef CO_IO_STREAM_H
#define CO_IO_STREAM_H

#include "io/op.h"
#include <cawait/net.h>
#include <poll.h>
#include <sys/uio.h>

/* What differs between sockets, pipes, files and TLS. Each function that takes an op is part of its
 * step: it gives a count or an error, or it asks. After readiness it is called again; the answer to
 * a transfer or a helper is its result. */
struct co__kind {
    int64_t (*read)(struct co__op *op, void *buffer, size_t size);
    int64_t (*write)(struct co__op *op, const void *data, size_t size); /* perhaps only a part */
    /* The rest are optional. */
    int64_t (*writev)(struct co__op *op, const struct iovec *pieces, size_t count);
    int64_t (*flush)(struct co__op *op); /* sends what `write` has counted but still holds */
    /* Is given the result of an intake, and with it `block`, from malloc, if count > 0. */
    void (*take_in)(co_io *io, char *block, int count);
    int64_t (*shutdown)(struct co__op *op);
    int (*accept)(co_io *listener, co_io **io); /* 0, or an error such as -EAGAIN */
    bool (*holds_bytes)(const co_io *io);       /* in either direction, unknown to the kernel */
    void (*close)(co_io *io);                   /* just before the descriptor is closed */
    bool takes_sendfile, has_messages;
};

CO_API extern const struct co__kind co__socket_kind;
extern const struct co__kind co__datagram_kind, co__pipe_kind, co__blocking_kind, co__file_kind;

/* What a destroyed coroutine had received. */
struct co__leftover {
    struct co__leftover *next;
    co_io *connection;
    co_address sender;
    size_t start, end;
    char bytes[];
};

/* Everything that can change is under `guard`. */
struct co_io {
    co_guard guard; /* first, for co__io_ready */
    const struct co__kind *kind;
    union {
        struct co__links *lanes[CO__LANES]; /* an op stays until its waiter has seen the result */
        struct {
            struct co__links links;
            int64_t since;
        } stay; /* in a lobby, and under its guard */
    };
    struct co__leftover *leftovers;
    void *state; /* the kind's */
    uint64_t serial;
    int fd;
    unsigned holds; /* keep the descriptor open after co_close */
    uint8_t family;
    bool is_closed;
    bool is_blocking; /* the descriptor came from elsewhere, and may lack O_NONBLOCK */
    bool is_listener;
    bool was_stopped : 1;    /* a wait has been withdrawn, perhaps before the kernel saw it */
    bool raises_sigpipe : 1; /* the kernel has refused to write without */
    bool has_lost_bytes : 1; /* there was no memory for a leftover, so reading must not go on */
    bool is_exhausted : 1;   /* the last accept ran out of descriptors or memory */
};

/* With no descriptor yet, so that running out of memory cannot lose one. Null without memory. */
co_io *co__io_new(const struct co__kind *kind);

/* Wraps `fd`, which may be a call's -1 with errno set. On an error it is closed. */
int co__io_wrap(co_io **io, int fd, const struct co__kind *kind);

static inline bool co__io_has_ops(const co_io *io)
{
    return io->lanes[CO__READING] || io->lanes[CO__WRITING] || io->lanes[CO__UNORDERED];
}

/* Outside any guard. */
void co__io_hold(co_io *io);
void co__io_let_go(co_io *io);

/* Leaves the guard. If `io` is closed, first lets go of whatever no op needs any longer. */
void co__io_leave_closed(co_io *io, co_guard_pass pass);

static inline void co__io_leave(co_io *io, co_guard_pass pass)
{
    if (co__unlikely(io->is_closed))
        co__io_leave_closed(io, pass);
    else
        co_guard_leave(&io->guard, pass);
}

/* Puts bytes back before all others. Null if there was no memory. */
struct co__leftover *co__io_unread(co_io *io, const void *bytes, size_t size);
int64_t co__io_take_leftover(co_io *io, void *buffer, size_t size);

/* Asks for readiness of the op's co_io, just after EAGAIN. */
static inline int64_t co__ask_ready(struct co__op *op, int events)
{
    return co__ask_poll(op, op->call->io->fd, op->call->io->serial, events);
}

static inline int64_t co__ask_transfer(struct co__op *op, enum co__verb verb, const void *data,
                                       size_t size)
{
    const co_io *io = op->call->io;
    op->asked = CO__TRANSFER;
    op->request.verb = (uint8_t)verb;
    op->request.fd = io->fd;
    op->request.serial = io->serial;
    op->request.family = io->family;
    op->request.data = (void *)data;
    op->request.size = (unsigned)size;
    return CO__ASKED;
}

static inline int64_t co__read_socket(struct co__op *op, void *buffer, size_t size)
{
    return co__unlikely(op->call->io->is_listener) ? -ENOTCONN
                                                   : co__ask_transfer(op, CO__RECV, buffer, size);
}

static inline int64_t co__ask_intake(struct co__op *op, size_t size)
{
    co__ask_transfer(op, CO__RECV, NULL, size);
    op->asked = CO__INTAKE;
    return CO__ASKED;
}

static inline bool co__is_ready(int fd, int events)
{
    return poll(&(struct pollfd){.fd = fd, .events = (short)events}, 1, 0) > 0;
}

/* Turns what a system call returned into an answer. */
static inline int co__answer(ssize_t count) { return count < 0 ? -errno : (int)count; }

/* The `undo` of a wait that leaves a new co_io in `*call->other`. */
void co__undo_open(struct co__op *op);

/* Turns what a non-blocking call returned into what a step does. */
static inline int64_t co__count_or_ask(struct co__op *op, ssize_t count, int events)
{
    if (count >= 0)
        return count;
    return errno == EAGAIN ? co__ask_ready(op, events) : -errno;
}

/* Is `answer` the result of the read or write under way? It is only given once. */
static inline bool co__is_result(struct co__op *op, int answer)
{
    bool is_result = answer < 0 || op->asked >= CO__TRANSFER;
    op->asked = CO__NOTHING;
    return is_result;
}

/* Whether a write to a peer that has gone gives EPIPE or ECONNRESET is a matter of timing. And a
 * write that takes nothing would be repeated for ever. */
static inline int64_t co__written(int64_t count, size_t size)
{
    if (co__likely(count > 0))
        return count;
    if (count == -ECONNRESET)
        return -EPIPE;
    return count || !size ? count : -EIO;
}

/* One read, or one write of at least a part, as a piece of a step. Given a null buffer, a socket
 * reads into a block from malloc, and leaves that in op->request.data. */
static inline int64_t co__read_step(struct co__op *op, int answer, void *buffer, size_t size)
{
    co_io *io = op->call->io;
    if (co__is_result(op, answer))
        return answer;
    if (co__unlikely(io->leftovers || io->has_lost_bytes))
        return co__io_take_leftover(io, buffer, size);
    size = co__at_most(size, CO__MOST_BYTES);
    if (co__likely(io->kind == &co__socket_kind))
        return co__read_socket(op, buffer, size);
    return io->kind->read(op, buffer, size);
}

static inline int64_t co__write_step(struct co__op *op, int answer, const void *data, size_t size)
{
    const struct co__kind *kind = op->call->io->kind;
    if (co__is_result(op, answer))
        return co__written(answer, size);
    return co__written(kind->write(op, data, co__at_most(size, CO__MOST_BYTES)), size);
}

/* The end of a write: gives op->progress once nothing is held back. */
static inline int64_t co__flush_step(struct co__op *op, int answer)
{
    const struct co__kind *kind = op->call->io->kind;
    if (co__unlikely(kind->flush) && answer >= 0 && kind->flush(op) == CO__ASKED)
        return CO__ASKED;
    return (int64_t)op->progress;
}

/* Copies the pieces' first bytes to `buffer`, until it is full, and gives the count. */
CO_API size_t co__join_pieces(char *buffer, size_t capacity, const struct iovec *pieces,
                              size_t count);

/* write(2), writev(2) and sendfile(2) have no MSG_NOSIGNAL. Between these two calls, SIGPIPE or
 * SIGXFSZ is kept from this thread; the second passes `count` and errno on. */
struct co__muffled {
    int number;
    bool was_blocked, was_pending;
};
struct co__muffled co__muffle(int number);
ssize_t co__unmuffle(struct co__muffled before, ssize_t count, size_t wanted);

/* Is the handler of this signal that of co_signals_open? Safe in a handler. */
CO_API bool co__signal_is_streamed(int number);

/* A read that succeeds only if it need not wait for a disk; else -EAGAIN. Offset -1 is the file's
 * position. */
int co__read_cached(int fd, void *buffer, size_t size, int64_t offset);

#endif
