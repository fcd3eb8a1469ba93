/* serve.c: co_serve. The library is built without the translator, so this is a coroutine by hand:
 *
 *     start the loops, and a server on each;
 *     co_await co_first_of(the servers);
 *     co_await co_shield(co_blocking(free the loops));
 */
#include <cawait/foreign.h>
#include <cawait/gather.h>
#include <cawait/job.h>
#include <cawait/lowered.h>
#include <cawait/pool.h>
#include <cawait/serve.h>
#include <cawait/timers.h>
#include <stdlib.h>

enum point { START, SERVING, STOPPING };

struct serving {
    struct co__frame frame;
    int result;
    int threads, thrown;
    const char *thrown_at;
    co_io *listener;
    co_server *server;
    void *argument;
    co_loops *loops;
    co_io **listeners; /* the first is the caller's */
    int *results;
};

static int free_loops(void *argument)
{
    struct serving *self = argument;
    co_loops_free(self->loops);
    self->loops = NULL;
    return 0;
}

/* Blocks only if the loops are still there: when destroyed, or if no helper could be had. */
static co_handle clean_up(co_handle frame)
{
    struct serving *self = (struct serving *)frame;
    free_loops(self);
    for (int i = 1; self->listeners && i < self->threads; i++)
        co_close(self->listeners[i]);
    free(self->listeners);
    free(self->results);
    return NULL;
}

/* Every listener exists before any server starts, so that the first does not take every client. */
static int set_up(struct serving *self)
{
    if (self->threads < 0)
        return -EINVAL;
    self->loops = co_loops_new(self->threads);
    if (!self->loops)
        return -errno;
    self->listeners = calloc((size_t)self->threads, sizeof(co_io *));
    self->results = calloc((size_t)self->threads, sizeof(int));
    if (!self->listeners || !self->results)
        return -ENOMEM;
    self->listeners[0] = self->listener;
    int error = 0;
    for (int i = 1; i < self->threads && !error; i++)
        error = co_listen_again(&self->listeners[i], self->listener);
    return error;
}

/* Null after an error. */
static co_task(int) start_servers(struct serving *self)
{
    self->result = set_up(self);
    co_task(int) *servers = self->result ? NULL : calloc((size_t)self->threads, sizeof(void *));
    if (!servers) {
        self->result = self->result ? self->result : -ENOMEM;
        return NULL;
    }
    for (int i = 0; i < self->threads; i++)
        servers[i] = co_as_task(co_spawn_on(co_loops_at(self->loops, i),
                                            self->server(self->listeners[i], self->argument)));
    co_task(int) first = co_first_of(servers, (size_t)self->threads, self->results, 0);
    free(servers);
    return first;
}

static void note_end(struct serving *self, co_task(int) first)
{
    self->thrown = co_error(first);
    if (self->thrown)
        self->thrown_at = co_handle_of(first)->wait.thrown_at;
    else
        self->result = co_result(first) < 0 ? co_result(first) : self->results[co_result(first)];
}

static co_handle step(co_handle frame)
{
    struct serving *self = (struct serving *)frame;
    co_task(int) child = (co_task(int))(void *)frame->wait.child;
    for (enum point point = frame->point; point != STOPPING; point++) {
        if (point == START) {
            child = start_servers(self);
        } else {
            if (child)
                note_end(self, child);
            co_destroy(child);
            child = co_shield(co_blocking(free_loops, self));
        }
        co_handle innermost = child ? co__enter(co_handle_of(child)) : NULL;
        if (child && !co_done(child)) {
            co__await_child(frame, point + 1, co_handle_of(child));
            return innermost;
        }
    }
    co_destroy(child);
    clean_up(frame);
    return co__finish(frame, CO__DONE, self->thrown, self->thrown_at);
}

co_task(int) co_serve(co_io *listener, int threads, co_server *server, void *argument)
{
    static const struct co__type type = {.step = step,
                                         .unwind = clean_up,
                                         .size = sizeof(struct serving),
                                         .align = _Alignof(struct serving),
                                         .name = "co_serve"};
    if (threads == 0)
        threads = co_usable_cores();
    if (threads == 1)
        return server(listener, argument);
    struct serving *self = co__frame_alloc(type.size, type.align);
    if (!self)
        return (co_task(int))(void *)&co__no_memory;
    *self = (struct serving){
        .threads = threads, .listener = listener, .server = server, .argument = argument};
    co__frame_init(&self->frame, &type, CO__NEW);
    return (co_task(int))(void *)self;
}
