/* http PORT [--threads N] [--idle-ms N]: answers every request with a greeting.
 *
 * SIGINT or SIGTERM stops it once the requests in flight are answered; a second stops it at once.
 */
#include "listen.h"
#include <http_parser.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define BODY "Hello, world!\n"
#define HEAD(connection)                                                                           \
    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 14\r\n"                        \
    "Connection: " connection "\r\n\r\n"
#define REFUSAL "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"

enum { BATCH = 64 }; /* pipelined replies that share a write */

static int idle_ms = 30000;

struct connection {
    http_parser parser; /* first, so that its callbacks can find the rest */
    struct iovec replies[BATCH];
    size_t count, size;
    bool is_mid_request, is_last;
};

static void reply(struct connection *c, const char *text, size_t size)
{
    c->replies[c->count++] = (struct iovec){(void *)text, size};
    c->size += size;
}

static int on_begin(http_parser *parser)
{
    ((struct connection *)parser)->is_mid_request = true;
    return 0;
}

static int on_request(http_parser *parser)
{
    struct connection *c = (struct connection *)parser;
    c->is_mid_request = false;
    c->is_last = !http_should_keep_alive(parser) || co_cancelled();
    const char *text = c->is_last ? HEAD("close") BODY : HEAD("keep-alive") BODY;
    reply(c, text, strlen(text) - (parser->method == HTTP_HEAD ? strlen(BODY) : 0));
    http_parser_pause(parser, c->is_last || c->count == BATCH);
    return 0;
}

/* Gives how much it took, which is less than all if there are replies to send first. */
static size_t parse(struct connection *c, const char *data, size_t size)
{
    static const http_parser_settings hooks = {.on_message_begin = on_begin,
                                               .on_message_complete = on_request};
    c->count = c->size = 0;
    http_parser_pause(&c->parser, false);
    size_t taken = http_parser_execute(&c->parser, &hooks, data, size);
    if (c->parser.http_errno != HPE_OK && c->parser.http_errno != HPE_PAUSED) {
        c->is_last = true;
        reply(c, REFUSAL, strlen(REFUSAL));
    }
    return taken;
}

/* Closing with input unread would reset the connection, and could destroy the last reply. */
static co_task(void) linger(co_io *client, char *buffer, size_t size)
{
    co_await co_shutdown(client);
    while (co_await co_read(client, buffer, size) > 0)
        continue;
}

static co_task(void) converse(co_io *client)
{
    co_defer co_close(client);
    struct connection c = {0};
    http_parser_init(&c.parser, HTTP_REQUEST);
    co_duration idle = co_ms(idle_ms);
    char buffer[4096];
    while (!c.is_last) {
        ssize_t size = co_await co_timeout(idle, co_read(client, buffer, sizeof buffer));
        if (size == -ECANCELED) /* stopping: finish what has begun, or has just arrived */
            size = co_await co_shield(co_timeout(c.is_mid_request ? idle : co_ms(50),
                                                 co_read(client, buffer, sizeof buffer)));
        if (size <= 0)
            co_return;
        for (ssize_t at = 0; at < size && !c.is_last;) {
            at += parse(&c, buffer + at, size - at);
            if (c.count && co_await co_shield(co_timeout(
                               idle, co_writev(client, c.replies, c.count))) != (ssize_t)c.size)
                co_return;
        }
    }
    co_await co_shield(co_timeout(co_seconds(1), linger(client, buffer, sizeof buffer)));
}

static co_task(int) serve(co_io *listener, void *unused)
{
    (void)unused;
    co_io *client;
    while (!co_cancelled())
        if (co_await co_accept(listener, &client) == 0)
            co_detach(co_spawn(converse(client)));
    /* Clients that are still queued may have sent their requests. Refuse only those after them. */
    for (int i = 0; i < SOMAXCONN; i++) {
        if (co_await co_shield(co_timeout(co_ms(0), co_accept(listener, &client))) != 0)
            break;
        co_detach(co_spawn(converse(client)));
    }
    shutdown(co_io_fd(listener), SHUT_RD);
    co_return 0;
}

static co_task(void) stop_on_signal(co_io *signals)
{
    co_defer co_close(signals);
    if (co_await co_signal_next(signals) > 0)
        co_executor_cancel(co_current_executor());
}

static co_task(int) app(co_io *signals, co_io *listener, int threads)
{
    co_defer co_close(listener);
    co_detach(co_spawn(stop_on_signal(signals)));
    co_return co_await co_serve(listener, threads, serve, NULL);
}

int main(int argc, char **argv)
{
    int threads = 1, at = 2;
    while (at < argc && (take_option(argv, &at, "--threads", &threads) ||
                         take_option(argv, &at, "--idle-ms", &idle_ms)))
        continue;
    if (at != argc)
        usage("http PORT [--threads N] [--idle-ms N]");
    co_io *signals;
    int error = co_signals_open(&signals, SIGINT, SIGTERM);
    if (!error)
        error = co_run(app(signals, listen_on(argv[1]), threads));
    if (error && error != -ECANCELED)
        fprintf(stderr, "http: %s\n", strerror(-error));
    return error && error != -ECANCELED;
}
