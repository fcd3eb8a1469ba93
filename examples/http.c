/* http PORT [--threads N] [--idle-ms N]: answers every request with a greeting.
 *
 * SIGINT or SIGTERM stops it once the requests in flight are answered; a second stops it at once.
 */
#include "listen.h"
#include <ctype.h>
#include <http_parser.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>

#define BODY "Hello, world!\n"
#define HEAD(connection)                                                                           \
    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 14\r\n"                        \
    "Connection: " connection "\r\n\r\n"
#define REFUSAL "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
#define GO_ON "HTTP/1.1 100 Continue\r\n\r\n"
#define EXPECTATION "expect:100-continue"

enum { BATCH = 64 }; /* pipelined replies that share a write */

static int idle_ms = 30000;

struct connection {
    http_parser parser; /* first, so that its callbacks can find the rest */
    struct iovec replies[BATCH];
    size_t count, size;
    char header[sizeof EXPECTATION]; /* the start of the current one, in EXPECTATION's form */
    size_t header_size;
    bool is_in_value, expects, is_mid_request, is_last;
};

static void reply(struct connection *c, const char *text, size_t size)
{
    c->replies[c->count++] = (struct iovec){(void *)text, size};
    c->size += size;
}

static int on_begin(http_parser *parser)
{
    struct connection *c = (struct connection *)parser;
    c->is_mid_request = true;
    c->is_in_value = c->expects = false;
    c->header_size = 0;
    return 0;
}

/* Names and values arrive in pieces. */
static void add_to_header(struct connection *c, const char *text, size_t size)
{
    for (size_t i = 0; i < size && c->header_size < sizeof c->header; i++)
        if (!isblank((unsigned char)text[i]))
            c->header[c->header_size++] = (char)tolower((unsigned char)text[i]);
}

static void end_header(struct connection *c)
{
    c->expects |= c->header_size == strlen(EXPECTATION) &&
                  memcmp(c->header, EXPECTATION, c->header_size) == 0;
    c->header_size = 0;
    c->is_in_value = false;
}

static int on_name(http_parser *parser, const char *text, size_t size)
{
    struct connection *c = (struct connection *)parser;
    if (c->is_in_value)
        end_header(c);
    add_to_header(c, text, size);
    return 0;
}

static int on_value(http_parser *parser, const char *text, size_t size)
{
    struct connection *c = (struct connection *)parser;
    if (!c->is_in_value)
        add_to_header(c, ":", 1);
    c->is_in_value = true;
    add_to_header(c, text, size);
    return 0;
}

/* A client that expects to be told to go on holds its body back. HTTP/1.0 has no such reply. */
static int on_headers(http_parser *parser)
{
    struct connection *c = (struct connection *)parser;
    end_header(c);
    if (c->expects && parser->http_major == 1 && parser->http_minor >= 1)
        reply(c, GO_ON, strlen(GO_ON));
    return 0;
}

static int on_request(http_parser *parser)
{
    struct connection *c = (struct connection *)parser;
    c->is_mid_request = false;
    c->is_last = !http_should_keep_alive(parser) || co_cancelled();
    const char *text = c->is_last ? HEAD("close") BODY : HEAD("keep-alive") BODY;
    reply(c, text, strlen(text) - (parser->method == HTTP_HEAD ? strlen(BODY) : 0));
    http_parser_pause(parser, c->is_last || c->count + 2 > BATCH); /* a request adds two */
    return 0;
}

/* Gives how much it took, which is less than all if there are replies to send first. */
static size_t parse(struct connection *c, const char *data, size_t size)
{
    static const http_parser_settings hooks = {.on_message_begin = on_begin,
                                               .on_header_field = on_name,
                                               .on_header_value = on_value,
                                               .on_headers_complete = on_headers,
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
