/* io.c: each I/O feature, with both ends in one process. peers/go_io and peers/tokio_io repeat the
 * workloads and their sizes. Each gives the time of one operation. */
#include "bench.h"
#include <cawait.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "io_pairs.h"

enum { CONNECTS = 10000, LINES = 4000000, LINE = 32, FILE_SIZE = 16 << 20, BLOCK = 4096 };
enum { FILE_READS = 300000, FILE_WRITES = 30000, SENDS = 32, CALLS = 30000, CHILDREN = 300 };
enum { FILE_CALLS = 20000, SYNCS = 200 };

static co_task(long) unix_socket(void)
{
    co_io *near, *far;
    CHECK(co_socket_pair(&near, &far) == 0);
    co_defer co_close(near);
    co_return co_await ping_pong(near, near, far, far);
}

static co_task(long) pipes(void)
{
    co_io *near_in, *near_out, *far_in, *far_out;
    CHECK(co_pipe(&far_in, &near_out) == 0 && co_pipe(&near_in, &far_out) == 0);
    co_return co_await ping_pong(near_in, near_out, far_in, far_out);
}

static co_task(void) trade_when_ready(int fd, bool is_first)
{
    char data[ECHO_BUFFER] = {0};
    for (int i = 0; i < TRIPS; i++) {
        CHECK(!is_first || send(fd, data, MESSAGE, 0) == MESSAGE);
        CHECK(co_await co_ready(fd, POLLIN) == POLLIN);
        CHECK(recv(fd, data, sizeof data, 0) == MESSAGE);
        CHECK(is_first || send(fd, data, MESSAGE, 0) == MESSAGE);
    }
}

static co_task(long) foreign(void)
{
    int fds[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds) == 0);
    co_detach(co_spawn(trade_when_ready(fds[1], false)));
    co_await trade_when_ready(fds[0], true);
    co_return TRIPS;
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

/* A block at a time, since the sizes of the writes decide those of the kernel's cache entries. */
static void make_file(void)
{
    char path[] = "/var/tmp/cawait-bench-XXXXXX", zeros[BLOCK] = {0};
    int fd = mkstemp(path);
    CHECK(fd >= 0 && unlink(path) == 0 && co_io_from_fd(&file, fd) == 0);
    for (int i = 0; i < FILE_SIZE / BLOCK; i++)
        CHECK(write(fd, zeros, BLOCK) == BLOCK);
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

/* As in a server, whose loop must stay free for its clients. */
static co_task(long) file_writes_while_serving(void)
{
    co_io *listener, *client;
    CHECK(co_await co_listen(&listener, "127.0.0.1:0") == 0);
    co_job(int) accepting = co_spawn(co_accept(listener, &client));
    long count = co_await file_writes();
    co_close(listener);
    CHECK(co_await accepting == -EBADF);
    co_return count;
}

static co_task(long) file_opens(void)
{
    co_io *opened;
    for (int i = 0; i < FILE_CALLS; i++) {
        CHECK(co_await co_open(&opened, "/etc/passwd", O_RDONLY, 0) == 0);
        co_close(opened);
    }
    co_return FILE_CALLS;
}

static co_task(long) file_stats(void)
{
    struct stat status;
    for (int i = 0; i < FILE_CALLS; i++) {
        CHECK(co_await co_stat("/etc/passwd", &status) == 0 && S_ISREG(status.st_mode));
        CHECK(co_await co_file_stat(file, &status) == 0 && status.st_size == FILE_SIZE);
    }
    co_return FILE_CALLS;
}

static co_task(long) file_syncs(void)
{
    static char data[BLOCK];
    for (long i = 0; i < SYNCS; i++) {
        CHECK(co_await co_write_at(file, data, BLOCK, block_at(i)) == BLOCK);
        CHECK(co_await co_file_sync(file) == 0);
    }
    co_return SYNCS;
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

/* The round trips of `unix`, with poll(2) as the host's loop. */
static int embedded(void)
{
    long start = now_ns();
    co_job(long) job = co_spawn(unix_socket());
    struct pollfd host = {.fd = co_loop_fd(), .events = POLLIN};
    CHECK(host.fd >= 0);
    do
        CHECK(poll(&host, 1, co_loop_timeout_ms()) >= 0);
    while (co_loop_step());
    report_ns("embedded", start, co_wait(job));
    return 0;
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
                                                {"file_write_serving", file_writes_while_serving},
                                                {"file_open", file_opens},
                                                {"file_stat", file_stats},
                                                {"file_sync", file_syncs},
                                                {"ready", foreign},
                                                {"send_file", send_files},
                                                {"blocking", blocking_calls},
                                                {"resolve", lookups},
                                                {"signal", signals},
                                                {"process", children},
                                                {NULL, NULL}};
    make_file();
    if (wants(argc, argv, "file_sync")) /* or the first would write the whole file */
        CHECK(fsync(co_io_fd(file)) == 0);
    if (wants(argc, argv, "embedded"))
        return embedded();
    return run_workload(workloads, argc, argv);
}
