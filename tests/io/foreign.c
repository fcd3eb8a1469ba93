/* foreign.c: other code's descriptors and blocking functions. */
#include "fixture.h"
#include <limits.h>
#include <pthread.h>

CO_TEST(readiness_is_a_level_for_any_number_of_waiters)
{
    int fds[2];
    CO_CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
    co_job(int) first = co_spawn(co_ready(fds[0], POLLIN));
    co_job(int) second = co_spawn(co_ready(fds[0], POLLIN));
    co_await let_them_park();
    CO_CHECK_EQ(co_await co_ready(fds[0], POLLIN | POLLOUT), POLLOUT);
    CO_CHECK_EQ(write(fds[1], "x", 1), 1);
    CO_CHECK(co_await first == POLLIN && co_await second == POLLIN);
    CO_CHECK_EQ(co_await co_ready(fds[0], POLLIN), POLLIN);
    CO_CHECK_EQ(fcntl(fds[0], F_GETFL) & O_NONBLOCK, 0);
    close(fds[1]);
    CO_CHECK_EQ(co_await co_ready(fds[0], 0), POLLHUP);
    close(fds[0]);
    CO_CHECK_EQ(co_await co_ready(fds[0], POLLIN), -EBADF);
    CO_CHECK_EQ(co_await co_ready(-1, POLLIN), -EBADF);
    CO_CHECK_EQ(co_await co_ready(INT_MAX, POLLIN), -EBADF);
}

CO_TEST(readiness_arrives_however_many_turns_the_wait_has_lasted)
{
    enum { WAITS = 7 };
    pair ends[WAITS];
    co_job(int) waits[WAITS];
    for (int i = 0; i < WAITS; i++)
        ends[i] = co_await make_pair(UNIX_SOCKET);
    for (int i = 0; i < WAITS; i++)
        waits[i] = co_spawn(co_ready(co_io_fd(ends[i].far), POLLIN));
    co_await co_pause();
    co_cancel(waits[2]);
    for (int i = 0; i < WAITS; i++) {
        CO_CHECK_EQ(write(co_io_fd(ends[i].near), "x", 1), 1);
        CO_CHECK_EQ(co_await waits[i], i == 2 ? -ECANCELED : POLLIN);
        close_pair(ends[i]);
    }
}

CO_TEST(a_number_closed_unseen_and_reused_has_no_past)
{
    int old[2], fresh[2];
    CO_CHECK(pipe(old) == 0 && pipe(fresh) == 0);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_ready(old[0], POLLIN)), -ETIMEDOUT);
    int survivor = dup(old[0]); /* keeps the old file, and any registration, alive */
    CO_CHECK_EQ(dup2(fresh[0], old[0]), old[0]);
    co_job(int) waiter = co_spawn(co_timeout(co_ms(5), co_ready(old[0], POLLIN)));
    co_await co_pause();
    CO_CHECK_EQ(write(old[1], "x", 1), 1);
    CO_CHECK_EQ(co_await waiter, -ETIMEDOUT);
    CO_CHECK_EQ(write(fresh[1], "x", 1), 1);
    CO_CHECK_EQ(co_await co_ready(old[0], POLLIN), POLLIN);
    close(survivor);
}

CO_TEST(a_co_ios_own_descriptor_can_be_polled_between_reads)
{
    pair ends = co_await make_pair(TCP);
    char text[8];
    for (int round = 0; round < 3; round++) {
        co_job(ssize_t) reader = co_spawn(co_read(ends.far, text, sizeof text));
        co_await let_them_park();
        CO_CHECK_EQ(co_await co_ready(co_io_fd(ends.far), POLLOUT), POLLOUT);
        CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), 1);
        CO_CHECK_EQ(co_await reader, 1);
        CO_CHECK_EQ(co_await co_write(ends.near, "y", 1), 1);
        CO_CHECK_EQ(co_await co_ready(co_io_fd(ends.far), POLLIN), POLLIN);
        CO_CHECK_EQ(co_await co_read(ends.far, text, sizeof text), 1);
    }
    close_pair(ends);
}

CO_TEST(poll_reports_what_the_system_call_would)
{
    int quiet[2], loud[2];
    CO_CHECK(pipe(quiet) == 0 && pipe(loud) == 0);
    struct pollfd fds[] = {{quiet[0], POLLIN, -1}, {-1, POLLIN, -1}, {loud[0], POLLIN, -1}};
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_poll(fds, 3)), -ETIMEDOUT);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_poll(NULL, 0)), -ETIMEDOUT);
    co_job(int) waiter = co_spawn(co_poll(fds, 3));
    co_await let_them_park();
    CO_CHECK_EQ(write(loud[1], "x", 1), 1);
    CO_CHECK_EQ(co_await waiter, 1);
    CO_CHECK(!fds[0].revents && !fds[1].revents && fds[2].revents == POLLIN);

    co_io *file = new_file(0);
    fds[0].fd = co_io_fd(file);
    fds[1].fd = 1000000;
    CO_CHECK_EQ(co_await co_poll(fds, 3), 3);
    CO_CHECK(fds[0].revents == POLLIN && fds[1].revents == POLLNVAL && fds[2].revents == POLLIN);
    co_close(file);
}

static int meet(void *barrier) { return pthread_barrier_wait(barrier), 1; }
static int give_back(void *value) { return *(int *)value; }

CO_TEST(blocking_functions_run_side_by_side_and_give_any_result)
{
    enum { CALLS = 40 };
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, CALLS);
    co_job(int) jobs[CALLS];
    for (int i = 0; i < CALLS; i++)
        jobs[i] = co_spawn(co_blocking(meet, &barrier));
    for (int i = 0; i < CALLS; i++)
        CO_CHECK_EQ(co_await jobs[i], 1);
    int values[] = {0, INT_MIN, INT_MAX, -0x10000};
    for (int i = 0; i < 4; i++)
        CO_CHECK_EQ(co_await co_blocking(give_back, &values[i]), values[i]);
}

struct gate {
    sem_t entered, opened;
};

static int pass(void *argument)
{
    struct gate *gate = argument;
    sem_post(&gate->entered);
    block_on(&gate->opened);
    return 7;
}

CO_TEST(a_cancelled_blocking_call_that_has_begun_gives_its_result)
{
    struct gate gate;
    sem_init(&gate.entered, 0, 0);
    sem_init(&gate.opened, 0, 0);
    co_job(int) job = co_spawn(co_blocking(pass, &gate));
    co_await co_pause();
    block_on(&gate.entered);
    co_cancel(job);
    co_await co_pause();
    sem_post(&gate.opened);
    CO_CHECK_EQ(co_await job, 7);
}
