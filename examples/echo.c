/* echo PORT [--threads N]: sends every client's bytes back to it. */
#include "listen.h"

static co_task(void) echo(co_io *client)
{
    co_defer co_close(client);
    char buffer[16384];
    ssize_t size;
    while ((size = co_await co_read(client, buffer, sizeof buffer)) > 0)
        if (co_await co_write(client, buffer, size) != size)
            break;
}

static co_task(int) serve(co_io *listener, void *unused)
{
    (void)unused;
    co_io *client;
    while (!co_cancelled())
        if (co_await co_accept(listener, &client) == 0)
            co_detach(co_spawn(echo(client)));
    co_return 0;
}

int main(int argc, char **argv)
{
    int threads = 1, at = 2;
    if (argc < 2 || (argc > 2 && !take_option(argv, &at, "--threads", &threads)) || at < argc)
        usage("echo PORT [--threads N]");
    int error = co_run(co_serve(listen_on(argv[1]), threads, serve, NULL));
    fprintf(stderr, "echo: %s\n", strerror(-error));
    return 1;
}
