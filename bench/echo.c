/* echo.c: the echo server, beside those in peers/.
 *
 *   echo PORT        a buffer in each connection's frame
 *   echo_lean PORT   a co_reader, which holds none while it waits */
#include "bench.h"
#include <cawait.h>

static co_task(void) echo(co_io *client)
{
    co_defer co_close(client);
    char buffer[ECHO_BUFFER];
    ssize_t size;
    while ((size = co_await co_read(client, buffer, sizeof buffer)) > 0)
        if (co_await co_write(client, buffer, size) != size)
            break;
}

static co_task(void) echo_lean(co_io *client)
{
    co_defer co_close(client);
    co_reader reader = {.io = client};
    co_defer co_reader_free(&reader);
    const char *data;
    ssize_t size;
    while ((size = co_await co_read_some(&reader, &data)) > 0)
        if (co_await co_write(client, data, size) != size)
            break;
}

static co_task(void) serve(const char *port, bool is_lean)
{
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%s", port);
    co_io *listener, *client;
    CHECK(co_await co_listen(&listener, address) == 0);
    report_port(co_io_port(listener));
    while (co_await co_accept(listener, &client) == 0)
        co_detach(co_spawn(is_lean ? echo_lean(client) : echo(client)));
}

int main(int argc, char **argv)
{
    if (argc != 3 || !(wants(argc, argv, "echo") || wants(argc, argv, "echo_lean")))
        return usage("'echo PORT' 'echo_lean PORT'");
    co_run(serve(argv[2], wants(argc, argv, "echo_lean")));
    return 1;
}
