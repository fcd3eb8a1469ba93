/* cawait/foreign.h: working with code that knows nothing of cawait: its descriptors, and its
 * blocking functions. What cawait/io.h says of waits holds here. */
#ifndef CAWAIT_FOREIGN_H
#define CAWAIT_FOREIGN_H

#include "io.h"

CO_BEGIN_DECLS

struct pollfd;

CO_API extern const struct co__op_type co__ready_type, co__poll_type, co__blocking_type,
    co__blocking_or_discard_type;

/* Waits until a descriptor that you own is ready for any of `events`, such as POLLIN or POLLOUT.
 * It changes no flags and remembers nothing, so close the descriptor as you like afterwards.
 *
 * Returns: poll(2)'s revents, which is not 0; or -EBADF.
 * Cancel:  safe. */
CO__INLINE co_io_wait co_ready(int fd, int events)
{
    return co__io_wait(&co__ready_type, NULL, NULL, (size_t)events, NULL, fd);
}

/* poll(2) with no timeout: waits for any of several descriptors, and sets every `revents`.
 *
 * Returns: how many are ready.
 * Cancel:  safe. */
CO__INLINE co_io_wait co_poll(struct pollfd *fds, size_t count)
{
    return co__io_wait(&co__poll_type, NULL, fds, count, NULL, 0);
}

/* Runs function(argument) on a helper thread, with signals blocked. Threads start on demand
 * and end when idle; beyond 512 at once, calls queue.
 *
 * Returns: what the function does, or -EAGAIN if there is no thread and none can start.
 * Cancel:  -ECANCELED if the function had not begun. Otherwise the wait goes on to its end, and
 *          destroying the coroutine blocks until then, so `argument` may point to locals. */
CO__INLINE co_io_wait co_blocking(int (*function)(void *), void *argument)
{
    return co__io_wait(&co__blocking_type, NULL, argument, 0, NULL, (intptr_t)function);
}

/* co_blocking for a function that may be left to finish alone, with `argument` on the heap.
 *
 * Returns: 0 once the function has returned. On an error, or if the coroutine is destroyed here,
 *          `argument` is no longer yours: discard(argument) is called, on any thread, once the
 *          function is not running. It must not block or use a co_io.
 * Cancel:  prompt. */
CO__INLINE co_io_wait co_blocking_or_discard(void (*function)(void *), void *argument,
                                             void (*discard)(void *))
{
    return co__io_wait(&co__blocking_or_discard_type, NULL, argument, (uintptr_t)discard, NULL,
                       (intptr_t)function);
}

CO_END_DECLS

#endif
