/* https PORT CHAIN KEY FILE: answers each connection's one request with FILE, for peers.py. */
#include "../../examples/listen.h"
#include <cawait/tls.h>
#include <fcntl.h>

static co_task(void) answer(co_io *client, co_tls *tls, co_io *file)
{
    co_defer co_close(client);
    co_reader reader = {.io = client};
    co_defer co_reader_free(&reader);
    if (co_await co_tls_accept(client, tls) != 0)
        co_return;
    const char *line;
    while (co_await co_read_line(&reader, &line, 1000) > 2)
        continue;
    static const char head[] = "HTTP/1.0 200 OK\r\n\r\n";
    co_await co_write(client, head, strlen(head));
    co_await co_send_file(client, file, 0, SIZE_MAX);
    co_await co_shutdown(client);
}

int main(int argc, char **argv)
{
    co_tls *tls;
    co_io *file, *client;
    if (argc != 5 || co_tls_new_server(&tls, argv[2], argv[3]) != 0 ||
        co_wait(co_open(&file, argv[4], O_RDONLY, 0)) != 0)
        usage("https PORT CHAIN KEY FILE");
    co_io *listener = listen_on(argv[1]);
    while (co_wait(co_accept(listener, &client)) == 0)
        co_detach(co_spawn(answer(client, tls, file)));
    return 1;
}
