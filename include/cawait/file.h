/* cawait/file.h: files. What cawait/io.h says of waits holds here.
 *
 * Whatever may wait for a disk runs on a helper thread, unless the loop has no other job, timer or
 * I/O for it to hold up. Such a call cannot be interrupted, so a cancelled wait gives -ECANCELED if
 * its call had not begun, and otherwise the call's result. Destroying the coroutine blocks until
 * the call returns.
 *
 * A write past RLIMIT_FSIZE gives -EFBIG, and no signal. */
#ifndef CAWAIT_FILE_H
#define CAWAIT_FILE_H

#include "io.h"

CO_BEGIN_DECLS

struct stat;

CO_API extern const struct co__op_type co__open_type, co__read_at_type, co__write_at_type,
    co__file_sync_type, co__file_stat_type, co__stat_type, co__send_file_type;

/* open(2), with O_CLOEXEC. It does not wait for the other end of a FIFO: a reader waits in co_read,
 * and a writer with no reader gets -ENXIO.
 *
 * Returns: 0, and sets `*file`. */
CO__INLINE co_io_wait co_open(co_io **file, const char *path, int flags, unsigned mode)
{
    return co__io_wait(&co__open_type, NULL, path, mode, co__cleared(file), flags);
}

/* Reads at `offset`, without moving the file's position. Any number may run at once.
 *
 * Returns: the count, less than `size` only at the end of the file, or if it fails or is cancelled
 *          part-way; -ESPIPE for what is not a file. */
CO__INLINE co_io_transfer co_read_at(co_io *file, void *buffer, size_t size, int64_t offset)
{
    return co__io_transfer(&co__read_at_type, file, buffer, size, NULL, offset);
}

/* co_write at `offset`, without moving the file's position. Any number may run at once. */
CO__INLINE co_io_transfer co_write_at(co_io *file, const void *data, size_t size, int64_t offset)
{
    return co__io_transfer(&co__write_at_type, file, data, size, NULL, offset);
}

/* fsync(2), after the co_write calls before it. Gives 0 once the data is on the disk. */
CO__INLINE co_io_wait co_file_sync(co_io *file)
{
    return co__io_wait(&co__file_sync_type, file, NULL, 0, NULL, 0);
}

/* fstat(2) and stat(2). Each gives 0. */
CO__INLINE co_io_wait co_file_stat(co_io *file, struct stat *status)
{
    return co__io_wait(&co__file_stat_type, file, NULL, 0, status, 0);
}

CO__INLINE co_io_wait co_stat(const char *path, struct stat *status)
{
    return co__io_wait(&co__stat_type, NULL, path, 0, status, 0);
}

/* Writes `size` bytes of `file`, from `offset`, to any stream. Where it can it uses sendfile(2), so
 * the bytes stay in the kernel. The file's position does not move, and the wait goes on if `file`
 * is closed.
 *
 * Returns: as co_write, but also stops at the end of the file; -ESPIPE if `file` is not one.
 * Cancel:  part-way, gives the count written. */
CO__INLINE co_io_transfer co_send_file(co_io *io, co_io *file, int64_t offset, size_t size)
{
    return co__io_transfer(&co__send_file_type, io, NULL, size, file, offset);
}

CO_END_DECLS

#endif
