/* streams.c: reading, writing and closing, on every kind of stream. */
#include "fixture.h"
#include <signal.h>
#include <time.h>

CO_TEST(every_kind_of_stream_carries_its_bytes_and_then_ends)
{
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_job(void) writer = co_spawn(pour(ends.near, 5 * MEBIBYTE + 1));
        CO_CHECK_EQ(co_await drain(ends.far, 0), 5 * MEBIBYTE + 1);
        co_await writer;
        co_close(ends.far);
    }
}

CO_PLAIN_TEST(a_plain_thread_can_wait_for_io)
{
    pair ends = co_wait(make_pair(TCP));
    char text[8] = "";
    CO_CHECK_EQ(co_wait(co_write(ends.near, "hello", 5)), 5);
    CO_CHECK_EQ(co_wait(co_read(ends.far, text, sizeof text)), 5);
    CO_CHECK_STR(text, "hello");
    CO_CHECK_EQ(co_wait(co_timeout(co_ms(1), co_read(ends.far, text, 1))), -ETIMEDOUT);
    close_pair(ends);
}

static void *echo_with_blocking_style(void *io)
{
    char buffer[4000];
    for (ssize_t size; (size = co_wait(co_read(io, buffer, sizeof buffer))) > 0;)
        CO_CHECK_EQ(co_wait(co_write(io, buffer, size)), size);
    co_close(io);
    return NULL;
}

static co_task(void) write_and_shut_down(co_io *io, size_t size)
{
    char *bytes = new_pattern(size);
    CO_CHECK_EQ(co_await co_write(io, bytes, size), size);
    CO_CHECK_EQ(co_await co_shutdown(io), 0);
    free(bytes);
}

CO_TEST(a_fiber_can_wait_for_io)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    co_job(void *) fiber = co_spawn_fiber(echo_with_blocking_style, ends.far, 0);
    co_job(void) writer = co_spawn(write_and_shut_down(ends.near, MEBIBYTE));
    CO_CHECK_EQ(co_await drain(ends.near, 0), MEBIBYTE);
    co_await writer;
    co_await fiber;
    co_close(ends.near);
}

/* As under a very short timeout, which may fire before the kernel has heard of the read. */
CO_TEST(a_read_that_keeps_being_stopped_still_gets_what_is_there)
{
    pair ends = co_await make_pair(TCP);
    char text[8];
    for (int round = 0; round < 3; round++) {
        CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
        ssize_t result = -ECANCELED;
        while (result == -ECANCELED) {
            co_task(ssize_t) read = co_as_task(co_read(ends.far, text, sizeof text));
            co_start(read, NULL, NULL);
            result = co_done(read) ? co_result(read) : -ECANCELED;
            co_destroy(read);
        }
        CO_CHECK_EQ(result, 1);
    }
    close_pair(ends);
}

CO_TEST(nothing_to_move_gives_zero_and_null_gives_ebadf)
{
    pair ends = co_await make_pair(TCP);
    char byte;
    CO_CHECK_EQ(co_await co_read(ends.far, &byte, 0), 0);
    CO_CHECK_EQ(co_await co_write(ends.near, NULL, 0), 0);
    CO_CHECK_EQ(co_await co_writev(ends.near, NULL, 0), 0);
    CO_CHECK_EQ(co_await co_read(NULL, &byte, 1), -EBADF);
    CO_CHECK_EQ(co_await co_write(ends.near, NULL, 1), -EFAULT);
    co_close(NULL);
    close_pair(ends);
}

CO_TEST(writev_takes_any_number_of_pieces_of_any_size)
{
    enum { PIECES = 3000 };
    static struct iovec pieces[PIECES];
    char *bytes = new_pattern((size_t)PIECES * 2000);
    size_t total = 0;
    for (size_t i = 0; i < PIECES; total += pieces[i++].iov_len)
        pieces[i] = (struct iovec){bytes + total, i % 5 ? i * 7 % 2000 : 0};
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_job(size_t) reader = co_spawn(drain(ends.far, 0));
        CO_CHECK_EQ(co_await co_writev(ends.near, pieces, PIECES), total);
        co_close(ends.near);
        CO_CHECK_EQ(co_await reader, total);
        co_close(ends.far);
    }
    free(bytes);
}

CO_TEST(writes_from_several_jobs_come_out_whole_and_in_order)
{
    enum { WRITERS = 5, SIZE = MEBIBYTE };
    pair ends = co_await make_pair(UNIX_SOCKET);
    char *bytes = new_pattern((size_t)WRITERS * SIZE);
    co_job(ssize_t) writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        writers[i] = co_spawn(co_write(ends.near, bytes + i * SIZE, SIZE));
    co_job(int) ending = co_spawn(co_shutdown(ends.near));
    co_await let_them_park();
    CO_CHECK_EQ(co_await drain(ends.far, 0), WRITERS * SIZE);
    for (int i = 0; i < WRITERS; i++)
        CO_CHECK_EQ(co_await writers[i], SIZE);
    CO_CHECK_EQ(co_await ending, 0);
    close_pair(ends);
    free(bytes);
}

CO_TEST(a_reader_and_a_writer_on_one_socket_both_finish)
{
    enum { SIZE = 12 * MEBIBYTE };
    pair ends = co_await make_pair(TCP);
    co_job(void) out = co_spawn(write_and_shut_down(ends.near, SIZE));
    co_job(void) back = co_spawn(write_and_shut_down(ends.far, SIZE));
    co_job(size_t) there = co_spawn(drain(ends.far, 0));
    CO_CHECK_EQ(co_await drain(ends.near, 0), SIZE);
    CO_CHECK_EQ(co_await there, SIZE);
    co_await out;
    co_await back;
    close_pair(ends);
}

static long cpu_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

CO_TEST(waiting_to_write_to_a_half_closed_peer_does_not_spin)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    CO_CHECK_EQ(co_await co_shutdown(ends.far), 0);
    size_t size = stuff(ends.near);
    char more[2];
    fill_pattern(more, size, 2);
    struct iovec pieces[] = {{more, 1}, {more + 1, 1}};
    long before = cpu_ms();
    CO_CHECK_EQ(co_await co_timeout(co_ms(60), co_write(ends.near, more, 2)), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_timeout(co_ms(60), co_writev(ends.near, pieces, 2)), -ETIMEDOUT);
    CO_CHECK(cpu_ms() - before < 30);

    co_job(ssize_t) writer = co_spawn(co_write(ends.near, more, 2));
    co_await let_them_park();
    co_job(size_t) reader = co_spawn(drain(ends.far, 0));
    CO_CHECK_EQ(co_await writer, 2);
    co_close(ends.near);
    CO_CHECK_EQ(co_await reader, size + 2);
    co_close(ends.far);
}

/* Epoll skips the read that would follow a short one, which must not hide an end that came with
 * the bytes. */
CO_TEST(an_end_that_arrives_with_the_last_bytes_is_seen)
{
    pair ends = co_await make_pair(TCP);
    co_job(size_t) reader = co_spawn(drain(ends.far, 0));
    co_await let_them_park();
    char bytes[10];
    fill_pattern(bytes, 0, sizeof bytes);
    CO_CHECK_EQ(write(co_io_fd(ends.near), bytes, sizeof bytes), sizeof bytes);
    co_close(ends.near);
    CO_CHECK_EQ(co_await reader, sizeof bytes);
    co_close(ends.far);
}

CO_TEST(bytes_behind_an_urgent_mark_are_read)
{
    pair ends = co_await make_pair(TCP);
    char text[8];
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, text, sizeof text));
    co_await let_them_park();
    CO_CHECK_EQ(send(co_io_fd(ends.near), "ab!", 3, MSG_OOB), 3);
    CO_CHECK_EQ(send(co_io_fd(ends.near), "cd", 2, 0), 2);
    for (ssize_t size = co_await reader; size < 4;)
        size += co_await co_read(ends.far, text + size, sizeof text - size);
    CO_CHECK(memcmp(text, "abcd", 4) == 0);
    close_pair(ends);
}

static void send_with_descriptor(co_io *io, char byte)
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &(int){STDERR_FILENO}, sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    CO_CHECK_EQ(sendmsg(co_io_fd(io), &message, 0), 1);
}

CO_TEST(bytes_behind_a_passed_descriptor_are_read)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    char text[8];
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, text, sizeof text));
    co_await let_them_park();
    send_with_descriptor(ends.near, 'a');
    CO_CHECK_EQ(write(co_io_fd(ends.near), "bc", 2), 2);
    CO_CHECK_EQ(co_await reader, 1);
    CO_CHECK_EQ(co_await co_read(ends.far, text, sizeof text), 2);
    close_pair(ends);
}

CO_TEST(closing_fails_every_waiter_and_the_next_socket_hears_nothing_old)
{
    pair old = co_await make_pair(UNIX_SOCKET);
    int number = co_io_fd(old.far), survivor = dup(number);
    char byte = 0;
    stuff(old.far);
    co_job(ssize_t) waiters[] = {co_spawn(co_read(old.far, &byte, 1)),
                                 co_spawn(co_read(old.far, &byte, 1)),
                                 co_spawn(co_write(old.far, "x", 1))};
    co_await let_them_park();
    co_close(old.far);
    pair fresh = co_await make_pair(UNIX_SOCKET);
    CO_CHECK_EQ(co_io_fd(fresh.far), number);
    co_job(ssize_t) reader = co_spawn(co_read(fresh.far, &byte, 1));
    CO_CHECK_EQ(co_await co_write(old.near, "o", 1), 1);
    for (int i = 0; i < 3; i++)
        CO_CHECK_EQ(co_await waiters[i], -EBADF);
    co_await let_them_park();
    CO_CHECK_EQ(byte, 0);

    CO_CHECK_EQ(co_await co_write(fresh.near, "n", 1), 1);
    CO_CHECK_EQ(co_await reader, 1);
    CO_CHECK_EQ(byte, 'n');
    CO_CHECK(read(survivor, &byte, 1) == 1 && byte == 'o');
    close(survivor);
    close_pair(fresh);
    co_close(old.near);
}

static co_task(ssize_t) read_then_close_both(co_io *own, co_io *other)
{
    char byte;
    ssize_t count = co_await co_read(own, &byte, 1);
    if (count != -EBADF) {
        co_close(own);
        co_close(other);
    }
    co_return count;
}

CO_TEST(a_reader_that_is_woken_but_has_not_run_still_learns_of_a_close)
{
    pair first = co_await make_pair(UNIX_SOCKET), second = co_await make_pair(UNIX_SOCKET);
    co_job(ssize_t) one = co_spawn(read_then_close_both(first.far, second.far));
    co_job(ssize_t) two = co_spawn(read_then_close_both(second.far, first.far));
    co_await let_them_park();
    CO_CHECK_EQ(write(co_io_fd(first.near), "x", 1) + write(co_io_fd(second.near), "x", 1), 2);
    CO_CHECK_EQ(co_await one + co_await two, 1 - EBADF);
    co_close(first.near);
    co_close(second.near);
}

CO_TEST(a_writer_that_is_part_way_learns_of_a_close_unless_it_was_cancelled)
{
    static char bytes[8 * MEBIBYTE];
    for (int is_cancelled = 0; is_cancelled < 2; is_cancelled++) {
        pair ends = co_await make_pair(UNIX_SOCKET);
        co_job(ssize_t) writer = co_spawn(co_write(ends.near, bytes, sizeof bytes));
        co_await let_them_park();
        if (is_cancelled)
            co_cancel(writer);
        co_close(ends.near);
        ssize_t result = co_await writer;
        CO_CHECK(is_cancelled ? result > 0 : result == -EBADF);
        co_close(ends.far);
    }
}

CO_TEST(the_peer_sees_the_end_as_soon_as_close_returns)
{
    pair ends = co_await make_pair(UNIX_SOCKET);
    char byte;
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, &byte, 1));
    co_await let_them_park();
    co_close(ends.far);
    CO_CHECK_EQ(recv(co_io_fd(ends.near), &byte, 1, MSG_DONTWAIT), 0);
    CO_CHECK_EQ(co_await reader, -EBADF);
    co_close(ends.near);
}

CO_TEST(writing_to_a_reader_that_has_gone_gives_epipe_and_no_signal)
{
    co_io *file = new_file(100);
    signal(SIGPIPE, SIG_DFL);
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_close(ends.far);
        ssize_t result;
        while ((result = co_await co_write(ends.near, "x", 1)) == 1)
            continue;
        CO_CHECK_EQ(result, -EPIPE);
        struct iovec pieces[] = {{"x", 1}, {"y", 1}};
        CO_CHECK_EQ(co_await co_writev(ends.near, pieces, 2), -EPIPE);
        CO_CHECK_EQ(co_await co_send_file(ends.near, file, 0, 100), -EPIPE);
        co_close(ends.near);
    }
    sigset_t set;
    CO_CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && !sigismember(&set, SIGPIPE));
    CO_CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
    co_close(file);
}

CO_TEST(a_write_cancelled_part_way_gives_the_count_that_arrives)
{
    enum { SIZE = 24 * MEBIBYTE };
    char *bytes = new_pattern(SIZE);
    for (int kind = 0; kind < STREAM_KINDS; kind++) {
        pair ends = co_await make_pair(kind);
        co_job(ssize_t) writer = co_spawn(co_write(ends.near, bytes, SIZE));
        co_await let_them_park();
        co_cancel(writer);
        ssize_t count = co_await writer;
        CO_CHECK(count > 0 && count < SIZE);
        co_close(ends.near);
        CO_CHECK_EQ(co_await drain(ends.far, 0), count);
        co_close(ends.far);
    }
    free(bytes);
}

CO_TEST(a_job_that_is_cancelled_first_takes_nothing)
{
    pair ends = co_await make_pair(TCP);
    char byte = 0;
    CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, &byte, 1));
    co_cancel(reader);
    CO_CHECK_EQ(co_await reader, -ECANCELED);
    CO_CHECK_EQ(byte, 0);
    CO_CHECK_EQ(co_await co_read(ends.far, &byte, 1), 1);
    close_pair(ends);
}

/* More reads than the submission queue holds: some are with the kernel, and some not yet. */
CO_TEST(the_kernel_never_writes_to_the_buffer_of_a_destroyed_read)
{
    enum { READS = 400 };
    static pair ends[READS];
    static co_task(ssize_t) reads[READS];
    static char buffers[READS];
    for (int i = 0; i < READS; i++) {
        ends[i] = co_await make_pair(UNIX_SOCKET);
        reads[i] = co_as_task(co_read(ends[i].far, &buffers[i], 1));
    }
    for (int i = 0; i < READS; i++) {
        co_start(reads[i], NULL, NULL);
        if (i % 2)
            CO_CHECK_EQ(write(co_io_fd(ends[i].near), "x", 1), 1);
    }
    for (int i = READS; i-- > 0; buffers[i] = '-')
        co_destroy(reads[i]);
    for (int i = 0; i < READS; i += 2)
        CO_CHECK_EQ(write(co_io_fd(ends[i].near), "x", 1), 1);
    for (int i = 0; i < READS; i++) {
        char byte = 0;
        CO_CHECK_EQ(co_await co_read(ends[i].far, &byte, 1), 1);
        CO_CHECK(byte == 'x' && buffers[i] == '-');
        close_pair(ends[i]);
    }
}

CO_TEST(a_slow_reader_holds_its_sender_back_and_starves_nobody)
{
    pair slow = co_await make_pair(UNIX_SOCKET), other = co_await make_pair(UNIX_SOCKET);
    char byte;
    co_job(ssize_t) first = co_spawn(co_read(slow.far, &byte, 1));
    co_await let_them_park();
    size_t sent = stuff(slow.near);
    CO_CHECK_EQ(co_await first, 1);
    for (int i = 0; i < 1000; i++) {
        CO_CHECK_EQ(co_await co_write(other.near, "x", 1), 1);
        CO_CHECK_EQ(co_await co_read(other.far, &byte, 1), 1);
    }
    CO_CHECK_EQ(stuff(slow.near), 0); /* nothing was read ahead */
    co_close(slow.near);
    CO_CHECK_EQ(co_await drain(slow.far, 1), sent - 1);
    co_close(slow.far);
    close_pair(other);
}

static co_task(void) read_zeros(co_io *zero)
{
    char byte;
    while (co_await co_read(zero, &byte, 1) == 1)
        continue;
}

CO_TEST(a_stream_that_is_always_ready_lets_others_run)
{
    co_io *zero;
    CO_CHECK_EQ(co_await co_open(&zero, "/dev/zero", O_RDONLY, 0), 0);
    co_job(void) hog = co_spawn(read_zeros(zero));
    CO_CHECK_EQ(co_await co_sleep(co_ms(2)), 0);
    co_cancel(hog);
    co_await hog;
    co_close(zero);
}

CO_TEST(a_borrowed_descriptor_keeps_its_flags)
{
    int fds[2];
    CO_CHECK_EQ(pipe(fds), 0);
    co_io *io;
    char byte;
    CO_CHECK_EQ(co_io_dup(&io, fds[0]), 0);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_read(io, &byte, 1)), -ETIMEDOUT);
    CO_CHECK_EQ(fcntl(fds[0], F_GETFL) & O_NONBLOCK, 0);
    co_close(io);
    CO_CHECK(close(fds[0]) == 0 && close(fds[1]) == 0);
    CO_CHECK_EQ(co_io_from_fd(&io, fds[0]), -EBADF);
}
