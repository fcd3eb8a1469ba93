/* fetch [--jobs N] [--timeout-ms N] URL...: gets http and https URLs, a few at a time, and prints
 * the status and size of each. SSL_CERT_FILE names other certificates to trust. */
#include "listen.h"
#include <cawait/tls.h>
#include <http_parser.h>

static co_tls *tls;
static char **urls;
static int timeout_ms = 10000, failures;

struct page {
    http_parser parser; /* first, so that its callbacks can find the rest */
    size_t size;
    bool is_whole, is_secure;
    const char *complaint;
    char host[256], address[272], request[2400];
};

static int on_body(http_parser *parser, const char *data, size_t size)
{
    (void)data;
    ((struct page *)parser)->size += size;
    return 0;
}

static int on_end(http_parser *parser)
{
    ((struct page *)parser)->is_whole = parser->status_code >= 200;
    http_parser_pause(parser, parser->status_code >= 200);
    return 0;
}

/* The parser refuses spaces and line ends, so a URL cannot add to the request. */
static bool plan(struct page *page, const char *url)
{
    struct http_parser_url u = {0};
    page->is_secure = strncmp(url, "https://", 8) == 0;
    if ((!page->is_secure && strncmp(url, "http://", 7) != 0) || strlen(url) > 2000 ||
        strpbrk(url, "\t\f") || http_parser_parse_url(url, strlen(url), 0, &u) != 0 ||
        u.field_data[UF_HOST].len >= sizeof page->host)
        return false;
    const char *host = url + u.field_data[UF_HOST].off, *path = host + strcspn(host, "/?#");
    memcpy(page->host, host, u.field_data[UF_HOST].len);
    int port = u.port ? u.port : page->is_secure ? 443 : 80;
    snprintf(page->address, sizeof page->address, host[-1] == '[' ? "[%s]:%d" : "%s:%d", page->host,
             port);
    host -= host[-1] == '[';
    snprintf(page->request, sizeof page->request,
             "GET %s%.*s HTTP/1.1\r\nHost: %.*s\r\nConnection: close\r\n\r\n",
             *path == '/' ? "" : "/", (int)strcspn(path, "#"), path, (int)(path - host), host);
    return true;
}

static co_task(int) receive(struct page *page, co_io *io)
{
    static const http_parser_settings hooks = {.on_body = on_body, .on_message_complete = on_end};
    http_parser_init(&page->parser, HTTP_RESPONSE);
    char buffer[16384];
    while (!page->is_whole) {
        ssize_t size = co_await co_read(io, buffer, sizeof buffer);
        if (size < 0)
            co_return (int) size;
        http_parser_execute(&page->parser, &hooks, buffer, size);
        if (!page->is_whole && (size == 0 || page->parser.http_errno))
            co_return -EBADMSG;
    }
    co_return 0;
}

static co_task(int) get(struct page *page)
{
    co_io *io = NULL;
    co_defer co_close(io);
    co_defer page->complaint = co_tls_error(io);
    int error = co_await co_connect(&io, page->address);
    if (!error && page->is_secure)
        error = co_await co_tls_connect(io, tls, page->host);
    if (error)
        co_return error;
    ssize_t sent = co_await co_write(io, page->request, strlen(page->request));
    co_return sent < 0 ? (int)sent : co_await receive(page, io);
}

static co_task(void) work(void)
{
    while (*urls) {
        const char *url = *urls++;
        struct page page = {0};
        int error = plan(&page, url) ? co_await co_timeout(co_ms(timeout_ms), get(&page)) : -EINVAL;
        if (error)
            printf("%s: %s\n", url, page.complaint ? page.complaint : strerror(-error));
        else
            printf("%s: %d, %zu bytes\n", url, page.parser.status_code, page.size);
        failures += error != 0;
    }
}

static co_task(void) fetch_all(int jobs)
{
    co_scope (workers) {
        for (int i = 0; i < jobs; i++)
            co_spawn_in(workers, work());
    }
}

int main(int argc, char **argv)
{
    int jobs = 8, at = 1;
    while (at < argc && (take_option(argv, &at, "--jobs", &jobs) ||
                         take_option(argv, &at, "--timeout-ms", &timeout_ms)))
        continue;
    if (at == argc || jobs == 0)
        usage("fetch [--jobs N] [--timeout-ms N] URL...");
    if (co_tls_new_client(&tls, NULL) != 0) {
        fputs("fetch: cannot set up TLS\n", stderr);
        return 1;
    }
    urls = argv + at;
    co_run(fetch_all(jobs < argc ? jobs : argc));
    co_tls_free(tls);
    return failures > 0;
}
