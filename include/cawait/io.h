/* cawait/io.h: co_io, which is any byte stream or listener: TCP, Unix socket, pipe, file or TLS.
 *
 * These hold for every I/O wait, here and in the headers beside this one.
 *
 * Errors:  a negative errno value; always possibly -ECANCELED, -ENOMEM, or -EBADF for a co_io that
 *          is null or closed during the wait. No call raises SIGPIPE, or leaks a descriptor across
 *          an exec.
 *
 * Memory:  a wait does nothing until it is awaited. What its arguments point to must stay valid
 *          until the await ends or its coroutine is destroyed; after that nothing touches it.
 *
 * Order:   any number of jobs may wait on one co_io. Reads are served in order, and so are writes,
 *          each whole before the next.
 *
 * Destroy: what a destroyed coroutine had received, but not yet seen, goes to the next reader.
 *          Destroy a coroutine that waits on a loop only on that loop's thread.
 *
 * Threads: any, also several at once. */
#ifndef CAWAIT_IO_H
#define CAWAIT_IO_H

#include "io_wait.h"

CO_BEGIN_DECLS

struct iovec;

/* Reads up to `size` bytes, suspending while there are none.
 *
 * Returns: the count, at least one; 0 at the end of the stream, or if `size` is 0.
 * Cancel:  safe. -ECANCELED means that nothing was taken. */
CO__INLINE co_io_transfer co_read(co_io *io, void *buffer, size_t size)
{
    return co__io_transfer(&co__read_type, io, buffer, size, NULL, 0);
}

/* Writes all of `data`.
 *
 * Returns: `size`; -EPIPE once the reader has gone. If it fails part-way, the count written, and
 *          the next write gives an error.
 * Cancel:  part-way, gives the count written. */
CO__INLINE co_io_transfer co_write(co_io *io, const void *data, size_t size)
{
    return co__io_transfer(&co__write_type, io, data, size, NULL, 0);
}

/* co_write for `count` pieces, of any number, with as few system calls as may be. */
CO__INLINE co_io_transfer co_writev(co_io *io, const struct iovec *pieces, size_t count)
{
    return co__io_transfer(&co__writev_type, io, pieces, count, NULL, 0);
}

/* Ends the writing half, after the writes before it: the peer reads 0, and you can still read.
 *
 * Returns: 0, or -ENOTSOCK for a pipe or a file, which you close instead.
 * Cancel:  safe to try again. */
CO__INLINE co_io_wait co_shutdown(co_io *io)
{
    return co__io_wait(&co__shutdown_type, io, NULL, 0, NULL, 0);
}

/* Closes and frees `io`. It is not a wait, so a defer can call it. Jobs still waiting on `io` get
 * -EBADF, whatever their wait had done by then, and must not use `io` again. A wait that was
 * cancelled first keeps its result. Null does nothing.
 *
 * The descriptor is closed on return, or, if another thread is waiting on it, just after. */
CO_API void co_close(co_io *io);

/* Makes a co_io of a descriptor, and takes it over if that succeeds. Its flags stay as they are,
 * blocking or not, since other processes may share them; only a listener is made non-blocking.
 *
 * Returns: 0, -EBADF or -ENOMEM. */
CO_API int co_io_from_fd(co_io **io, int fd);

/* The same for a duplicate of `fd`, such as 0, 1 or 2 for standard input, output and error. Closing
 * the co_io leaves `fd` open. */
CO_API int co_io_dup(co_io **io, int fd);

/* The descriptor, which `io` still owns. */
CO_API int co_io_fd(const co_io *io);

/* Each makes two connected streams, and returns 0 or an error. */
CO_API int co_pipe(co_io **reader, co_io **writer);
CO_API int co_socket_pair(co_io **first, co_io **second);

/* "uring" or "epoll": what the running job's I/O goes through. Null if neither could start. */
CO_API const char *co_io_backend(void);

CO_END_DECLS

#endif
