/* dump.c: co_dump where it is hardest. debugger.py checks a whole listing. */
#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char text[1 << 16];

static void take_dump(void)
{
    FILE *file = tmpfile();
    int error = co_dump(fileno(file));
    if (error == -ENOSYS || error == -EPERM)
        co_test_skip("there is no process_vm_readv");
    CO_CHECK_EQ(error, 0);
    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
}

static co_task(void) descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        co_await descend(depth - 1);
    else
        co_await co_sleep(co_ms(1000000));
}

CO_TEST(a_long_chain_shows_its_innermost_frames_and_counts_the_rest)
{
    co_detach(co_spawn(descend(999)));
    co_await co_settle();
    take_dump();
    CO_CHECK(strstr(text, "job descend waits\n    in descend at dump.c:29, on co_sleep\n"));
    CO_CHECK(strstr(text, "    in descend at dump.c:27\n    and 968 more\n"));
}

CO_TEST(a_failed_write_is_returned_and_errno_is_kept)
{
    take_dump();
    errno = EDOM;
    CO_CHECK_EQ(co_dump(-1), -EBADF);
    CO_CHECK_EQ(errno, EDOM);
    co_return;
}

static co_task(void) hog(void)
{
    take_dump();
    co_return;
}

CO_TEST(a_job_that_has_never_waited_is_listed)
{
    co_await co_spawn(hog());
    CO_CHECK(strstr(text, "  job hog is running\n    in hog\n"));
    co_pool *pool = co_pool_new(1);
    co_await co_spawn_on(pool, hog());
    CO_CHECK(strstr(text, "  job hog is running\n    in hog\n"));
    co_pool_free(pool);
}

static co_task(void) churn(int depth) /* NOLINT(misc-no-recursion) */
{
    co_set_name(depth % 2 ? "odd" : NULL);
    co_await co_pause();
    co_scope (s) {
        for (int i = 0; i < depth; i++)
            co_spawn_in(s, churn(depth - 1));
    }
}

static co_task(void) churn_until_cancelled(void)
{
    while (co_await co_pause() == 0)
        co_await churn(4);
}

CO_TEST(jobs_that_come_and_go_on_other_threads_do_it_no_harm)
{
    co_pool *pool = co_pool_new(2);
    co_job(void) job = co_spawn_on(pool, churn_until_cancelled());
    for (int seen = 0; seen < 100; seen += strstr(text, "pool:\n  job ") != NULL)
        take_dump();
    co_cancel(job);
    co_await job;
    co_pool_free(pool);
    take_dump();
    CO_CHECK(!strstr(text, "pool:"));
}

static void expect(const char *format, const char *call)
{
    char wanted[128];
    snprintf(wanted, sizeof wanted, format, call);
    if (!strstr(text, wanted))
        CO_FAIL("no \"%s\" in:\n%s", wanted, text);
}

/* Things that no wait on them can get past. */
static struct {
    co_chan(int) empty;
    co_chan(int) full;
    co_future(int) future;
    co_mutex mutex;
    co_rwlock lock;
    co_semaphore semaphore;
    co_event event;
    co_latch latch;
    co_cond cond;
    co_interval interval;
    co_io *silent, *peer, *listener;
    co_reader readers[3];
} stuck;

static co_io *made;
static const char *piece;
static char byte;

#define WAITS_THAT_PARK(X)                                                                         \
    X(co_chan_recv, stuck.empty, NULL)                                                             \
    X(co_chan_send, stuck.full, 1)                                                                 \
    X(co_future_get, stuck.future, NULL)                                                           \
    X(co_mutex_lock, &stuck.mutex)                                                                 \
    X(co_rwlock_read, &stuck.lock)                                                                 \
    X(co_rwlock_write, &stuck.lock)                                                                \
    X(co_semaphore_acquire, &stuck.semaphore, 1)                                                   \
    X(co_event_wait, &stuck.event)                                                                 \
    X(co_latch_wait, &stuck.latch)                                                                 \
    X(co_select, NULL, co_event_wait(&stuck.event))                                                \
    X(co_sleep, co_forever())                                                                      \
    X(co_tick, &stuck.interval)                                                                    \
    X(co_read, stuck.silent, &byte, 1)                                                             \
    X(co_read_some, &stuck.readers[0], &piece)                                                     \
    X(co_read_line, &stuck.readers[1], &piece, 1)                                                  \
    X(co_read_exactly, &stuck.readers[2], &byte, 1)                                                \
    X(co_accept, stuck.listener, &made)                                                            \
    X(co_ready, co_io_fd(stuck.peer), POLLIN)

#define DEFINE_AWAITER(call, ...)                                                                  \
    static co_task(void) await_##call(void) { co_await call(__VA_ARGS__); }
WAITS_THAT_PARK(DEFINE_AWAITER)

static co_task(void) set_up_stuck(void)
{
    stuck.empty = co_chan_new(int, 0);
    stuck.full = co_chan_new(int, 0);
    stuck.future = co_future_new(int);
    co_mutex_try_lock(&stuck.mutex);
    co_rwlock_try_write(&stuck.lock);
    co_latch_init(&stuck.latch, 1);
    stuck.interval = co_interval_every(co_seconds(100000));
    CO_CHECK_EQ(co_socket_pair(&stuck.silent, &stuck.peer), 0);
    CO_CHECK_EQ(co_await co_listen(&stuck.listener, "127.0.0.1:0"), 0);
    for (int i = 0; i < 3; i++)
        stuck.readers[i].io = stuck.silent;
}

/* Leaves the dump of the parked task in `text`. */
static co_task(void) dump_parked(co_task(void) task)
{
    co_job(void) job = co_spawn(task);
    co_await co_settle();
    take_dump();
    co_cancel(job);
    co_await job;
}

CO_TEST(a_wait_is_named_for_its_call_whether_awaited_or_made_a_task)
{
    static ssize_t count;
    co_await set_up_stuck();
#define CHECK_AWAITED(call, ...)                                                                   \
    co_await dump_parked(await_##call());                                                          \
    expect(", on %s\n", #call);
    WAITS_THAT_PARK(CHECK_AWAITED)

    co_await dump_parked(co_into(&count, co_read(stuck.silent, &byte, 1)));
    expect("    on %s\n", "co_read");
    co_await dump_parked(co_timeout(co_forever(), await_co_mutex_lock()));
    expect(", on %s\n    in co_timeout\n", "co_mutex_lock");
    co_await dump_parked(co_via(co_loop_current(), await_co_sleep()));
    expect("    in %s\n", "co_via");
}

/* Each is cancelled before it starts, and so never looks at its arguments. */
CO_TEST(a_job_that_runs_one_call_is_named_for_it)
{
    static co_process process;
    co_await set_up_stuck();
#define CHECK_SPAWNED(call, ...)                                                                   \
    {                                                                                              \
        __auto_type job = co_spawn(call(__VA_ARGS__));                                             \
        take_dump();                                                                               \
        expect("job %s has not started\n", #call);                                                 \
        co_cancel(job);                                                                            \
        co_await job;                                                                              \
    }
    WAITS_THAT_PARK(CHECK_SPAWNED)
    CHECK_SPAWNED(co_cond_wait, &stuck.cond, &stuck.mutex)
    CHECK_SPAWNED(co_move_to, co_loop_current())
    CHECK_SPAWNED(co_write, NULL, "", 0)
    CHECK_SPAWNED(co_writev, NULL, NULL, 0)
    CHECK_SPAWNED(co_shutdown, NULL)
    CHECK_SPAWNED(co_listen, &made, "")
    CHECK_SPAWNED(co_connect, &made, "")
    CHECK_SPAWNED(co_udp_bind, &made, "")
    CHECK_SPAWNED(co_udp_connect, &made, "")
    CHECK_SPAWNED(co_send_to, NULL, "", 0, NULL)
    CHECK_SPAWNED(co_recv_from, NULL, &byte, 1, NULL)
    CHECK_SPAWNED(co_resolve, "", NULL, 0)
    CHECK_SPAWNED(co_open, &made, "", 0, 0)
    CHECK_SPAWNED(co_read_at, NULL, &byte, 1, 0)
    CHECK_SPAWNED(co_write_at, NULL, "", 0, 0)
    CHECK_SPAWNED(co_file_sync, NULL)
    CHECK_SPAWNED(co_file_stat, NULL, NULL)
    CHECK_SPAWNED(co_stat, "", NULL)
    CHECK_SPAWNED(co_send_file, NULL, NULL, 0, 0)
    CHECK_SPAWNED(co_poll, NULL, 0)
    CHECK_SPAWNED(co_blocking, NULL, NULL)
    CHECK_SPAWNED(co_blocking_or_discard, NULL, NULL, free)
    CHECK_SPAWNED(co_signal_next, NULL)
    CHECK_SPAWNED(co_process_wait, &process)
}
