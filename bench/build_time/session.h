/* session.h: the server side of a line protocol, as eight coroutines. It is only ever compiled, as
 * C and as C++20, so that both languages are timed on the same text. Its includer supplies TASK,
 * GENERATOR, FOREACH and the awaiter `when_ready`. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct connection {
    int fd;
    size_t start, end;
    char data[4096];
};

const char *store_get(const char *key);
int store_set(const char *key, const char *value);

static TASK(int) fill(struct connection *c)
{
    for (;;) {
        ssize_t got = read(c->fd, c->data, sizeof c->data);
        if (got >= 0 || errno != EAGAIN) {
            c->start = 0;
            c->end = got > 0 ? (size_t)got : 0;
            co_return (int) got;
        }
        co_await when_ready(c->fd);
    }
}

static TASK(int) read_byte(struct connection *c)
{
    if (c->start == c->end) {
        int got = co_await fill(c);
        if (got <= 0)
            co_return -1;
    }
    co_return (unsigned char) c->data[c->start++];
}

static TASK(int) read_line(struct connection *c, char *line, int capacity)
{
    for (int length = 0; length < capacity - 1; length++) {
        int byte = co_await read_byte(c);
        if (byte < 0)
            co_return -1;
        line[length] = (char)(byte == '\n' ? 0 : byte);
        if (byte == '\n')
            co_return length;
    }
    co_return -1;
}

static TASK(int) write_all(struct connection *c, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t sent = write(c->fd, text, left);
        if (sent < 0 && errno != EAGAIN)
            co_return -1;
        if (sent < 0) {
            co_await when_ready(c->fd);
        } else {
            text += sent;
            left -= (size_t)sent;
        }
    }
    co_return 0;
}

static TASK(int) reply(struct connection *c, int code, const char *text)
{
    char line[256];
    snprintf(line, sizeof line, "%d %s\n", code, text);
    co_return co_await write_all(c, line);
}

static GENERATOR(char *) words(char *line)
{
    char *rest = NULL;
    for (char *word = strtok_r(line, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        co_yield word;
}

static TASK(int) obey(struct connection *c, char *line)
{
    char *argv[4];
    int argc = 0;
    FOREACH (char *word, words(line)) {
        if (argc < 4)
            argv[argc++] = word;
    }
    if (argc == 2 && strcmp(argv[0], "get") == 0) {
        const char *value = store_get(argv[1]);
        co_return co_await reply(c, value ? 200 : 404, value ? value : "no such key");
    }
    if (argc == 3 && strcmp(argv[0], "set") == 0)
        co_return co_await reply(c, store_set(argv[1], argv[2]), "stored");
    co_return co_await reply(c, 400, "unknown command");
}

TASK(int) session(struct connection *c)
{
    char line[512];
    int status = co_await reply(c, 220, "ready");
    while (status == 0) {
        int length = co_await read_line(c, line, sizeof line);
        status = length < 0 ? -1 : co_await obey(c, line);
    }
    co_return close(c->fd);
}
