/* exited.c: what is left on the loop of a thread that exits. */
#include "common.h"

static const char message[] = "the loop of a thread that has exited";

static struct {
    pthread_t thread;
    void (*work)(void);
    atomic_int has_worked, may_exit;
    co_loop *loop;
    co_job(int) job;
    co_task(int) task;
} other;

static void *work_and_stay(void *unused)
{
    other.loop = co_loop_current();
    other.work();
    other.has_worked = 1;
    spin_until(&other.may_exit, 1);
    return unused;
}

static void start_other(void (*work)(void))
{
    CO_CHECK(co_loop_current()); /* or this thread could inherit the other's */
    other.work = work;
    CO_CHECK_EQ(pthread_create(&other.thread, NULL, work_and_stay, NULL), 0);
    spin_until(&other.has_worked, 1);
}

static void end_other(void)
{
    other.may_exit = 1;
    CO_CHECK_EQ(pthread_join(other.thread, NULL), 0);
}

static void do_nothing(void) {}
static void leave_a_new_job(void) { other.job = co_spawn(give(1)); }

static void leave_a_sleeping_job(void)
{
    other.job = co_spawn(co_forever());
    co_wait(co_pause());
}

static void begin_the_task(void) { co_resume(other.task); }
static co_task(int) join_other(void) { co_return co_await other.job; }
static co_task(int) await_other(void) { co_return co_await other.task; }

static co_task(void) end_other_meanwhile(co_task(int) wait)
{
    co_job(int) waiter = co_spawn(wait);
    co_await co_pause();
    end_other();
    co_await waiter;
}

static void check_both_orders_abort(void (*work)(void), co_task(int) (*wait)(void))
{
    CO_CHECK_ABORTS(message, start_other(work), end_other(), (void)co_run(wait()));
    CO_CHECK_ABORTS(message, start_other(work), co_run(end_other_meanwhile(wait())));
}

CO_PLAIN_TEST(awaiting_a_job_that_was_left_aborts)
{
    check_both_orders_abort(leave_a_new_job, join_other);
    check_both_orders_abort(leave_a_sleeping_job, join_other);
    CO_CHECK_ABORTS(message, start_other(leave_a_new_job), end_other(),
                    co_destroy(co_as_task(other.job)));
}

CO_PLAIN_TEST(awaiting_a_coroutine_whose_wait_was_left_aborts)
{
    co_task(int) tasks[] = {give_after(1, 1), co_as_task(co_pause()),
                            co_timeout(co_seconds(60), co_forever()), co_all(co_forever())};
    for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
        other.task = tasks[i];
        check_both_orders_abort(begin_the_task, await_other);
        co_destroy(tasks[i]);
    }
}

CO_PLAIN_TEST(going_to_a_loop_that_has_stopped_aborts)
{
    start_other(do_nothing);
    end_other();
    CO_CHECK_ABORTS(message, co_run(co_via(other.loop, give(1))));
    CO_CHECK_ABORTS(message, co_run(co_move_to(other.loop)));
}

static void leave_a_finished_job(void)
{
    other.job = co_spawn(give(7));
    co_wait(co_pause());
}

CO_PLAIN_TEST(a_job_that_finished_outlives_its_thread)
{
    start_other(leave_a_finished_job);
    end_other();
    CO_CHECK_EQ(co_run(other.job), 7);
}

CO_PLAIN_TEST(a_wait_that_needs_no_loop_goes_on_and_one_that_does_can_be_destroyed)
{
    co_event event = {0};
    other.task = co_as_task(co_event_wait(&event));
    start_other(begin_the_task);
    end_other();
    co_event_set(&event);
    CO_CHECK_EQ(co_run(await_other()), 0);

    other.has_worked = other.may_exit = 0;
    other.task = give_after(1, 1);
    start_other(begin_the_task);
    end_other();
    co_destroy(other.task);
}
