/* modes.c: waits carry on when the loop changes how it asks the kernel: when it gets busy, and when
 * another loop starts to watch it. */
#include "fixture.h"
#include <pthread.h>
#include <sys/eventfd.h>

/* One wait of each shape that a back end knows. */
typedef struct {
    pair read, lean, foreign, full;
    co_io *listener, *accepted;
    char byte;
    co_reader reader;
    const char *data;
    co_job(ssize_t) reading, leaning, writing;
    co_job(int) polling, accepting;
} waits;

static co_task(void) start_waits(waits *all)
{
    all->read = co_await make_pair(TCP);
    all->lean = co_await make_pair(UNIX_SOCKET);
    all->foreign = co_await make_pair(PIPE);
    all->full = co_await make_pair(UNIX_SOCKET);
    all->reader = (co_reader){.io = all->lean.far};
    stuff(all->full.near);
    CO_CHECK_EQ(co_await co_shutdown(all->full.far), 0);
    all->listener = co_await listen_on_loopback();
    all->accepting = co_spawn(co_accept(all->listener, &all->accepted));
    all->reading = co_spawn(co_read(all->read.far, &all->byte, 1));
    all->leaning = co_spawn(co_read_some(&all->reader, &all->data));
    all->polling = co_spawn(co_ready(co_io_fd(all->foreign.far), POLLIN));
    all->writing = co_spawn(co_write(all->full.near, "x", 1));
    co_await let_them_park();
}

static void feed(const waits *all)
{
    char bytes[4096];
    CO_CHECK_EQ(write(co_io_fd(all->read.near), "a", 1), 1);
    CO_CHECK_EQ(write(co_io_fd(all->lean.near), "bc", 2), 2);
    CO_CHECK_EQ(write(co_io_fd(all->foreign.near), "d", 1), 1);
    while (recv(co_io_fd(all->full.far), bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
}

static co_task(void) finish_waits(waits *all)
{
    CO_CHECK(co_await all->reading == 1 && all->byte == 'a');
    CO_CHECK(co_await all->leaning == 2 && all->data[1] == 'c');
    CO_CHECK_EQ(co_await all->polling, POLLIN);
    CO_CHECK_EQ(co_await all->writing, 1);
    co_io *client;
    CO_CHECK_EQ(co_await co_connect(&client, address_of(all->listener)), 0);
    CO_CHECK_EQ(co_await all->accepting, 0);
    close_pair((pair){client, all->accepted});
    co_close(all->listener);
    co_reader_free(&all->reader);
    close_pair(all->read);
    close_pair(all->lean);
    close_pair(all->foreign);
    close_pair(all->full);
}

static co_task(void) be_busy(void)
{
    enum { CROWD = 20 };
    pair ends[CROWD];
    co_job(size_t) readers[CROWD];
    for (int i = 0; i < CROWD; i++) {
        ends[i] = co_await make_pair(UNIX_SOCKET);
        readers[i] = co_spawn(drain(ends[i].far, 0));
    }
    co_await let_them_park();
    for (int i = 0; i < CROWD; i++)
        co_close(ends[i].near);
    for (int i = 0; i < CROWD; i++) {
        CO_CHECK_EQ(co_await readers[i], 0);
        co_close(ends[i].far);
    }
}

CO_PLAIN_TEST(waits_go_on_when_a_quiet_loop_gets_busy)
{
    unsetenv("CAWAIT_BACKEND");
    waits all;
    co_wait(start_waits(&all));
    co_wait(be_busy());
    feed(&all);
    co_wait(finish_waits(&all));
}

static void step_until_idle(void)
{
    do
        co_loop_step();
    while (co_loop_timeout_ms() == 0 || poll(&(struct pollfd){co_loop_fd(), POLLIN, 0}, 1, 0));
}

static bool is_host_woken(void) { return poll(&(struct pollfd){co_loop_fd(), POLLIN, 0}, 1, 0); }

CO_PLAIN_TEST(waits_go_on_when_another_loop_takes_over)
{
    waits all;
    co_wait(start_waits(&all));
    step_until_idle();
    feed(&all);
    CO_CHECK(is_host_woken());
    step_until_idle();
    CO_CHECK_EQ(all.byte, 'a');
    co_wait(finish_waits(&all));
}

CO_PLAIN_TEST(a_host_may_ask_for_the_timeout_before_the_descriptor)
{
    waits all;
    co_wait(start_waits(&all));
    while (co_loop_timeout_ms() == 0)
        co_loop_step();
    CO_CHECK_EQ(write(co_io_fd(all.read.near), "a", 1), 1);
    CO_CHECK(is_host_woken());
    step_until_idle();
    CO_CHECK_EQ(all.byte, 'a');
    feed(&all);
    co_wait(finish_waits(&all));
}

static void *set_event(void *event)
{
    co_event_set(event);
    return NULL;
}

CO_PLAIN_TEST(another_thread_or_an_eventfd_wakes_the_host_at_once_every_time)
{
    for (int round = 0; round < 3; round++) {
        co_event event = {0};
        int fd = eventfd(0, EFD_CLOEXEC);
        co_job(int) waiting = co_spawn(co_event_wait(&event));
        co_job(int) polling = co_spawn(co_ready(fd, POLLIN));
        step_until_idle();
        pthread_t thread;
        CO_CHECK(!pthread_create(&thread, NULL, set_event, &event) && !pthread_join(thread, NULL));
        CO_CHECK(is_host_woken());
        step_until_idle();
        CO_CHECK(eventfd_write(fd, 1) == 0 && is_host_woken());
        CO_CHECK(co_wait(waiting) == 0 && co_wait(polling) == POLLIN);
        close(fd);
    }
}
