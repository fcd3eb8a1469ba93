/* gather.c: co_all and co_first. */
#include "common.h"

static co_task(const char *) word_after(int ms)
{
    co_await co_ms(ms);
    co_return "word";
}

CO_TRACKED_TEST(all_runs_waits_of_different_types_side_by_side)
{
    int number = 0;
    const char *word = NULL;
    co_virtual_clock();
    int64_t start = co_now();
    CO_CHECK_EQ(co_await co_all(co_into(&number, give_after(5, 7)), co_into(&word, word_after(9)),
                                co_ms(3), co_spawn(mark('m'))),
                0);
    CO_CHECK_EQ(number, 7);
    CO_CHECK_STR(word, "word");
    CO_CHECK_EQ(co_now() - start, co_ms(9).ns);
}

CO_TRACKED_TEST(first_awaits_the_losers_and_keeps_their_values)
{
    atomic_int ended = 0;
    int loser = 0, runner_up = 0;
    co_virtual_clock();
    CO_CHECK_EQ(co_await co_first(co_into(&loser, linger(&ended)), co_ms(1),
                                  co_into(&runner_up, give_after(1, 4))),
                1);
    CO_CHECK_EQ(ended, 1);
    CO_CHECK_EQ(loser, -ECANCELED);
    CO_CHECK_EQ(runner_up, 4);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_first(co_forever(), co_forever())), -ETIMEDOUT);
}

CO_TRACKED_TEST(a_failing_branch_surfaces_and_the_rest_are_cancelled_and_awaited)
{
    atomic_int ended = 0;
    co_virtual_clock();
    CO_CHECK_EQ(co_await thrown_by(co_first(linger(&ended), fail_after(1, 6))), 6);
    CO_CHECK_EQ(co_await thrown_by(co_all(linger(&ended), fail_after(1, 7))), 7);
    CO_CHECK_EQ(ended, 2);
    CO_CHECK_EQ(co_await thrown_by(co_first(co_ms(1), fail_after(9, 8))), 8);
    CO_CHECK_EQ(co_await co_first(fail_after(9, -ECANCELED), co_ms(1)), 1);
}

static int running, most_running;

static co_task(int) occupy(int value)
{
    most_running = ++running > most_running ? running : most_running;
    co_defer running--;
    co_return co_await give_after(1 + value % 3, value);
}

CO_TRACKED_TEST(a_limit_caps_how_many_run_at_once)
{
    co_task(int) tasks[20];
    int values[20];
    co_virtual_clock();
    for (int i = 0; i < 20; i++)
        tasks[i] = occupy(i);
    CO_CHECK_EQ(co_await co_all_of(tasks, 20, values, 3), 0);
    CO_CHECK_EQ(most_running, 3);
    for (int i = 0; i < 20; i++)
        CO_CHECK_EQ(values[i], i);
}

CO_TRACKED_TEST(branches_that_never_began_are_destroyed)
{
    co_virtual_clock();
    co_task(int) some[] = {give_after(2, 1), give_after(2, 2), give_after(2, 3)};
    int values[3] = {0};
    CO_CHECK_EQ(co_await co_timeout(co_ms(3), co_all_of(some, 3, values, 1)), -ETIMEDOUT);
    CO_CHECK(values[0] == 1 && values[1] == -ECANCELED && values[2] == 0);

    co_task(void) marks[] = {mark('a'), mark('b')};
    CO_CHECK_EQ(co_await co_first_of(marks, 2, NULL, 1), 0);
    co_destroy(co_all(mark('c'), co_spawn(mark('d'))));
    co_await co_settle();
    CO_CHECK_STR(trail, "a");
}

CO_TRACKED_TEST(an_empty_array_has_no_first)
{
    co_task(int) *none = (co_task(int)[1]){NULL};
    CO_CHECK_EQ(co_await co_all_of(none, 0, NULL, 0), 0);
    CO_CHECK_EQ(co_await co_first_of(none, 0, NULL, 0), -EINVAL);
}

static co_task(void) mark_twice(char first, char second)
{
    note(first);
    co_await co_pause();
    note(second);
}

CO_TEST(branches_and_their_awaiter_keep_their_places_among_the_ready_jobs)
{
    co_await co_pause();
    co_job(void) other = co_spawn(mark_twice('x', 'y'));
    co_await co_all(mark('a'), mark('b'));
    note('.');
    co_await other;
    co_await co_all(mark_twice('c', 'e'), mark_twice('d', 'f'));
    CO_CHECK_STR(trail, "xaby.cdef");
}

CO_TRACKED_TEST(a_branch_may_have_begun_or_finished_already)
{
    co_task(void) begun = mark_twice('a', 'd'), finished = mark('b');
    co_resume(begun);
    co_resume(finished);
    note('c');
    CO_CHECK_EQ(co_await co_all(begun, finished, mark('e')), 0);
    CO_CHECK_STR(trail, "abcde");
}

static const char key;

static co_task(void) check_and_disturb(void *value, co_executor *home, co_pool *elsewhere)
{
    CO_CHECK(co_local_get(&key) == value && !co_name());
    CO_CHECK_EQ(co_get_priority(), CO_NORMAL);
    CO_CHECK(co_current_executor() == home);
    CO_CHECK_EQ(co_local_set(&key, home) | co_set_name("branch"), 0);
    co_set_priority(CO_URGENT);
    if (elsewhere)
        CO_CHECK_EQ(co_await co_move_to(elsewhere), 0);
}

CO_TEST(under_a_limit_each_branch_starts_as_a_new_job_would)
{
    co_pool *pool = co_pool_new(1);
    co_executor *here = co_current_executor();
    for (int round = 0; round < 2; round++) {
        void *value = co_local_get(&key);
        co_task(void) tasks[6];
        for (int i = 0; i < 6; i++)
            tasks[i] = check_and_disturb(value, here, i % 3 == 1 ? pool : NULL);
        CO_CHECK_EQ(co_await co_all_of(tasks, 6, NULL, 1), 0);
        CO_CHECK_EQ(co_local_set(&key, pool), 0);
    }
    co_pool_free(pool);
}

static co_task(int) pause_then_fail(int code)
{
    co_await co_pause();
    co_throw code;
}

static co_task(void) end_on(co_pool *pool) { CO_CHECK_EQ(co_await co_move_to(pool), 0); }

/* Not tracked, and repeated, since only frames from a warm cache take the shortest paths. */
CO_TEST(all_ends_every_branch_however_it_is_ended)
{
    co_pool *pool = co_pool_new(1);
    co_virtual_clock();
    for (int round = 0; round < 3; round++) {
        atomic_int ended = 0;
        co_await co_pause();
        CO_CHECK_EQ(co_await thrown_by(co_all(linger(&ended), pause_then_fail(4), co_pause())), 4);
        CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_all(linger(&ended), linger(&ended))), 0);
        CO_CHECK_EQ(co_await co_all(co_all(give(1), co_pause()), end_on(pool), co_ms(1)), 0);
        CO_CHECK_EQ(ended, 3);

        co_job(int) cancelled = co_spawn(co_all(linger(&ended), co_all(linger(&ended))));
        co_job(int) destroyed = co_spawn(co_all(linger(&ended), co_all(linger(&ended))));
        co_await co_settle();
        co_destroy(co_as_task(destroyed));
        CO_CHECK_EQ(ended, 5);
        co_cancel(cancelled);
        CO_CHECK_EQ(co_await cancelled, 0);
        CO_CHECK_EQ(ended, 7);
        CO_CHECK(!co_cancelled());
    }
    co_pool_free(pool);
}
