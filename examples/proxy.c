/* proxy PORT HOST:PORT: joins each client to a connection of its own to the server.
 *
 * Each direction reads only when its last write is done, so a slow side slows the fast one down. */
#include "listen.h"

/* The end of one direction is passed on, and the other goes on. An error throws, and stops both. */
static co_task(void) relay(co_io *from, co_io *to)
{
    co_reader reader = {.io = from};
    co_defer co_reader_free(&reader);
    const char *data;
    ssize_t size;
    while ((size = co_await co_read_some(&reader, &data)) > 0)
        if (co_await co_write(to, data, size) != size)
            co_throw - EPIPE;
    if (size < 0)
        co_throw(int) size;
    co_await co_shutdown(to);
}

static co_task(void) join(co_io *client, const char *address)
{
    co_defer co_close(client);
    co_io *server = NULL;
    co_defer co_close(server);
    int error = co_await co_timeout(co_seconds(10), co_connect(&server, address));
    if (error) {
        fprintf(stderr, "proxy: %s: %s\n", address, strerror(-error));
        co_return;
    }
    co_try {
        co_scope (both) {
            co_spawn_in(both, relay(client, server));
            co_spawn_in(both, relay(server, client));
        }
    }
    co_catch (int code) {
        (void)code; /* one side has gone, and closing tells the other */
    }
}

static co_task(void) serve(co_io *listener, const char *address)
{
    co_io *client;
    while (!co_cancelled())
        if (co_await co_accept(listener, &client) == 0)
            co_detach(co_spawn(join(client, address)));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        usage("proxy PORT HOST:PORT");
    co_run(serve(listen_on(argv[1]), argv[2]));
}
