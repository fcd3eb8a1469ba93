/* echo.c: the echo server, beside those in peers/.
 *
 *   echo PORT        a buffer in each connection's frame
 *   echo_lean PORT   a co_reader, which holds none while it waits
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

int main(int argc, char **argv)
{
    bool is_lean = wants(argc, argv, "echo_lean"), is_pooled = wants(argc, argv, "echo_pool");
    if (argc != 3 || !(is_lean || is_pooled || wants(argc, argv, "echo")))
        return usage("'echo PORT' 'echo_lean PORT' 'echo_pool PORT'");
    return serve(argv[2], is_lean ? echo_lean : echo,
                 is_pooled ? co_executor_of(co_pool_new(0)) : co_current_executor());
}
