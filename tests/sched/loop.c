/* loop.c: the loop as a whole: inside another, across a fork, deadlocked, shuffled and watched. */
#include "common.h"
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pthread_t thread;
} woken_by_thread;

static void *wake_handle(void *handle)
{
    usleep(2000);
    co_wake(handle);
    return NULL;
}

static bool woken_by_thread_await_ready(woken_by_thread *self) { return (void)self, false; }
static void woken_by_thread_await_suspend(woken_by_thread *self, co_handle handle)
{
    CO_CHECK_EQ(pthread_create(&self->thread, NULL, wake_handle, handle), 0);
}
static void woken_by_thread_await_resume(woken_by_thread *self)
{
    pthread_join(self->thread, NULL);
}

static co_task(void) sleep_and_be_woken(void)
{
    pthread_t home = this_thread();
    co_await co_ms(2);
    note('s');
    co_await (woken_by_thread){0};
    CO_CHECK(pthread_equal(this_thread(), home));
    note('w');
}

CO_TEST(a_wake_from_another_thread_ends_the_loops_sleep)
{
    co_await sleep_and_be_woken();
    CO_CHECK_STR(trail, "sw");
}

static void finished(co_handle task, void *flag)
{
    co_destroy(task);
    *(bool *)flag = true;
}

CO_PLAIN_TEST(a_host_loop_needs_only_the_descriptor_and_the_timeout)
{
    bool done = false;
    struct pollfd watch = {.fd = co_loop_fd(), .events = POLLIN};
    CO_CHECK(watch.fd >= 0);
    CO_CHECK_EQ(co_loop_timeout_ms(), -1);
    co_detach(co_spawn(mark('j')));
    CO_CHECK_EQ(co_loop_timeout_ms(), 0);
    co_start(sleep_and_be_woken(), finished, &done);
    int turns = 0;
    while (!done) {
        turns++;
        (void)poll(&watch, 1, co_loop_timeout_ms());
        co_loop_step();
    }
    CO_CHECK_STR(trail, "jsw");
    CO_CHECK(turns < 20);
    CO_CHECK(!co_loop_step());
}

static co_task(void) pause_for_ever(void)
{
    while (co_await co_pause() == 0)
        continue;
}

CO_PLAIN_TEST(a_step_returns_though_a_job_is_always_ready)
{
    co_job(void) job = co_spawn(pause_for_ever());
    CO_CHECK(co_loop_step());
    CO_CHECK_EQ(co_loop_timeout_ns(), 0);
    co_cancel(job);
    co_wait(job);
}

CO_TEST(an_idle_loop_does_not_tick)
{
    struct rusage before, after;
    co_detach(co_spawn(co_seconds(INT64_C(365) * 24 * 3600)));
    getrusage(RUSAGE_SELF, &before);
    co_await co_ms(100);
    getrusage(RUSAGE_SELF, &after);
    CO_CHECK(after.ru_nvcsw - before.ru_nvcsw < 8);
}

static co_task(void) forgotten(void)
{
    CO_CHECK_EQ(co_set_name("the janitor"), 0);
    co_await co_suspend_always();
}

static co_task(void) wait_in_vain(void)
{
    co_scope (s) {
        co_spawn_in(s, forgotten());
    }
}

CO_PLAIN_TEST(a_deadlock_is_reported_with_who_waits_where)
{
    co_test_skip_if_emulated("qemu does not show the count of threads");
    if (SANITIZED)
        co_test_skip("a sanitizer may have a thread of its own");
    CO_CHECK_ABORTS("job the janitor waits\n      in forgotten at ", co_run(wait_in_vain()));
}

CO_PLAIN_TEST(on_the_virtual_clock_waiting_for_ever_is_a_deadlock)
{
    co_test_skip_if_emulated("qemu does not show the count of threads");
    if (SANITIZED)
        co_test_skip("a sanitizer may have a thread of its own");
    CO_CHECK_ABORTS("can never be woken", co_virtual_clock(), (void)co_run(co_forever()));
}

static void deadlock_after_using_a_pool(void)
{
    co_pool *pool = co_pool_new(1);
    CO_CHECK_EQ(co_wait(co_via(pool, co_timeout(co_seconds(3600), co_ms(1)))), 0);
    co_pool_free(pool);
    co_run(wait_in_vain());
}

CO_PLAIN_TEST(an_idle_service_thread_does_not_hide_a_deadlock)
{
    co_test_skip_if_emulated("qemu does not show the count of threads");
    if (SANITIZED)
        co_test_skip("a sanitizer may have a thread of its own");
    CO_CHECK_ABORTS("job the janitor waits", deadlock_after_using_a_pool());
}

static co_task(void) relay(int left, int *runs)
{
    ++*runs;
    if (left > 1)
        co_detach(co_spawn(relay(left - 1, runs)));
    co_return;
}

CO_PLAIN_TEST(run_ends_with_its_jobs_though_a_coroutine_with_none_is_always_ready)
{
    int runs = 0;
    co_task(void) task = pause_for_ever();
    co_resume(task);
    co_run(relay(2 * DEEP, &runs));
    CO_CHECK_EQ(runs, 2 * DEEP);
    co_destroy(task);
}

static co_task(void) count_turns(int *turns)
{
    for (; co_await co_ms(1) == 0; ++*turns)
        continue;
}

CO_TEST(the_child_of_a_fork_gets_a_fresh_loop)
{
    int turns = 0, status;
    CO_CHECK(co_loop_fd() >= 0);
    co_job(void) counter = co_spawn(count_turns(&turns));
    co_await co_settle();
    pid_t child = fork();
    if (child == 0) {
        int before = turns;
        _exit(co_run(give_after(5, 40)) + turns - before);
    }
    CO_CHECK_EQ(waitpid(child, &status, 0), child);
    CO_CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 40);
    co_await sleep_and_be_woken();
    co_cancel(counter);
    co_await counter;
}

static void *run_briefly(void *unused)
{
    CO_CHECK(co_loop_fd() >= 0);
    CO_CHECK_EQ(co_run(co_spawn(give(1))), 1);
    return unused;
}

CO_PLAIN_TEST(a_thread_that_exits_leaves_no_descriptor)
{
    int lowest = dup(0);
    close(lowest);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        CO_CHECK_EQ(pthread_create(&thread, NULL, run_briefly, NULL), 0);
        pthread_join(thread, NULL);
    }
    CO_CHECK_EQ(dup(0), lowest);
}

static co_task(void) order_for(uint64_t seed, char *order)
{
    co_shuffle(seed);
    memset(trail, 0, sizeof trail);
    co_scope (s) {
        for (const char *c = "abcdefghij"; *c; c++)
            co_spawn_in(s, mark(*c));
    }
    memcpy(order, trail, 11);
}

CO_TEST(a_shuffle_depends_only_on_its_seed)
{
    char first[11], again[11], other[11];
    co_await order_for(1, first);
    co_await order_for(2, other);
    co_await order_for(1, again);
    CO_CHECK_STR(again, first);
    CO_CHECK(strcmp(other, first) != 0 && strlen(other) == 10);
    co_await order_for(0, other);
    CO_CHECK_STR(other, "abcdefghij");
}

static void catch_hog(const char *name, void *caught)
{
    if (strcmp(name, "hog") == 0)
        atomic_fetch_add((atomic_int *)caught, 1);
}

static co_task(void) hog(atomic_int *caught)
{
    spin_until(caught, 1);
    co_return;
}

CO_TEST(the_watchdog_names_a_hog_while_it_still_hogs)
{
    atomic_int caught = 0;
    CO_CHECK_EQ(co_watchdog(co_ms(5), catch_hog, &caught), 0);
    co_await co_spawn(hog(&caught));
    co_await co_ms(20);
    CO_CHECK_EQ(co_watchdog(co_ms(0), NULL, NULL), 0);
    CO_CHECK_EQ(caught, 1);
}

static co_task(void) watch_and_hog(atomic_int *caught)
{
    CO_CHECK_EQ(co_set_name("hog"), 0);
    CO_CHECK_EQ(co_watchdog(co_ms(1), catch_hog, caught), 0);
    co_await hog(caught);
}

CO_PLAIN_TEST(the_watchdog_names_a_first_job_that_has_never_waited)
{
    atomic_int caught = 0;
    co_run(watch_and_hog(&caught));
    caught = 0;
    co_run(hog(&caught));
    CO_CHECK_EQ(co_watchdog(co_ms(0), NULL, NULL), 0);
    CO_CHECK_EQ(caught, 1);
}

static int jobs_run, jobs_run_at_cancel;

typedef struct {
    co_handle waiter;
} until_cancelled;

static bool until_cancelled_await_ready(until_cancelled *self) { return (void)self, false; }
static void until_cancelled_await_suspend(until_cancelled *self, co_handle handle)
{
    self->waiter = handle;
}
static void until_cancelled_await_cancel(until_cancelled *self)
{
    jobs_run_at_cancel = jobs_run;
    co_wake(self->waiter);
}
static void until_cancelled_await_resume(until_cancelled *self) { (void)self; }

static co_task(int) wait_for_cancel(void)
{
    co_await (until_cancelled){0};
    co_return 0;
}

static co_task(void) count_job(void)
{
    jobs_run++;
    co_return;
}

static void *cancel_job(void *job)
{
    co_cancel((co_job(int))job);
    return NULL;
}

CO_TEST(a_cancel_from_another_thread_does_not_wait_behind_a_long_queue)
{
    enum { QUEUED = 20000, LONGEST_TURN = 1024 };
    pthread_t thread;
    co_job(int) job = co_spawn(wait_for_cancel());
    co_await co_settle();
    for (int i = 0; i < QUEUED; i++)
        co_detach(co_spawn(count_job()));
    CO_CHECK_EQ(pthread_create(&thread, NULL, cancel_job, (void *)job), 0);
    pthread_join(thread, NULL);
    co_await job;
    CO_CHECK(jobs_run_at_cancel <= LONGEST_TURN);
}

static co_task(int) read_a_byte(co_io *io)
{
    char byte = 0;
    int count = (int)co_await co_read(io, &byte, 1);
    co_return count == 1 ? byte : count;
}

static co_task(int) set_after(co_task(int) task, co_event *event)
{
    co_defer co_event_set(event);
    co_return co_await task;
}

static void *cancel_job_later(void *job)
{
    usleep(2000);
    return cancel_job(job);
}

static co_task(int) cancel_from_afar(co_task(int) task)
{
    pthread_t thread;
    co_event ended = {0};
    co_job(int) job = co_spawn(set_after(task, &ended));
    co_await co_settle();
    CO_CHECK_EQ(pthread_create(&thread, NULL, cancel_job_later, (void *)job), 0);
    co_await co_event_wait(&ended);
    pthread_join(thread, NULL);
    co_return co_await job;
}

CO_TEST(a_cancel_from_another_thread_rouses_a_sleeping_loop_and_takes_no_byte)
{
    co_io *in, *out;
    CO_CHECK_EQ(co_await cancel_from_afar(give_after(3600000, 1)), -ECANCELED);
    CO_CHECK_EQ(co_pipe(&in, &out), 0);
    CO_CHECK_EQ(co_await cancel_from_afar(read_a_byte(in)), -ECANCELED);
    CO_CHECK_EQ(co_await co_write(out, "x", 1), 1);
    CO_CHECK_EQ(co_await read_a_byte(in), 'x');
    co_close(in);
    co_close(out);
}
