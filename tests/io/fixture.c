/* fixture.c: see fixture.h. */
#include "fixture.h"
#include <dirent.h>

const char *address_of(co_io *listener)
{
    static __thread char text[CO_ADDRESS_TEXT];
    co_address address;
    CO_CHECK_EQ(co_io_local_address(listener, &address), 0);
    return co_address_text(&address, text);
}

co_task(co_io *) listen_on_loopback(void)
{
    co_io *listener;
    CO_CHECK_EQ(co_await co_listen(&listener, "127.0.0.1:0"), 0);
    co_return listener;
}

co_task(pair) make_pair(enum stream_kind kind)
{
    pair ends;
    int fds[2];
    if (kind == TCP) {
        co_io *listener = co_await listen_on_loopback();
        CO_CHECK_EQ(co_await co_connect(&ends.near, address_of(listener)), 0);
        CO_CHECK_EQ(co_await co_accept(listener, &ends.far), 0);
        co_close(listener);
    } else if (kind == UNIX_SOCKET || kind == PIPE) {
        CO_CHECK_EQ((kind == PIPE ? co_pipe : co_socket_pair)(&ends.far, &ends.near), 0);
    } else {
        CO_CHECK_EQ(kind == FOREIGN_PIPE ? pipe(fds) : socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
        CO_CHECK_EQ(co_io_from_fd(&ends.far, fds[0]), 0);
        CO_CHECK_EQ(co_io_from_fd(&ends.near, fds[1]), 0);
    }
    co_return ends;
}

void close_pair(pair ends)
{
    co_close(ends.near);
    co_close(ends.far);
}

/* A prime, so that no loss of a whole buffer goes unnoticed. */
enum { PERIOD = 65521 };
static char period[PERIOD];

__attribute__((constructor)) static void make_period(void)
{
    uint32_t state = 1;
    for (size_t i = 0; i < PERIOD; i++) {
        state = state * 1664525 + 1013904223;
        period[i] = (char)(i % 61 == 60 ? '\n' : 'A' + (state >> 26));
    }
}

static size_t run_length(size_t from, size_t size)
{
    return size < PERIOD - from % PERIOD ? size : PERIOD - from % PERIOD;
}

void fill_pattern(char *bytes, size_t from, size_t size)
{
    for (size_t at = 0, run; at < size; at += run) {
        run = run_length(from + at, size - at);
        memcpy(bytes + at, period + (from + at) % PERIOD, run);
    }
}

void check_pattern(const char *bytes, size_t from, size_t size)
{
    for (size_t at = 0, run; at < size; at += run) {
        run = run_length(from + at, size - at);
        if (memcmp(bytes + at, period + (from + at) % PERIOD, run) != 0)
            CO_FAIL("wrong bytes among the %zu from %zu", run, from + at);
    }
}

char *new_pattern(size_t size)
{
    char *bytes = malloc(size + 1);
    CO_CHECK(bytes);
    fill_pattern(bytes, 0, size);
    return bytes;
}

co_task(size_t) drain(co_io *io, size_t from)
{
    char buffer[50000];
    size_t total = 0;
    ssize_t size;
    while ((size = co_await co_read(io, buffer, sizeof buffer)) > 0) {
        check_pattern(buffer, from + total, size);
        total += size;
    }
    CO_CHECK_EQ(size, 0);
    co_return total;
}

co_task(void) pour(co_io *io, size_t size)
{
    char *bytes = new_pattern(size);
    CO_CHECK_EQ(co_await co_write(io, bytes, size), size);
    free(bytes);
    co_close(io);
}

size_t stuff(co_io *io)
{
    int fd = co_io_fd(io), flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    size_t total = 0;
    char bytes[16384];
    for (ssize_t count = 0; count >= 0; count = write(fd, bytes, sizeof bytes))
        fill_pattern(bytes, total += count, sizeof bytes);
    fcntl(fd, F_SETFL, flags);
    return total;
}

co_task(void) let_them_park(void)
{
    for (int i = 0; i < 4; i++)
        co_await co_settle();
}

void block_on(sem_t *semaphore) { CO_CHECK_EQ(sem_wait(semaphore), 0); }

co_io *new_file(size_t size)
{
    FILE *file = tmpfile();
    char *bytes = new_pattern(size);
    co_io *io;
    CO_CHECK(file && pwrite(fileno(file), bytes, size, 0) == (ssize_t)size);
    CO_CHECK_EQ(co_io_dup(&io, fileno(file)), 0);
    free(bytes);
    fclose(file);
    return io;
}

/* The poller's own are made on demand and kept, so they do not count. */
int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    CO_CHECK(folder);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[64] = "";
        count += readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
                 !strstr(target, "[event") && !strstr(target, "[io_uring]");
    }
    closedir(folder);
    return count;
}
