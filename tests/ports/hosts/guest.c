/* guest.c: cawait's loop inside a real host's. Only the descriptor and the timeout can wake the
 * host, so a lost wake-up hangs a test, and a descriptor that stays readable shows as turns. */
#include "host.h"
#include "test.h"
#include <cawait.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { PAUSE_MS = 20, FEW_TURNS = 30, MANY_BYTES = 4 << 20 };

static co_task(void) then_quit(co_task(void) task)
{
    co_await task;
    host_quit();
}

static void run_as_guest(co_task(void) task)
{
    host_turns = 0;
    co_detach(co_spawn(then_quit(task)));
    host_run();
    CO_CHECK(!co_loop_step());
}

#define GUEST_TEST(name)                                                                           \
    static co_task(void) name##_task(void);                                                        \
    CO_PLAIN_TEST(name) { run_as_guest(name##_task()); }                                           \
    static co_task(void) name##_task(void)

GUEST_TEST(the_host_sleeps_until_a_timer_is_due)
{
    int64_t start = co_now();
    CO_CHECK_EQ(co_await co_sleep(co_ms(PAUSE_MS)), 0);
    CO_CHECK(co_now() - start >= co_ms(PAUSE_MS).ns);
    CO_CHECK_EQ(co_await co_timeout(co_us(1500), co_sleep(co_forever())), -ETIMEDOUT);
    CO_CHECK(host_turns < FEW_TURNS);
}

static void send_byte(void *io) { CO_CHECK_EQ(write(co_io_fd(io), "x", 1), 1); }

GUEST_TEST(the_descriptor_wakes_the_host_for_a_socket_and_then_goes_quiet)
{
    co_io *near, *far;
    CO_CHECK_EQ(co_socket_pair(&near, &far), 0);
    co_defer co_close(near), co_close(far);
    for (int i = 0; i < 2; i++) {
        char byte;
        host_call_after(PAUSE_MS, send_byte, far);
        CO_CHECK_EQ(co_await co_read(near, &byte, 1), 1);
    }
    send_byte(far); /* which nobody reads */
    co_await co_sleep(co_ms(PAUSE_MS));
    CO_CHECK(host_turns < FEW_TURNS);
}

static void set_event(void *event) { co_event_set(event); }

static co_task(void) set_event_soon(co_event *event)
{
    co_await co_sleep(co_ms(1));
    co_event_set(event);
}

static void spawn_setter(void *event) { co_detach(co_spawn(set_event_soon(event))); }

GUEST_TEST(a_callback_of_the_host_can_wake_a_job_or_spawn_one)
{
    co_event woken = {0}, spawned = {0};
    host_call_after(PAUSE_MS, set_event, &woken);
    CO_CHECK_EQ(co_await co_event_wait(&woken), 0);
    host_call_after(PAUSE_MS, spawn_setter, &spawned);
    CO_CHECK_EQ(co_await co_timeout(co_seconds(100000), co_event_wait(&spawned)), 0);
    CO_CHECK(host_turns < FEW_TURNS);
}

static int doze(void *unused) { return (void)unused, usleep(PAUSE_MS * 1000); }
static co_task(int) identity(int n) { co_return n; }

GUEST_TEST(another_thread_wakes_the_host_every_time)
{
    CO_CHECK_EQ(co_await co_blocking(doze, NULL), 0);
    CO_CHECK(host_turns < FEW_TURNS);
    co_pool *pool = co_pool_new(1);
    for (int i = 0; i < 200; i++)
        CO_CHECK_EQ(co_await co_via(pool, identity(i)), i);
    co_pool_free(pool);
}

static void signal_self(void *unused) { (void)unused, kill(getpid(), SIGUSR1); }

GUEST_TEST(a_signal_and_the_end_of_a_child_wake_the_host)
{
    co_io *signals;
    CO_CHECK_EQ(co_signals_open(&signals, SIGUSR1), 0);
    co_defer co_close(signals);
    host_call_after(PAUSE_MS, signal_self, NULL);
    CO_CHECK_EQ(co_await co_signal_next(signals), SIGUSR1);

    co_process child;
    co_command command = {.argv = (const char *[]){"sh", "-c", "exit 7", NULL}};
    CO_CHECK_EQ(co_process_start(&child, &command), 0);
    co_defer co_process_close(&child);
    CO_CHECK_EQ(co_await co_process_wait(&child), 7);
}

static co_task(void) pour(co_io *listener)
{
    static char bytes[MANY_BYTES];
    co_io *io;
    CO_CHECK_EQ(co_await co_accept(listener, &io), 0);
    co_defer co_close(io);
    CO_CHECK_EQ(co_await co_write(io, bytes, sizeof bytes), sizeof bytes);
}

GUEST_TEST(a_connection_carries_more_than_its_buffers_hold)
{
    co_io *listener, *io;
    CO_CHECK_EQ(co_await co_listen(&listener, "127.0.0.1:0"), 0);
    co_defer co_close(listener);
    co_job(void) server = co_spawn(pour(listener));
    char text[8192];
    snprintf(text, sizeof text, "127.0.0.1:%d", co_io_port(listener));
    CO_CHECK_EQ(co_await co_connect(&io, text), 0);
    co_defer co_close(io);
    ssize_t total = 0;
    for (ssize_t size; (size = co_await co_read(io, text, sizeof text)) > 0;)
        total += size;
    CO_CHECK_EQ(total, MANY_BYTES);
    co_await server;
}

GUEST_TEST(a_job_that_is_always_ready_does_not_starve_the_host)
{
    co_event called = {0};
    host_call_after(2, set_event, &called);
    while (!co_event_is_set(&called))
        co_await co_pause();
}
