/* files.c: files, and sending them. */
#include "fixture.h"
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

CO_TEST(a_file_is_written_synced_and_read_back)
{
    enum { SIZE = 300000 };
    char path[] = "/tmp/cawait-XXXXXX", *bytes = new_pattern(SIZE);
    close(mkstemp(path));
    co_io *file;
    struct stat status;
    CO_CHECK_EQ(co_await co_open(&file, path, O_WRONLY, 0), 0);
    CO_CHECK(fcntl(co_io_fd(file), F_GETFD) & FD_CLOEXEC);
    CO_CHECK_EQ(co_await co_write_at(file, bytes + 1000, SIZE - 1000, 1000), SIZE - 1000);
    CO_CHECK_EQ(co_await co_write(file, bytes, 400), 400);
    struct iovec pieces[] = {{bytes + 400, 100}, {bytes + 500, 500}};
    CO_CHECK_EQ(co_await co_writev(file, pieces, 2), 600);
    CO_CHECK_EQ(co_await co_file_sync(file), 0);
    CO_CHECK(co_await co_file_stat(file, &status) == 0 && status.st_size == SIZE);
    CO_CHECK_EQ(co_await co_read(file, bytes, 1), -EBADF);
    co_close(file);

    CO_CHECK_EQ(co_await co_open(&file, path, O_RDONLY, 0), 0);
    posix_fadvise(co_io_fd(file), 0, 0, POSIX_FADV_DONTNEED); /* so that a helper has to read it */
    CO_CHECK_EQ(co_await co_read_at(file, bytes, SIZE, 7), SIZE - 7);
    check_pattern(bytes, 7, SIZE - 7);
    CO_CHECK_EQ(co_await co_read_at(file, bytes, 1, SIZE), 0);
    CO_CHECK_EQ(co_await co_read_at(file, bytes, 1, -1), -EINVAL);
    CO_CHECK_EQ(co_await drain(file, 0), SIZE);
    co_close(file);
    CO_CHECK(co_await co_stat(path, &status) == 0 && status.st_size == SIZE && unlink(path) == 0);
    CO_CHECK_EQ(co_await co_stat(path, &status), -ENOENT);
    CO_CHECK_EQ(co_await co_open(&file, path, O_RDONLY, 0), -ENOENT);
    CO_CHECK(!file);
    free(bytes);
}

CO_TEST(a_full_disk_is_an_error)
{
    co_io *full;
    CO_CHECK_EQ(co_await co_open(&full, "/dev/full", O_WRONLY, 0), 0);
    CO_CHECK_EQ(co_await co_write(full, "x", 1), -ENOSPC);
    CO_CHECK_EQ(co_await co_write_at(full, "x", 1, 0), -ENOSPC);
    co_close(full);
}

CO_TEST(a_write_past_the_size_limit_is_an_error_and_no_signal)
{
    co_io *file = new_file(0);
    struct rlimit before;
    signal(SIGXFSZ, SIG_DFL);
    CO_CHECK_EQ(co_await co_write(file, "x", 1), 1); /* the limit may come at any time */
    CO_CHECK_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
    CO_CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MEBIBYTE, before.rlim_max}), 0);
    CO_CHECK_EQ(co_await co_write_at(file, "xy", 2, MEBIBYTE - 1), 1);
    CO_CHECK_EQ(co_await co_write_at(file, "x", 1, MEBIBYTE), -EFBIG);
    CO_CHECK_EQ(lseek(co_io_fd(file), 0, SEEK_END), MEBIBYTE);
    CO_CHECK_EQ(co_await co_write(file, "x", 1), -EFBIG);
    struct iovec pieces[] = {{"x", 1}, {"y", 1}};
    CO_CHECK_EQ(co_await co_writev(file, pieces, 2), -EFBIG);
    sigset_t mask;
    CO_CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGXFSZ));
    CO_CHECK_EQ(setrlimit(RLIMIT_FSIZE, &before), 0);
    co_close(file);
}

/* The disk: fsync says which thread called it, and then does whatever the test asks. */
static pthread_t syncing_thread;
static void (*during_sync)(void);

int __real_fsync(int fd);
int __wrap_fsync(int fd);
int __wrap_fsync(int fd)
{
    syncing_thread = pthread_self();
    if (during_sync)
        during_sync();
    return __real_fsync(fd);
}

static co_task(bool) is_synced_elsewhere(co_io *file)
{
    CO_CHECK_EQ(co_await co_file_sync(file), 0);
    co_return !pthread_equal(syncing_thread, pthread_self());
}

CO_PLAIN_TEST(a_loop_waits_for_the_disk_only_when_that_holds_nobody_up)
{
    co_io *file = new_file(0);
    CO_CHECK(!co_wait(is_synced_elsewhere(file)));
    CO_CHECK(co_wait(co_timeout(co_seconds(1000), is_synced_elsewhere(file))));

    co_event event = {0};
    co_job(int) other = co_spawn(co_event_wait(&event));
    CO_CHECK(co_wait(is_synced_elsewhere(file))); /* first it is ready, and then it waits */
    CO_CHECK(co_wait(is_synced_elsewhere(file)));
    co_event_set(&event);
    CO_CHECK_EQ(co_wait(other), 0);
    CO_CHECK(!co_wait(is_synced_elsewhere(file)));

    CO_CHECK_EQ(co_watchdog(co_seconds(1000), NULL, NULL), 0);
    CO_CHECK(co_wait(is_synced_elsewhere(file)));
    CO_CHECK_EQ(co_watchdog(co_seconds(0), NULL, NULL), 0);

    co_job(bool) guest = co_spawn(is_synced_elsewhere(file));
    co_loop_step();
    CO_CHECK(co_wait(guest));
    co_close(file);
}

static co_task(void) do_nothing(void) { co_return; }

static co_executor *syncing_loop;

static void *run_a_job_there(void *unused)
{
    co_wait(co_spawn_on(syncing_loop, do_nothing()));
    return unused;
}

static void in_another_thread(void *(*function)(void *))
{
    pthread_t thread;
    CO_CHECK(!pthread_create(&thread, NULL, function, NULL) && !pthread_join(thread, NULL));
}

static void have_the_loop_run_a_job(void) { in_another_thread(run_a_job_there); }

static void check_serves_others_during_a_sync(co_executor *loop)
{
    co_io *file = new_file(0);
    syncing_loop = loop;
    during_sync = have_the_loop_run_a_job;
    CO_CHECK(co_wait(is_synced_elsewhere(file)));
    during_sync = NULL;
    co_close(file);
}

CO_PLAIN_TEST(a_loop_that_is_known_by_its_address_never_waits_for_the_disk)
{
    check_serves_others_during_a_sync(co_executor_of(co_loop_current()));
}

CO_PLAIN_TEST(a_loop_that_is_known_as_an_executor_never_waits_for_the_disk)
{
    check_serves_others_during_a_sync(co_current_executor());
}

static co_io *doomed;

static void *close_doomed(void *unused)
{
    co_close(doomed);
    return unused;
}

static void close_from_another_thread(void) { in_another_thread(close_doomed); }

CO_PLAIN_TEST(a_file_can_be_closed_while_a_loop_waits_for_its_disk)
{
    CO_CHECK(co_io_backend());
    int before = count_descriptors();
    doomed = new_file(0);
    during_sync = close_from_another_thread;
    CO_CHECK_EQ(co_wait(co_file_sync(doomed)), -EBADF);
    during_sync = NULL;
    CO_CHECK_EQ(count_descriptors(), before);
}

CO_TEST(a_fifo_waits_for_its_writer_in_read_and_not_in_open)
{
    char path[64], byte;
    snprintf(path, sizeof path, "/tmp/cawait-fifo-%d", getpid());
    CO_CHECK_EQ(mkfifo(path, 0600), 0);
    pair ends;
    CO_CHECK_EQ(co_await co_open(&ends.near, path, O_WRONLY, 0), -ENXIO);
    CO_CHECK_EQ(co_await co_open(&ends.far, path, O_RDONLY, 0), 0);
    CO_CHECK_EQ(co_await co_timeout(co_ms(2), co_read(ends.far, &byte, 1)), -ETIMEDOUT);
    CO_CHECK(co_await co_open(&ends.near, path, O_WRONLY, 0) == 0 && unlink(path) == 0);
    CO_CHECK_EQ(co_await co_read_at(ends.far, &byte, 1, 0), -ESPIPE);
    co_detach(co_spawn(pour(ends.near, 100000)));
    CO_CHECK_EQ(co_await drain(ends.far, 0), 100000);
    co_close(ends.far);
}

CO_TEST(a_file_is_sent_to_every_kind_of_stream_up_to_its_end)
{
    enum { SIZE = 6 * MEBIBYTE };
    co_io *file = new_file(SIZE);
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_job(size_t) reader = co_spawn(drain(ends.far, 3));
        CO_CHECK_EQ(co_await co_send_file(ends.near, file, 3, SIZE / 2), SIZE / 2);
        CO_CHECK_EQ(co_await co_send_file(ends.near, file, SIZE / 2 + 3, SIZE_MAX), SIZE / 2 - 3);
        CO_CHECK_EQ(co_await co_send_file(ends.near, ends.far, 0, 1), -ESPIPE);
        co_close(ends.near);
        CO_CHECK_EQ(co_await reader, SIZE - 3);
        co_close(ends.far);
    }
    co_close(file);
}

CO_TEST(a_file_is_sent_to_a_file_even_one_that_appends)
{
    enum { SIZE = 200000 };
    co_io *file = new_file(SIZE), *copy = new_file(0);
    CO_CHECK_EQ(co_await co_send_file(copy, file, 0, 1000), 1000);
    CO_CHECK_EQ(fcntl(co_io_fd(copy), F_SETFL, O_APPEND), 0);
    CO_CHECK_EQ(co_await co_send_file(copy, file, 1000, SIZE), SIZE - 1000);
    CO_CHECK_EQ(lseek(co_io_fd(copy), 0, SEEK_SET), 0);
    CO_CHECK_EQ(co_await drain(copy, 0), SIZE);
    close_pair((pair){file, copy});
}

CO_TEST(sending_goes_on_when_the_file_is_closed)
{
    enum { SIZE = 2 * MEBIBYTE };
    int before = count_descriptors();
    co_io *file = new_file(SIZE);
    pair ends = co_await make_pair(UNIX_SOCKET);
    co_job(ssize_t) sender = co_spawn(co_send_file(ends.near, file, 0, SIZE));
    co_await co_pause();
    co_close(file);
    co_job(size_t) reader = co_spawn(drain(ends.far, 0));
    CO_CHECK_EQ(co_await sender, SIZE);
    co_close(ends.near);
    CO_CHECK_EQ(co_await reader, SIZE);
    co_close(ends.far);
    CO_CHECK_EQ(count_descriptors(), before);
}
