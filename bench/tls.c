/* tls.c: TLS 1.3 with X25519, AES-128-GCM and a P-256 certificate, both ends in one process, over
 * TCP. peers/go_io and peers/asio_io repeat the workloads. */
#include "certificate.h"
#include "io_pairs.h"
#include <cawait/tls.h>

enum { HANDSHAKES = 300, CHUNKS = 4000 };

static co_tls *client, *server;

static co_task(void) tls_pair(co_io **near, co_io **far)
{
    co_await tcp_pair(near, far);
    co_job(int) accepting = co_spawn(co_tls_accept(*far, server));
    CHECK(co_await co_tls_connect(*near, client, "localhost") == 0);
    CHECK(co_await accepting == 0);
}

static co_task(long) round_trips(void)
{
    co_io *near, *far;
    co_await tls_pair(&near, &far);
    co_return co_await ping_pong(near, near, far, far);
}

static co_task(long) bulk(void)
{
    static char data[CHUNK];
    co_io *near, *far;
    co_await tls_pair(&near, &far);
    co_job(long) reader = co_spawn(drain(far));
    for (int i = 0; i < CHUNKS; i++)
        CHECK(co_await co_write(near, data, CHUNK) == CHUNK);
    co_close(near);
    CHECK(co_await reader == (long)CHUNKS * CHUNK);
    co_return CHUNKS;
}

static co_task(long) handshakes(void)
{
    for (int i = 0; i < HANDSHAKES; i++) {
        co_io *near, *far;
        co_await tls_pair(&near, &far);
        co_close(near);
        co_close(far);
    }
    co_return HANDSHAKES;
}

int main(int argc, char **argv)
{
    static const struct workload workloads[] = {
        {"tls", round_trips}, {"tls_bulk", bulk}, {"tls_handshake", handshakes}, {NULL, NULL}};
    identity own = new_identity("DNS:localhost", 1);
    CHECK(co_tls_new_client(&client, own.path) == 0);
    CHECK(co_tls_new_server(&server, own.path, own.path) == 0);
    use_benchmark_algorithms(co_tls_context(client));
    return run_workload(workloads, argc, argv);
}
