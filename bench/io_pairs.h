/* io_pairs.h: what the benchmarks of plain and TLS streams share. */
#ifndef BENCH_IO_PAIRS_H
#define BENCH_IO_PAIRS_H

#include "bench.h"
#include <cawait.h>

enum { TRIPS = 50000, MESSAGE = 64, CHUNK = 65536 };

static inline const char *address_of(co_io *io)
{
    static char text[CO_ADDRESS_TEXT];
    co_address address;
    CHECK(co_io_local_address(io, &address) == 0);
    return co_address_text(&address, text);
}

static inline co_task(void) tcp_pair(co_io **near, co_io **far)
{
    co_io *listener;
    CHECK(co_await co_listen(&listener, "127.0.0.1:0") == 0);
    CHECK(co_await co_connect(near, address_of(listener)) == 0);
    CHECK(co_await co_accept(listener, far) == 0);
    co_close(listener);
}

static inline co_task(long) drain(co_io *io)
{
    static char data[CHUNK];
    long total = 0;
    for (ssize_t size; (size = co_await co_read(io, data, sizeof data)) > 0;)
        total += size;
    co_return total;
}

static inline co_task(void) pong(co_io *in, co_io *out)
{
    char data[ECHO_BUFFER];
    while (co_await co_read(in, data, sizeof data) == MESSAGE)
        CHECK(co_await co_write(out, data, MESSAGE) == MESSAGE);
}

static inline co_task(long) ping(co_io *in, co_io *out)
{
    char data[ECHO_BUFFER] = {0};
    for (int i = 0; i < TRIPS; i++) {
        CHECK(co_await co_write(out, data, MESSAGE) == MESSAGE);
        CHECK(co_await co_read(in, data, sizeof data) == MESSAGE);
    }
    co_return TRIPS;
}

static inline co_task(long) ping_pong(co_io *near_in, co_io *near_out, co_io *far_in,
                                      co_io *far_out)
{
    co_detach(co_spawn(pong(far_in, far_out)));
    co_return co_await ping(near_in, near_out);
}

struct workload {
    const char *name;
    co_task(long) (*run)(void); /* gives how many operations it did */
};

static inline int run_workload(const struct workload *workloads, int argc, char **argv)
{
    for (const struct workload *workload = workloads; workload->name; workload++) {
        if (wants(argc, argv, workload->name)) {
            long start = now_ns();
            report_ns(workload->name, start, co_run(workload->run()));
            return 0;
        }
    }
    fputs("workloads:", stderr);
    for (; workloads->name; workloads++)
        fprintf(stderr, " %s", workloads->name);
    fputs("\n", stderr);
    return 2;
}

#endif
