/* cawait/serve.h: a server with a thread, and a loop, for each core. */
#ifndef CAWAIT_SERVE_H
#define CAWAIT_SERVE_H

#include "net.h"

CO_BEGIN_DECLS

typedef co_task(int) co_server(co_io *listener, void *argument);

/* Runs server(a listener of its own, argument) on each of `threads` new loops, and spreads the
 * connections of `listener` between them. 0 threads means one for each usable core. With 1, it is
 * just server(listener, argument), here. The listeners are only lent.
 *
 * When one server ends, the others are cancelled, and then the jobs that they leave.
 *
 * Returns: that server's result, once all of those have ended; or an error in starting, such as
 *          -EAGAIN or -EMFILE.
 * Cancel:  stops them all in the same way, still waits, and gives -ECANCELED. */
CO_API co_task(int) co_serve(co_io *listener, int threads, co_server *server, void *argument);

CO_END_DECLS

#endif
