/* chat PORT: passes each line that a client sends to all the others. Try `nc 127.0.0.1 PORT`.
 *
 * Each member has a queue of its own, and one that lets it fill is dropped, so nobody waits for a
 * slow reader. */
#include "listen.h"
#include <sys/socket.h>

enum { LINE = 500, BACKLOG = 256 };

typedef struct {
    int size;
    char text[LINE + 20];
} message;

struct member {
    struct member *next;
    co_io *io;
    co_chan(message) queue;
    unsigned number;
};

static struct member *members;

static void tell_others(const struct member *speaker, const char *line, int size)
{
    message said;
    said.size = snprintf(said.text, sizeof said.text, "%u: %.*s\n", speaker->number, size, line);
    for (struct member *member = members; member; member = member->next)
        if (member != speaker && co_chan_try_send(member->queue, said) != 0)
            shutdown(co_io_fd(member->io), SHUT_RDWR); /* ends both of its jobs */
}

static co_task(void) deliver(struct member *self)
{
    message next;
    while (co_await co_chan_recv(self->queue, &next) == 0)
        if (co_await co_write(self->io, next.text, next.size) != next.size)
            break;
}

static void leave(struct member *self)
{
    struct member **link = &members;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    tell_others(self, "(left)", 6);
}

static co_task(void) listen_to(struct member *self)
{
    self->next = members;
    members = self;
    co_defer leave(self);
    tell_others(self, "(joined)", 8);
    co_reader reader = {.io = self->io};
    co_defer co_reader_free(&reader);
    const char *line;
    ssize_t size;
    while ((size = co_await co_read_line(&reader, &line, LINE)) > 0) {
        tell_others(self, line, (int)size - (line[size - 1] == '\n'));
        co_await co_pause(); /* let it be delivered before the next */
    }
}

static co_task(void) host(co_io *client, unsigned number)
{
    co_defer co_close(client);
    struct member self = {.io = client, .queue = co_chan_new(message, BACKLOG), .number = number};
    co_defer co_chan_free(self.queue);
    if (!self.queue)
        co_return;
    co_job(void) writer = co_spawn(deliver(&self));
    co_await listen_to(&self);
    co_cancel(writer);
    co_await writer;
}

static co_task(void) serve(co_io *listener)
{
    co_io *client;
    for (unsigned count = 0; !co_cancelled();)
        if (co_await co_accept(listener, &client) == 0)
            co_detach(co_spawn(host(client, ++count)));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        usage("chat PORT");
    co_run(serve(listen_on(argv[1])));
}
