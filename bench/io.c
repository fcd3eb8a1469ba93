/* io.c: each I/O feature, with both ends in one process. peers/go_io and peers/tokio_io repeat the
 * workloads and their sizes. Each gives the time of one operation. */
#include "bench.h"
#include <cawait.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "io_pairs.h"

enum { CONNECTS = 10000, LINES = 4000000, LINE = 32, FILE_SIZE = 16 << 20, BLOCK = 4096 };
enum { FILE_READS = 300000, FILE_WRITES = 30000, SENDS = 32, CALLS = 30000, CHILDREN = 300 };

static co_task(long) unix_socket(void)
{
    co_io *near, *far;
    CHECK(co_socket_pair(&near, &far) == 0);
    co_return co_await ping_pong(near, near, far, far);
}

static co_task(long) pipes(void)
{
    co_io *near_in, *near_out, *far_in, *far_out;
    CHECK(co_pipe(&far_in, &near_out) == 0 && co_pipe(&near_in, &far_out) == 0);
    co_return co_await ping_pong(near_in, near_out, far_in, far_out);
}

static co_task(void) answer_datagrams(co_io *io)
{
    char data[MESSAGE];
    co_address from;
    while (co_await co_recv_from(io, data, sizeof data, &from) == MESSAGE)
        CHECK(co_await co_send_to(io, data, MESSAGE, &from) == MESSAGE);
}

static co_task(long) udp(void)
{
    co_io *server, *client;
    CHECK(co_await co_udp_bind(&server, "127.0.0.1:0") == 0);
    CHECK(co_await co_udp_connect(&client, address_of(server)) == 0);
    co_detach(co_spawn(answer_datagrams(server)));
    co_return co_await ping(client, client);
}

static co_task(long) connects(void)
{
    co_io *listener, *near, *far;
    CHECK(co_await co_listen(&listener, "127.0.0.1:0") == 0);
    const char *address = address_of(listener);
    for (int i = 0; i < CONNECTS; i++) {
        CHECK(co_await co_connect(&near, address) == 0);
        CHECK(co_await co_accept(listener, &far) == 0);
        setsockopt(co_io_fd(near), SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger)); /* no TIME_WAIT */
        co_close(near);
        co_close(far);
    }
    co_return CONNECTS;
}

static co_task(long) vectored(void)
{
    enum { PIECES = 16 };
    co_io *near, *far;
    CHECK(co_socket_pair(&near, &far) == 0);
    co_job(long) reader = co_spawn(drain(far));
    static char data[MESSAGE];
    struct iovec pieces[PIECES];
    for (int i = 0; i < PIECES; i++)
        pieces[i] = (struct iovec){data, MESSAGE};
    for (int i = 0; i < TRIPS; i++)
        CHECK(co_await co_writev(near, pieces, PIECES) == (ssize_t)PIECES * MESSAGE);
    co_close(near);
    CHECK(co_await reader == (long)TRIPS * PIECES * MESSAGE);
    co_return TRIPS;
}

static co_task(void) write_lines(co_io *io)
{
    static char data[2000 * LINE];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = i % LINE == LINE - 1 ? '\n' : 'x';
    for (int i = 0; i < LINES / 2000; i++)
        CHECK(co_await co_write(io, data, sizeof data) == sizeof data);
    co_close(io);
}

static co_task(long) read_lines(void)
{
    co_io *near, *far;
    CHECK(co_socket_pair(&near, &far) == 0);
    co_detach(co_spawn(write_lines(near)));
    co_reader reader = {.io = far};
    const char *line;
    long count = 0;
    while (co_await co_read_line(&reader, &line, 100) == LINE)
        count++;
    CHECK(count == LINES);
    co_reader_free(&reader);
    co_return count;
}

static co_io *file;

static void make_file(void)
{
    char path[] = "/var/tmp/cawait-bench-XXXXXX", *zeros = calloc(1, FILE_SIZE);
    int fd = mkstemp(path);
    CHECK(zeros && fd >= 0 && unlink(path) == 0 && write(fd, zeros, FILE_SIZE) == FILE_SIZE);
    CHECK(co_io_from_fd(&file, fd) == 0);
    free(zeros);
}

static long block_at(long i) { return i * 7919 % (FILE_SIZE / BLOCK) * BLOCK; }

static co_task(long) file_reads(void)
{
    static char data[BLOCK];
    for (long i = 0; i < FILE_READS; i++)
        CHECK(co_await co_read_at(file, data, BLOCK, block_at(i)) == BLOCK);
    co_return FILE_READS;
}

static co_task(long) file_writes(void)
{
    static char data[BLOCK];
    for (long i = 0; i < FILE_WRITES; i++)
        CHECK(co_await co_write_at(file, data, BLOCK, block_at(i)) == BLOCK);
    co_return FILE_WRITES;
}

static co_task(long) send_files(void)
{
    co_io *near, *far;
    co_await tcp_pair(&near, &far);
    co_job(long) reader = co_spawn(drain(far));
    for (int i = 0; i < SENDS; i++)
        CHECK(co_await co_send_file(near, file, 0, FILE_SIZE) == FILE_SIZE);
    co_close(near);
    CHECK(co_await reader == (long)SENDS * FILE_SIZE);
    co_return (long) SENDS *FILE_SIZE / CHUNK;
}

static int one(void *unused) { return unused ? 0 : 1; }

static co_task(long) blocking_calls(void)
{
    for (int i = 0; i < CALLS; i++)
        CHECK(co_await co_blocking(one, NULL) == 1);
    co_return CALLS;
}

static co_task(long) lookups(void)
{
    co_address found;
    for (int i = 0; i < CALLS / 10; i++)
        CHECK(co_await co_resolve("localhost:80", &found, 1) == 1);
    co_return CALLS / 10;
}

static co_task(long) signals(void)
{
    co_io *io;
    CHECK(co_signals_open(&io, SIGUSR1) == 0);
    for (int i = 0; i < CALLS; i++)
        CHECK(kill(getpid(), SIGUSR1) == 0 && co_await co_signal_next(io) == SIGUSR1);
    co_return CALLS;
}

static co_task(long) children(void)
{
    co_command command = {.argv = (const char *[]){"/bin/true", NULL}, .pipes = CO_PIPE_STDOUT};
    for (int i = 0; i < CHILDREN; i++) {
        co_process child;
        CHECK(co_process_start(&child, &command) == 0);
        CHECK(co_await drain(child.out) == 0);
        CHECK(co_await co_process_wait(&child) == 0);
        co_process_close(&child);
    }
    co_return CHILDREN;
}

int main(int argc, char **argv)
{
    static const struct workload workloads[] = {{"unix", unix_socket},
                                                {"pipe", pipes},
                                                {"udp", udp},
                                                {"connect", connects},
                                                {"writev", vectored},
                                                {"read_line", read_lines},
                                                {"file_read", file_reads},
                                                {"file_write", file_writes},
                                                {"send_file", send_files},
                                                {"blocking", blocking_calls},
                                                {"resolve", lookups},
                                                {"signal", signals},
                                                {"process", children},
                                                {NULL, NULL}};
    make_file();
    return run_workload(workloads, argc, argv);
}
