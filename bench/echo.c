/* echo.c: the echo server, beside those in peers/.
 *
 *   echo PORT        a buffer in each connection's frame
 *   echo_lean PORT   a co_reader, which holds none while it waits
 *   echo_lobby PORT  a co_lobby, so not even a job while it waits
 *   echo_pool PORT   as echo, with the connections on a pool */
#include "server.h"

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

static co_io *lobby;

static co_task(void) echo_once(co_io *client)
{
    char buffer[ECHO_BUFFER];
    ssize_t size = co_await co_read(client, buffer, sizeof buffer);
    if (size <= 0 || co_await co_write(client, buffer, size) != size ||
        co_lobby_put(lobby, client) != 0)
        co_close(client);
}

int main(int argc, char **argv)
{
    co_executor *here = co_current_executor();
    if (argc == 3 && wants(argc, argv, "echo"))
        return serve(argv[2], echo, here);
    if (argc == 3 && wants(argc, argv, "echo_lean"))
        return serve(argv[2], echo_lean, here);
    if (argc == 3 && wants(argc, argv, "echo_pool"))
        return serve(argv[2], echo, co_executor_of(co_pool_new(0)));
    if (argc != 3 || !wants(argc, argv, "echo_lobby"))
        return usage("'echo PORT' 'echo_lean PORT' 'echo_lobby PORT' 'echo_pool PORT'");
    CHECK(co_lobby_open(&lobby) == 0);
    co_detach(co_spawn(hand_out(lobby, echo_once, here)));
    return serve(argv[2], echo_once, here);
}
