/* server.h: the accept loop of the benchmarks that are servers. */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "bench.h"
#include <cawait.h>

typedef co_task(void) handler(co_io *client);

/* Gives each connection of `source`, a listener or a lobby, a job on `executor`. */
static inline co_task(void) hand_out(co_io *source, handler *handle, co_executor *executor)
{
    co_io *client;
    while (co_await co_accept(source, &client) == 0)
        co_detach(co_spawn_on(executor, handle(client)));
}

/* Returns only if accepting fails. */
static inline int serve(const char *port, handler *handle, co_executor *executor)
{
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%s", port);
    co_io *listener;
    CHECK(co_wait(co_listen(&listener, address)) == 0);
    report_port(co_io_port(listener));
    co_run(hand_out(listener, handle, executor));
    return 1;
}

#endif
