/* threads.c: a co_io that several threads use: on a pool, between loops, and a loop for each core.
 */
#include "fixture.h"
#include <pthread.h>

static co_task(void) echo(co_io *io)
{
    char buffer[3000];
    ssize_t size;
    while ((size = co_await co_read(io, buffer, sizeof buffer)) > 0)
        CO_CHECK_EQ(co_await co_write(io, buffer, size), size);
    CO_CHECK_EQ(size, 0);
    co_close(io);
}

static co_task(void) send_all(co_io *io, size_t size)
{
    char bytes[1000];
    for (size_t at = 0; at < size; at += sizeof bytes) {
        fill_pattern(bytes, at, sizeof bytes);
        struct iovec pieces[] = {{bytes, 1}, {bytes + 1, sizeof bytes - 1}};
        CO_CHECK_EQ(co_await co_writev(io, pieces, 2), sizeof bytes);
    }
    CO_CHECK_EQ(co_await co_shutdown(io), 0);
}

CO_TEST(one_socket_is_read_on_a_loop_and_written_on_a_pool)
{
    enum { PAIRS = 8, SIZE = 400000 };
    co_pool *pool = co_pool_new(4);
    pair ends[PAIRS];
    co_job(size_t) readers[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        ends[i] = co_await make_pair(i % 2 ? TCP : UNIX_SOCKET);
        co_detach(co_spawn_on(pool, echo(ends[i].far)));
        co_detach(co_spawn_on(pool, send_all(ends[i].near, SIZE)));
        co_task(size_t) reader = drain(ends[i].near, 0);
        readers[i] = i % 4 < 2 ? co_spawn(reader) : co_spawn_on(pool, reader);
    }
    for (int i = 0; i < PAIRS; i++)
        CO_CHECK_EQ(co_await readers[i], SIZE);
    co_pool_free(pool);
    for (int i = 0; i < PAIRS; i++)
        co_close(ends[i].near);
}

CO_TEST(cancelling_a_pools_read_as_bytes_arrive_loses_none)
{
    co_pool *pool = co_pool_new(2);
    pair ends = co_await make_pair(TCP);
    for (int i = 0; i < 1500; i++) {
        char sent = (char)i, got;
        co_job(ssize_t) reader = co_spawn_on(pool, co_read(ends.far, &got, 1));
        for (int turns = i % 7; turns > 0; turns--)
            sched_yield();
        CO_CHECK_EQ(write(co_io_fd(ends.near), &sent, 1), 1);
        co_cancel(reader);
        ssize_t result = co_await reader;
        if (result == -ECANCELED)
            result = co_await co_read(ends.far, &got, 1);
        CO_CHECK(result == 1 && got == sent);
    }
    close_pair(ends);
    co_pool_free(pool);
}

static int nothing(void *unused) { return unused != NULL; }

static co_task(void) echo_impatiently(co_io *io)
{
    char buffer[8];
    for (ssize_t size = -ETIMEDOUT, round = 0; size; round++) {
        size = co_await co_timeout(round % 3 ? co_forever() : co_us(20),
                                   co_read(io, buffer, sizeof buffer));
        CO_CHECK(size == 0 || size == -ETIMEDOUT || co_await co_write(io, buffer, size) == size);
    }
    co_close(io);
}

CO_TEST(a_pool_misses_no_request_while_some_of_its_reads_are_cancelled)
{
    enum { PAIRS = 6 };
    co_pool *pool = co_pool_new(3);
    pair ends[PAIRS];
    co_job(void) servers[PAIRS];
    for (int i = 0; i < PAIRS; i++) {
        ends[i] = co_await make_pair(i % 2 ? TCP : UNIX_SOCKET);
        servers[i] = co_spawn_on(pool, echo_impatiently(ends[i].far));
    }
    for (char round = 0, got; round < 100; round++) {
        for (int i = 0; i < PAIRS; i++)
            CO_CHECK_EQ(co_await co_write(ends[i].near, &round, 1), 1);
        for (int i = 0; i < PAIRS; i++)
            CO_CHECK(co_await co_read(ends[i].near, &got, 1) == 1 && got == round);
    }
    for (int i = 0; i < PAIRS; i++) {
        co_close(ends[i].near);
        co_await servers[i];
    }
    co_pool_free(pool);
}

CO_TEST(the_other_waits_work_on_a_pool)
{
    co_pool *pool = co_pool_new(2);
    pair ends = co_await co_spawn_on(pool, make_pair(TCP));
    struct pollfd watched = {co_io_fd(ends.far), POLLIN, 0};
    CO_CHECK_EQ(co_await co_spawn_on(pool, co_timeout(co_ms(1), co_poll(&watched, 1))), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_spawn_on(pool, co_blocking(nothing, NULL)), 0);
    co_io *file = new_file(8 * (size_t)MEBIBYTE);
    co_job(size_t) reader = co_spawn_on(pool, drain(ends.far, 0));
    CO_CHECK_EQ(co_await co_spawn_on(pool, co_send_file(ends.near, file, 0, SIZE_MAX)),
                8 * MEBIBYTE);
    co_close(ends.near);
    CO_CHECK_EQ(co_await reader, 8 * MEBIBYTE);
    close_pair((pair){file, ends.far});
    co_pool_free(pool);
}

struct parked {
    co_io *io;
    sem_t is_parked;
};

static void *park_on_own_loop(void *argument)
{
    struct parked *parked = argument;
    char byte;
    co_job(ssize_t) reader = co_spawn(co_read(parked->io, &byte, 1));
    co_wait(let_them_park());
    sem_post(&parked->is_parked);
    CO_CHECK_EQ(co_wait(reader), -EBADF);
    return NULL;
}

CO_TEST(closing_reaches_waiters_on_other_loops)
{
    for (int round = 0; round < 20; round++) {
        pair ends = co_await make_pair(UNIX_SOCKET);
        struct parked parked = {.io = ends.far};
        sem_init(&parked.is_parked, 0, 0);
        pthread_t threads[2];
        for (int i = 0; i < 2; i++) {
            CO_CHECK_EQ(pthread_create(&threads[i], NULL, park_on_own_loop, &parked), 0);
            block_on(&parked.is_parked);
        }
        co_close(ends.far);
        CO_CHECK_EQ(co_await drain(ends.near, 0), 0);
        for (int i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
        co_close(ends.near);
    }
}

static void *echo_on_own_loop(void *io)
{
    co_run(echo(io));
    return NULL;
}

CO_PLAIN_TEST(a_socket_needs_no_help_from_the_idle_loop_that_used_it_before)
{
    pair ends = co_wait(make_pair(TCP));
    char byte;
    CO_CHECK_EQ(co_wait(co_timeout(co_ms(1), co_read(ends.far, &byte, 1))), -ETIMEDOUT);
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, echo_on_own_loop, ends.far), 0);
    co_wait(send_all(ends.near, 2000));
    pthread_join(thread, NULL);
    CO_CHECK_EQ(co_wait(drain(ends.near, 0)), 2000);
    co_close(ends.near);
}

static co_task(co_task(ssize_t)) start_read(co_io *io, char *byte)
{
    co_task(ssize_t) read = co_as_task(co_read(io, byte, 1));
    co_start(read, NULL, NULL);
    co_return read;
}

CO_TEST(a_read_that_began_on_a_pool_can_be_destroyed_elsewhere)
{
    co_pool *pool = co_pool_new(1);
    pair ends = co_await make_pair(TCP);
    for (int i = 0; i < 100; i++) {
        char unused = 0, byte;
        co_task(ssize_t) read = co_await co_spawn_on(pool, start_read(ends.far, &unused));
        co_destroy(read);
        CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
        CO_CHECK(co_await co_read(ends.far, &byte, 1) == 1 && !unused);
    }
    close_pair(ends);
    co_pool_free(pool);
}

struct left_behind {
    co_io *io;
    co_task(ssize_t) read;
    char byte;
};

static void *start_read_and_exit(void *argument)
{
    struct left_behind *left = argument;
    left->read = co_wait(start_read(left->io, &left->byte));
    co_wait(let_them_park());
    return NULL;
}

CO_PLAIN_TEST(a_read_that_an_ended_thread_left_holds_nobody_up)
{
    pair ends = co_wait(make_pair(TCP));
    struct left_behind left = {.io = ends.far};
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, start_read_and_exit, &left), 0);
    pthread_join(thread, NULL);
    co_wait(pour(ends.near, 100));
    CO_CHECK_EQ(co_wait(drain(ends.far, 0)), 100);
    co_close(ends.far);
    co_destroy(left.read);
    CO_CHECK_EQ(left.byte, 0);
}

/* Thread per core */

static int servers, farewells;

static co_task(void) greet(co_io *client, char name)
{
    CO_CHECK_EQ(co_await co_write(client, &name, 1), 1);
    if (co_await co_read(client, &name, 1) == -ECANCELED)
        __atomic_fetch_add(&farewells, 1, __ATOMIC_RELAXED);
    co_close(client);
}

static co_task(int) serve(co_io *listener, void *failure)
{
    int name = __atomic_fetch_add(&servers, 1, __ATOMIC_RELAXED), error;
    if (failure && name == 1)
        co_return *(int *)failure;
    co_io *client;
    while ((error = co_await co_accept(listener, &client)) == 0)
        co_detach(co_spawn(greet(client, (char)name)));
    co_return error;
}

CO_TEST(connections_spread_over_the_threads_and_all_stop_together)
{
    enum { THREADS = 3, CLIENTS = 120 };
    int before = count_descriptors(), served[THREADS] = {0};
    co_io *listener = co_await listen_on_loopback(), *clients[CLIENTS], *intruder;
    co_job(int) server = co_spawn(co_serve(listener, THREADS, serve, NULL));
    for (int i = 0; i < CLIENTS; i++) {
        unsigned char name;
        CO_CHECK_EQ(co_await co_connect(&clients[i], address_of(listener)), 0);
        CO_CHECK_EQ(co_await co_read(clients[i], &name, 1), 1);
        served[name]++;
    }
    CO_CHECK(served[0] && served[1] && served[2]);
    CO_CHECK_EQ(co_await co_listen(&intruder, address_of(listener)), -EADDRINUSE);
    co_cancel(server);
    CO_CHECK_EQ(co_await server, -ECANCELED);
    CO_CHECK_EQ(farewells, CLIENTS);
    for (int i = 0; i < CLIENTS; i++)
        co_close(clients[i]);
    co_close(listener);
    CO_CHECK_EQ(count_descriptors(), before);
}

CO_TEST(one_server_that_fails_stops_the_rest)
{
    co_io *listener = co_await listen_on_loopback();
    int failure = -EIO;
    CO_CHECK_EQ(co_await co_serve(listener, 3, serve, &failure), -EIO);
    CO_CHECK_EQ(co_await co_serve(listener, -1, serve, NULL), -EINVAL);
    co_close(listener);
}
