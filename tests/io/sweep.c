/* sweep.c: every I/O wait is cancelled, timed out, destroyed and refused memory, at random moments.
 * Bytes, connections, signals, frames and descriptors must all add up. */
#include "disturb.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SWEEP(name)                                                                                \
    static co_task(void) name##_sweep(void);                                                       \
    CO_TRACKED_TEST(name)                                                                          \
    {                                                                                              \
        int before = count_descriptors();                                                          \
        co_await name##_sweep();                                                                   \
        CO_CHECK_EQ(count_descriptors(), before);                                                  \
    }                                                                                              \
    static co_task(void) name##_sweep(void)

static co_task(pair) make(int kind) { return make_pair(kind); }

SWEEP(disturbed_reads_lose_no_byte)
{
    for (int kind = 0; kind < STREAM_KINDS; kind++)
        co_await sweep_reads(make, kind);
}

SWEEP(disturbed_writes_count_what_arrives)
{
    for (int kind = 0; kind < STREAM_KINDS; kind++)
        co_await sweep_writes(make, kind);
}

/* Dials with no loop, says which caller this is, and hangs up. */
static void call(void *listener)
{
    static unsigned char calls;
    co_address address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CO_CHECK_EQ(co_io_local_address(listener, &address), 0);
    CO_CHECK_EQ(connect(fd, (struct sockaddr *)address.bytes, address.size), 0);
    CO_CHECK(write(fd, &calls, 1) == 1 && close(fd) == 0);
    calls++;
}

SWEEP(disturbed_accepts_lose_no_connection)
{
    co_io *listener = co_await listen_on_loopback(), *io;
    for (int i = 0, count = rounds(200); i < count; i++) {
        ssize_t result = co_await disturb(co_accept(listener, &io), call, listener);
        CO_CHECK(result == 0 || (did_nothing(result) && !io));
        if (result != 0)
            CO_CHECK_EQ(co_await co_accept(listener, &io), 0);
        unsigned char caller;
        CO_CHECK(co_await co_read(io, &caller, 1) == 1 && caller == (unsigned char)i);
        co_close(io);
    }
    co_close(listener);
}

static void speak(void *io) { CO_CHECK_EQ(write(co_io_fd(io), "x", 1), 1); }

SWEEP(a_disturbed_lobby_loses_no_connection)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    co_io *lobby, *io;
    CO_CHECK_EQ(co_lobby_open(&lobby), 0);
    for (int i = rounds(200); i > 0; i--) {
        CO_CHECK_EQ(co_lobby_put(lobby, ends.far), 0);
        ssize_t result = co_await disturb(co_accept(lobby, &io), speak, ends.near);
        CO_CHECK(result == 0 || (did_nothing(result) && !io));
        if (result != 0)
            CO_CHECK_EQ(co_await co_accept(lobby, &io), 0);
        char byte;
        CO_CHECK(io == ends.far && co_await co_read(io, &byte, 1) == 1);
    }
    close_pair(ends);
    co_close(lobby);
}

SWEEP(disturbed_opening_leaks_no_descriptor)
{
    co_io *listener = co_await listen_on_loopback(), *io;
    for (int i = 0, count = rounds(2000); i < count; i++) {
        co_io_wait waits[] = {co_connect(&io, address_of(listener)), co_listen(&io, "127.0.0.1:0"),
                              co_udp_bind(&io, "127.0.0.1:0"),
                              co_open(&io, "/dev/null", O_RDONLY, 0),
                              /* A form of 127.0.0.1 that only getaddrinfo reads. */
                              co_listen(&io, "127.1:0")};
        ssize_t result = co_await disturb(waits[i % 5], NULL, NULL);
        CO_CHECK(result == 0 ? io != NULL : did_nothing(result) && !io);
        co_close(io);
        close(accept(co_io_fd(listener), NULL, NULL));
    }
    co_close(listener);
}

SWEEP(disturbed_shutdowns_and_lookups_finish_or_do_nothing)
{
    for (int i = rounds(100); i > 0; i--) {
        pair ends = co_await make_pair(UNIX_SOCKET);
        ssize_t result = co_await disturb(co_shutdown(ends.near), NULL, NULL);
        CO_CHECK(result == UNSEEN ||
                 (result == 0) == (send(co_io_fd(ends.near), "", 1, MSG_NOSIGNAL) < 0));
        close_pair(ends);
        co_address found;
        result = co_await disturb(co_resolve("127.1:7", &found, 1), NULL, NULL);
        CO_CHECK(result == 1 || did_nothing(result));
    }
}

static co_task(int) serve_nobody(co_io *listener, void *unused)
{
    (void)unused;
    co_io *client;
    co_return co_await co_accept(listener, &client);
}

SWEEP(disturbed_servers_leave_no_listener)
{
    co_io *listener = co_await listen_on_loopback();
    for (int i = rounds(60); i > 0; i--)
        CO_CHECK(
            did_nothing(co_await disturb(co_serve(listener, 2, serve_nobody, NULL), NULL, NULL)));
    co_close(listener);
}

static void send_datagram(void *client)
{
    static int sent;
    CO_CHECK_EQ(send(co_io_fd(client), &sent, sizeof sent, 0), sizeof sent);
    sent++;
}

SWEEP(disturbed_datagrams_arrive_once)
{
    co_io *server, *client;
    CO_CHECK_EQ(co_await co_udp_bind(&server, "127.0.0.1:0"), 0);
    CO_CHECK_EQ(co_await co_udp_connect(&client, address_of(server)), 0);
    for (int i = 0, count = rounds(200), got[2]; i < count; i++) {
        co_address from;
        co_io_transfer wait = co_recv_from(server, got, sizeof got, &from);
        ssize_t result = co_await disturb(wait, send_datagram, client);
        if (did_nothing(result))
            result = co_await co_recv_from(server, got, sizeof got, &from);
        CO_CHECK(result == sizeof i && got[0] == i);

        result = co_await disturb(co_send_to(server, &i, sizeof i, &from), NULL, NULL);
        if (result != UNSEEN && did_nothing(result))
            CO_CHECK_EQ(co_await co_send_to(server, &i, sizeof i, &from), sizeof i);
        CO_CHECK(co_await co_read(client, got, sizeof got) == sizeof i && got[0] == i);
    }
    close_pair((pair){server, client});
}

SWEEP(disturbed_file_reads_keep_their_place)
{
    enum { STEP = 50 };
    size_t size = (size_t)rounds(200) * STEP, taken = 0;
    /* The second is in memory, where most kernels refuse RWF_NOWAIT, so it takes the helpers. */
    co_io *files[] = {new_file(size), NULL};
    CO_CHECK_EQ(co_io_from_fd(&files[1], memfd_create("sweep", 0)), 0);
    CO_CHECK_EQ(co_await co_send_file(files[1], files[0], 0, size), size);
    CO_CHECK_EQ(lseek(co_io_fd(files[1]), 0, SEEK_SET), 0);
    for (int which = 0; which < 2; which++, taken = 0) {
        for (size_t i = 0; i < size / STEP; i++) {
            char *buffer = malloc(STEP);
            ssize_t count = co_await disturb(co_read(files[which], buffer, STEP), NULL, NULL);
            CO_CHECK(count == STEP || did_nothing(count));
            check_pattern(buffer, taken, count > 0 ? STEP : 0);
            taken += count > 0 ? STEP : 0;
            free(buffer);
        }
        CO_CHECK_EQ(taken + co_await drain(files[which], taken), size);
        co_close(files[which]);
    }
}

SWEEP(disturbed_file_calls_finish_or_do_nothing)
{
    co_io *file;
    CO_CHECK_EQ(co_io_from_fd(&file, memfd_create("sweep", 0)), 0);
    for (int i = rounds(100); i > 0; i--) {
        struct stat *status = calloc(1, sizeof *status);
        CO_CHECK_EQ(ftruncate(co_io_fd(file), 0), 0);
        ssize_t result = co_await disturb(co_write_at(file, status, 8, 2), NULL, NULL);
        off_t size = lseek(co_io_fd(file), 0, SEEK_END);
        CO_CHECK(result == UNSEEN || size == (result == 8 ? 10 : 0));
        result = co_await disturb(co_read_at(file, status, 8, 2), NULL, NULL);
        CO_CHECK(did_nothing(result) || result == (size ? 8 : 0));
        co_io_wait waits[] = {co_file_stat(file, status), co_stat("/", status), co_file_sync(file)};
        result = co_await disturb(waits[i % 3], NULL, NULL);
        CO_CHECK(result == 0 || did_nothing(result));
        free(status);
    }
    co_close(file);
}

static void raise_one(void *number) { raise(*(int *)number); }

SWEEP(disturbed_signal_waits_lose_no_signal)
{
    co_io *signals;
    CO_CHECK_EQ(co_signals_open(&signals, SIGUSR1, SIGUSR2), 0);
    for (int i = rounds(200); i > 0; i--) {
        int number = i % 2 ? SIGUSR1 : SIGUSR2;
        ssize_t result = co_await disturb(co_signal_next(signals), raise_one, &number);
        CO_CHECK_EQ(did_nothing(result) ? co_await co_signal_next(signals) : result, number);
    }
    co_close(signals);
}

static void kill_child(void *child) { co_process_signal(child, SIGKILL); }

SWEEP(disturbed_process_waits_keep_the_status)
{
    co_command command = {.argv = (const char *[]){"cat", 0}, .pipes = CO_PIPE_STDIN};
    for (int i = rounds(20); i > 0; i--) {
        co_process child;
        CO_CHECK_EQ(co_process_start(&child, &command), 0);
        ssize_t result = co_await disturb(co_process_wait(&child), kill_child, &child);
        CO_CHECK(did_nothing(result) || result == CO_PROCESS_KILLED + SIGKILL);
        CO_CHECK_EQ(co_await co_process_wait(&child), CO_PROCESS_KILLED + SIGKILL);
        co_process_close(&child);
    }
}

static void write_byte(void *fd) { CO_CHECK_EQ(write(*(int *)fd, "x", 1), 1); }

SWEEP(disturbed_polls_let_go_of_their_descriptors)
{
    for (int i = rounds(200), fds[2]; i > 0; i--) {
        CO_CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        struct pollfd set[] = {{fds[0], POLLIN, 0}, {fds[1], POLLIN, 0}};
        co_io_wait wait = i % 2 ? co_ready(fds[0], POLLIN) : co_poll(set, 2);
        ssize_t result = co_await disturb(wait, write_byte, &fds[1]);
        CO_CHECK(result == 1 || did_nothing(result));
        char byte;
        CO_CHECK(read(fds[0], &byte, 1) == 1 && close(fds[0]) == 0);
        CO_CHECK(recv(fds[1], &byte, 1, MSG_DONTWAIT) == 0 && close(fds[1]) == 0);
    }
}

static int discarded;

static int count_call(void *calls) { return ++*(int *)calls; }
static void touch(void *calls) { count_call(calls); }

static void discard(void *calls)
{
    free(calls);
    __atomic_fetch_add(&discarded, 1, __ATOMIC_RELEASE);
}

SWEEP(disturbed_blocking_calls_have_one_owner)
{
    int given_up = 0;
    for (int i = rounds(200); i > 0; i--) {
        int *calls = calloc(1, sizeof *calls);
        ssize_t result = co_await disturb(co_blocking(count_call, calls), NULL, NULL);
        CO_CHECK(result == UNSEEN || *calls == (result == 1));
        *calls = 0;
        result = co_await disturb(co_blocking_or_discard(touch, calls, discard), NULL, NULL);
        CO_CHECK(result == 0 ? *calls == 1 : did_nothing(result));
        if (result == 0)
            free(calls);
        given_up += result != 0;
    }
    while (__atomic_load_n(&discarded, __ATOMIC_ACQUIRE) != given_up)
        co_await co_sleep(co_ms(1));
}
