/* cawait/lobby.h: somewhere for idle connections to wait with no job, frame or buffer.
 *
 * A lobby is a co_io that acts as a listener: co_accept takes out a connection that has something
 * to read, or has ended, and suspends while there is none. co_close closes those still inside. In
 * the child of a fork, an inherited lobby can only be closed.
 *
 * Threads: any. */
#ifndef CAWAIT_LOBBY_H
#define CAWAIT_LOBBY_H

#include "duration.h"
#include "net.h"

CO_BEGIN_DECLS

/* Returns: 0, and sets `*lobby`; or an error such as -EMFILE. */
CO_API int co_lobby_open(co_io **lobby);

/* Hands `io` to the lobby, which owns it until co_accept gives it back. Empty your own co_reader
 * first: the lobby cannot see what is in it.
 *
 * Returns: 0. Otherwise `io` is still yours: -EBUSY if a job is waiting on it, or if it holds bytes
 *          of its own, as TLS may, so read on; -EPERM for a file; -ENOMEM and the like. */
CO_API int co_lobby_put(co_io *lobby, co_io *io);

/* Closes the connections that were put in at least `age` ago and still have nothing to read.
 *
 * Returns: how many. */
CO_API int co_lobby_expire(co_io *lobby, co_duration age);

CO_END_DECLS

#endif
