/* jobs.c: spawning, awaiting, cancelling and destroying jobs on one thread. */
#include "common.h"

CO_TRACKED_TEST(jobs_start_in_order_once_the_spawner_waits)
{
    co_job(void) a = co_spawn(mark('a'));
    co_job(void) b = co_spawn(mark('b'));
    note('0');
    co_await b;
    co_await a;
    CO_CHECK_STR(trail, "0ab");
}

struct wide {
    _Alignas(64) long items[100];
};

static co_task(struct wide) make_wide(void)
{
    co_await co_pause();
    co_return (struct wide){.items[99] = 7};
}

CO_PLAIN_TEST(a_large_aligned_value_passes_through_every_wrapper)
{
    CO_CHECK_EQ(co_run(co_shield(co_timeout(co_forever(), co_spawn(make_wide())))).items[99], 7);
}

CO_TRACKED_TEST(awaiting_a_job_throws_what_it_threw)
{
    CO_CHECK_EQ(co_await thrown_by(co_as_task(co_spawn(fail(5)))), 5);
}

static co_task(int) sleep_twice(void)
{
    note('s');
    co_return co_await co_forever() + co_await co_forever();
}

CO_TRACKED_TEST(a_job_cancelled_first_still_starts_and_every_wait_fails)
{
    co_job(int) job = co_spawn(sleep_twice());
    co_cancel(job);
    CO_CHECK_EQ(co_await job, -2 * ECANCELED);
    CO_CHECK_STR(trail, "s");
    CO_CHECK(!co_cancelled());
}

CO_TRACKED_TEST(cancelling_a_finished_job_changes_nothing)
{
    co_job(int) job = co_spawn(give(3));
    co_await co_settle();
    co_cancel(job);
    CO_CHECK_EQ(co_await job, 3);
}

static co_task(int) clean_up_by_defer(bool leaves_early, atomic_int *ended)
{
    co_job(int) job = co_spawn(co_timeout(co_ms(1), linger(ended)));
    co_defer
    {
        co_cancel(job);
        co_detach(job);
    }
    co_return leaves_early ? 0 : co_await job;
}

CO_TRACKED_TEST(a_defer_may_cancel_and_detach_a_job_whether_or_not_it_was_awaited)
{
    atomic_int ended = 0;
    CO_CHECK_EQ(co_await clean_up_by_defer(false, &ended), -ETIMEDOUT);
    CO_CHECK_EQ(co_await clean_up_by_defer(true, &ended), 0);
    co_await co_settle();
    CO_CHECK_EQ(ended, 2);
}

CO_TRACKED_TEST(a_sleep_that_has_ended_gives_zero_despite_a_late_cancel)
{
    co_virtual_clock();
    co_job(int) first = co_spawn(co_ms(5));
    co_job(int) second = co_spawn(co_ms(5));
    co_await co_settle();
    CO_CHECK_EQ(co_await co_ms(4), 0);
    co_await first;
    co_cancel(second);
    CO_CHECK_EQ(co_await second, 0);
}

static co_task(int) join_chain(int depth, atomic_int *ended)
{
    co_defer atomic_fetch_add(ended, 1);
    if (depth == 1)
        co_return co_await co_forever();
    co_return co_await co_spawn(join_chain(depth - 1, ended));
}

CO_TEST(cancellation_goes_down_any_chain_of_joins)
{
    atomic_int ended = 0;
    co_job(int) job = co_spawn(join_chain(DEEP, &ended));
    co_await co_settle();
    co_cancel(job);
    CO_CHECK_EQ(co_await job, -ECANCELED);
    CO_CHECK_EQ(ended, DEEP);
}

CO_TRACKED_TEST(destroying_an_awaiter_ends_any_chain_of_joins)
{
    atomic_int ended = 0;
    co_task(int) task = join_chain(DEEP, &ended);
    co_resume(task);
    co_await co_settle();
    co_destroy(task);
    CO_CHECK_EQ(ended, DEEP);
}

static co_task(int) leave_jobs(atomic_int *ended)
{
    co_detach(co_spawn(linger(ended)));
    co_await co_pause();
    co_detach(co_spawn(linger(ended)));
    co_return 9;
}

CO_PLAIN_TEST(run_cancels_and_awaits_the_jobs_that_are_left)
{
    atomic_int ended = 0;
    co_test_track_frames();
    CO_CHECK_EQ(co_run(leave_jobs(&ended)), 9);
    CO_CHECK_EQ(ended, 2);
    CO_CHECK_EQ(co_test_live_frames(), 0);
    CO_CHECK_EQ(co_run(co_spawn(give_after(1, 4))), 4);
}

CO_PLAIN_TEST(wait_leaves_other_jobs_running)
{
    atomic_int ended = 0;
    co_job(int) job = co_spawn(linger(&ended));
    CO_CHECK_EQ(co_wait(co_ms(1)), 0);
    CO_CHECK_EQ(ended, 0);
    co_cancel(job);
    CO_CHECK_EQ(co_wait(job), -ECANCELED);
}

CO_PLAIN_TEST(wait_takes_a_task_that_has_started)
{
    co_task(int) task = give_after(1, 6);
    co_resume(task);
    CO_CHECK_EQ(co_wait(task), 6);
}

static co_task(int) await_started(void)
{
    co_task(int) task = co_as_task(co_forever());
    co_resume(task);
    co_return co_await task + co_await co_pause();
}

CO_TRACKED_TEST(a_started_task_joins_the_job_that_awaits_it)
{
    co_job(int) late = co_spawn(await_started());
    co_job(int) early = co_spawn(await_started());
    co_cancel(early);
    co_await co_settle();
    co_cancel(late);
    CO_CHECK_EQ(co_await late + co_await early, -4 * ECANCELED);
}

static co_task(void) pause_then_mark(void)
{
    co_defer note('d');
    co_await co_pause();
    note('x');
}

CO_TRACKED_TEST(destroying_queued_coroutines_is_safe_however_long_the_queue)
{
    co_task(void) tasks[100];
    for (int i = 0; i < 100; i++)
        co_resume(tasks[i] = pause_then_mark());
    for (int i = 100; i--;)
        co_destroy(tasks[i]);
    co_await co_settle();
    CO_CHECK_EQ(strspn(trail, "d"), 100);
    CO_CHECK_EQ(strlen(trail), 100);
}

static co_task(int) wait_inside(void) { co_return co_wait(give(1)); }
static co_task(int) run_inside(void) { co_return co_run(give(1)); }

static co_task(void) detach_failure(void)
{
    co_detach(co_spawn(fail(77)));
    co_return;
}

static void wake_twice(void)
{
    co_task(void) task = mark('a');
    co_wake(co_handle_of(task));
    co_wake(co_handle_of(task));
}

CO_PLAIN_TEST(misuse_aborts_with_a_message)
{
    CO_CHECK_ABORTS("co_wait inside a job", co_run(wait_inside()));
    CO_CHECK_ABORTS("co_run inside a job", co_run(run_inside()));
    CO_CHECK_ABORTS("code 77", co_run(detach_failure()));
    CO_CHECK_ABORTS("code 78", co_run(fail(78)));
    CO_CHECK_ABORTS("woken already", wake_twice());
}

static const char key, other_key;

static co_task(int) read_then_set(void)
{
    int seen = *(int *)co_local_get(&key);
    CO_CHECK_EQ(co_local_set(&key, NULL), 0);
    co_await co_pause();
    CO_CHECK_EQ(co_local_get(&key), NULL);
    co_return seen;
}

CO_TRACKED_TEST(locals_are_inherited_at_the_spawn_and_changed_in_private)
{
    int one = 1, two = 2;
    CO_CHECK_EQ(co_local_set(&key, &one), 0);
    co_job(int) job = co_spawn(read_then_set());
    CO_CHECK_EQ(co_local_set(&key, &two), 0);
    CO_CHECK_EQ(co_set_name("parent"), 0);
    CO_CHECK_EQ(co_await job, 1);
    CO_CHECK_EQ(co_local_get(&other_key), NULL);
    CO_CHECK_EQ(co_await co_timeout(co_forever(), read_then_set()), 2);
    CO_CHECK_STR(co_name(), "parent");
}

CO_PLAIN_TEST(there_are_no_locals_outside_a_job)
{
    CO_CHECK_EQ(co_local_set(&key, trail), -ESRCH);
    CO_CHECK_EQ(co_local_get(&key), NULL);
}

static co_task(void) count_turns(co_priority priority, int *turns, int *left)
{
    CO_CHECK_EQ(co_get_priority(), CO_NORMAL);
    co_set_priority(priority);
    CO_CHECK_EQ(co_get_priority(), priority);
    for (; *left > 0; --*left, ++*turns)
        co_await co_pause();
}

CO_TEST(higher_priorities_run_more_and_none_starves)
{
    int turns[3] = {0}, left = 1600;
    co_scope (s) {
        for (int i = 0; i < 3; i++)
            co_spawn_in(s, count_turns((co_priority)(i - 1), &turns[i], &left));
    }
    CO_CHECK(turns[0] >= 90 && turns[1] > 2 * turns[0] && turns[2] > 2 * turns[1]);
}

CO_TEST(an_urgent_job_overtakes_those_that_were_ready_first)
{
    co_scope (s) {
        co_set_priority(CO_BACKGROUND);
        co_spawn_in(s, mark('b'));
        co_set_priority(CO_NORMAL);
        co_spawn_in(s, mark('n'));
        co_set_priority(CO_URGENT);
        co_spawn_in(s, mark('u'));
    }
    CO_CHECK_STR(trail, "unb");
}

static co_task(void *) read_local(const void *key) { co_return co_local_get(key); }

static co_task(void *) set_and_spawn(const void *key, void *value)
{
    CO_CHECK_EQ(co_local_set(key, value), 0);
    co_return co_await co_shield(co_spawn(read_local(key)));
}

static co_task(void) set_inside_a_timeout(void)
{
    static int key;
    CO_CHECK(!co_await co_spawn(read_local(&key)));
    CO_CHECK(co_await co_timeout(co_forever(), set_and_spawn(&key, &key)) == &key);
    CO_CHECK(co_await co_spawn(read_local(&key)) == &key);
}

CO_TEST(a_local_that_is_set_inside_a_timeout_reaches_jobs_spawned_inside_and_after)
{
    co_await co_spawn(set_inside_a_timeout());
}

static co_task(void) suspend_here(co_handle *place)
{
    *place = co_self();
    co_await co_suspend_always();
}

static co_task(void) resume_by_hand(co_handle *place)
{
    co_resume(*place);
    note('r');
    co_return;
}

CO_TEST(a_joiner_never_runs_inside_the_call_that_resumed_its_job)
{
    co_handle suspended = NULL;
    co_job(void) job = co_spawn(suspend_here(&suspended));
    co_detach(co_spawn(resume_by_hand(&suspended)));
    co_await job;
    note('j');
    CO_CHECK_STR(trail, "rj");
}
