/* executors.c: moving between executors, a loop on each thread, and an executor of the user's. */
#include "common.h"

static co_task(co_executor *) where(void)
{
    co_await co_us(100);
    co_return co_current_executor();
}

CO_TRACKED_TEST(via_runs_elsewhere_and_comes_back)
{
    pthread_t home = this_thread();
    co_pool *pool = co_pool_new(2);
    co_defer co_pool_free(pool);
    CO_CHECK_EQ(co_await co_via(pool, where()), pool);
    CO_CHECK_EQ(co_await co_via(pool, co_via(co_loop_current(), where())), co_loop_current());
    CO_CHECK_EQ(co_await thrown_by(co_via(pool, fail(4))), 4);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_via(pool, co_forever())), -ETIMEDOUT);
    CO_CHECK(pthread_equal(this_thread(), home));
}

static co_task(int) move_inside(co_pool *pool)
{
    co_await pool;
    co_return co_await co_forever();
}

CO_TRACKED_TEST(a_job_that_moves_wakes_and_spawns_there_until_it_moves_back)
{
    pthread_t home = this_thread();
    co_loop *loop = co_loop_current();
    co_pool *pool = co_pool_new(2);
    co_executor *found = NULL;
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), move_inside(pool)), -ETIMEDOUT);
    CO_CHECK(!pthread_equal(this_thread(), home));
    CO_CHECK_EQ(co_await co_spawn(where()), pool);
    co_scope (s) {
        co_spawn_in(s, co_into(&found, where()));
        co_await loop;
    }
    CO_CHECK_EQ(found, pool);
    CO_CHECK(pthread_equal(this_thread(), home));
    co_pool_free(pool);
    CO_CHECK_EQ(co_await co_pause(), 0);
}

static co_task(int) move_for_good(co_pool *pool)
{
    co_await co_move_to(pool);
    co_return co_await give_after(1, 8);
}

CO_PLAIN_TEST(run_waits_for_a_task_that_ends_elsewhere)
{
    co_pool *pool = co_pool_new(1);
    CO_CHECK_EQ(co_run(move_for_good(pool)), 8);
    co_pool_free(pool);
}

static co_task(int) cancel_and_await(co_job(int) job)
{
    co_cancel(job);
    co_return co_await job;
}

static co_task(void) detach(co_job(int) job)
{
    co_detach(job);
    co_return;
}

CO_TRACKED_TEST(another_thread_may_cancel_await_or_detach_a_loops_job)
{
    co_pool *pool = co_pool_new(1);
    co_defer co_pool_free(pool);
    for (int i = 0; i < 200; i++) {
        co_job(int) job = i % 2 ? co_spawn(co_forever()) : co_spawn(give(-ECANCELED));
        CO_CHECK_EQ(co_await co_via(pool, cancel_and_await(job)), -ECANCELED);
        co_await co_via(pool, detach(co_spawn(co_us(i % 50))));
    }
}

static co_task(int) start_and_linger(atomic_int *started, atomic_int *ended)
{
    atomic_fetch_add(started, 1);
    co_return co_await linger(ended);
}

CO_TRACKED_TEST(destroying_an_awaiter_waits_for_its_job_on_another_thread)
{
    atomic_int started = 0, ended = 0;
    co_pool *pool = co_pool_new(1);
    co_defer co_pool_free(pool);
    for (int i = 1; i <= 100; i++) {
        co_task(int) task = co_via(pool, start_and_linger(&started, &ended));
        co_resume(task);
        if (i % 2)
            spin_until(&started, i);
        co_destroy(task);
        CO_CHECK_EQ(ended, i);
        co_await co_pause();
    }
}

CO_TRACKED_TEST(work_is_spread_over_loops_in_turn)
{
    co_loops *loops = co_loops_new(3);
    co_defer co_loops_free(loops);
    CO_CHECK_EQ(co_loops_size(loops), 3);
    for (int i = 0; i < 6; i++)
        CO_CHECK_EQ(co_await co_via(co_loops_next(loops), where()), co_loops_at(loops, i % 3));
}

static co_task(void) hand_on(co_loops *loops, int hops, atomic_int *ended)
{
    co_await linger(ended);
    if (hops > 1)
        co_detach(co_spawn_on(co_loops_next(loops), hand_on(loops, hops - 1, ended)));
}

CO_PLAIN_TEST(loops_stop_together_though_their_last_jobs_spawn_on_each_other)
{
    static atomic_int ended;
    co_test_track_frames();
    co_loops *loops = co_loops_new(3);
    co_detach(co_spawn_on(co_loops_next(loops), hand_on(loops, 50, &ended)));
    co_loops_free(loops);
    CO_CHECK_EQ(ended, 50);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

/* A queue such as a GUI's, which the test's own thread serves. */
enum { CAPACITY = 64 };

typedef struct {
    co_executor executor;
    pthread_mutex_t mutex;
    pthread_cond_t posted;
    co_handle handles[CAPACITY];
    unsigned head, tail;
} gui;

static void gui_post(co_executor *executor, co_handle handle)
{
    gui *self = (gui *)executor;
    pthread_mutex_lock(&self->mutex);
    self->handles[self->tail++ % CAPACITY] = handle;
    pthread_cond_signal(&self->posted);
    pthread_mutex_unlock(&self->mutex);
}

static void gui_run_one(gui *self)
{
    pthread_mutex_lock(&self->mutex);
    while (self->head == self->tail)
        pthread_cond_wait(&self->posted, &self->mutex);
    co_handle handle = self->handles[self->head++ % CAPACITY];
    pthread_mutex_unlock(&self->mutex);
    co_executor_run(handle);
}

static co_task(void) on_gui(co_executor *executor, co_pool *pool, pthread_t thread,
                            atomic_int *ended)
{
    co_detach(co_spawn(linger(ended)));
    CO_CHECK_EQ(co_await co_spawn(where()), executor);
    CO_CHECK_EQ(co_await co_first(co_forever(), co_via(pool, give_after(1, 0))), 1);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_forever()), -ETIMEDOUT);
    co_task(co_executor *) started = where();
    co_resume(started);
    CO_CHECK_EQ(co_await started, executor);
    co_chan(int) numbers = co_chan_new(int, 0);
    co_mutex mutex = {0};
    int number = 0;
    co_await co_mutex_lock(&mutex);
    co_job(int) locker = co_spawn(co_mutex_lock(&mutex));
    co_await co_all(co_via(pool, co_chan_send(numbers, 5)), co_chan_recv(numbers, &number));
    co_mutex_unlock(&mutex);
    CO_CHECK_EQ(co_await locker + number, 5);
    co_chan_free(numbers);
    CO_CHECK(pthread_equal(this_thread(), thread));
    note('g');
}

CO_PLAIN_TEST(jobs_timers_channels_and_locks_work_on_an_executor_of_ones_own)
{
    static const co_executor_ops ops = {.post = gui_post};
    static gui self = {.mutex = PTHREAD_MUTEX_INITIALIZER, .posted = PTHREAD_COND_INITIALIZER};
    static atomic_int ended;
    co_test_track_frames();
    co_pool *pool = co_pool_new(1);
    co_executor_init(&self.executor, &ops);
    co_detach(co_spawn_on(&self.executor, on_gui(&self.executor, pool, this_thread(), &ended)));
    while (!*trail)
        gui_run_one(&self);
    CO_CHECK(co_executor_has_jobs(&self.executor));
    co_executor_cancel(&self.executor);
    while (co_executor_has_jobs(&self.executor))
        gui_run_one(&self);
    co_pool_free(pool);
    CO_CHECK_EQ(ended, 1);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static co_task(void) commute(co_pool *pool, co_loop *loop, atomic_int *trips, atomic_int *ended)
{
    co_defer atomic_fetch_add(ended, 1);
    co_await pool;
    atomic_fetch_add_explicit(trips, 1, memory_order_relaxed);
    co_await loop;
    co_await co_forever();
}

static co_task(void) in_a_scope(co_task(void) task)
{
    co_scope (s) {
        co_spawn_in(s, task);
    }
}

CO_PLAIN_TEST(a_job_may_be_destroyed_on_its_way_home)
{
    static atomic_int trips, ended;
    co_pool *pool = co_pool_new(1);
    for (int i = 1; i <= 20; i++) {
        co_task(void) task = in_a_scope(commute(pool, co_loop_current(), &trips, &ended));
        co_resume(task);
        while (atomic_load_explicit(&trips, memory_order_relaxed) < i)
            co_wait(co_pause());
        co_destroy(task);
        CO_CHECK_EQ(ended, i);
    }
    co_pool_free(pool);
}

static co_task(int) await_started(co_task(int) task)
{
    co_resume(task);
    co_return co_await task;
}

static co_stream(int) one_slow_item(void) { co_yield co_await co_forever(); }

static co_task(int) read_started(void)
{
    int item = 0;
    co_stream(int) stream = one_slow_item();
    co_defer co_destroy(stream);
    CO_CHECK_EQ(co_poll_next(stream, &item), CO_PENDING);
    CO_CHECK(co_await co_next(stream, &item));
    co_return item;
}

static co_task(int) await_started_when_cancelled(co_task(int) task)
{
    co_await co_forever();
    co_return co_await await_started(task);
}

CO_PLAIN_TEST(a_timeout_on_a_pool_cancels_a_task_that_was_already_waiting)
{
    co_pool *pool = co_pool_new(2);
    for (int us = 0; us < 200; us += 10) {
        co_task(int) tasks[] = {
            await_started(co_as_task(co_forever())),
            await_started(co_timeout(co_forever(), co_forever())),
            await_started_when_cancelled(co_as_task(co_forever())),
            await_started_when_cancelled(co_timeout(co_forever(), co_forever())),
            read_started(),
        };
        for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++)
            CO_CHECK_EQ(co_wait(co_via(pool, co_timeout(co_us(us), tasks[i]))), -ETIMEDOUT);
    }
    co_pool_free(pool);
}

static co_task(int) sum_of_two_jobs(int depth)
{
    if (!depth)
        co_return co_await give_after(1, 1);
    co_job(int) first = co_spawn(sum_of_two_jobs(depth - 1));
    co_job(int) second = co_spawn(co_shield(sum_of_two_jobs(depth - 1)));
    co_return co_await first + co_await second;
}

static co_task(int) flush_with_jobs(atomic_int *steps)
{
    co_detach(co_spawn(linger(steps)));
    co_return co_await sum_of_two_jobs(3);
}

static co_task(void) flush_at_the_end(atomic_int *steps)
{
    CO_CHECK_EQ(co_await co_forever(), -ECANCELED);
    CO_CHECK_EQ(co_await co_shield(flush_with_jobs(steps)), 8);
    atomic_fetch_add(steps, 1);
}

static co_task(int) await_job_across_the_end(co_event *ending)
{
    co_job(int) job = co_spawn(co_event_wait(ending));
    co_await co_event_wait(ending);
    co_return co_await job;
}

static co_task(void) flush_across_the_end(co_event *ending, atomic_int *steps)
{
    CO_CHECK_EQ(co_await co_shield(await_job_across_the_end(ending)), 0);
    atomic_fetch_add(steps, 1);
}

static co_task(void) announce_the_end(co_event *ending)
{
    co_await co_forever();
    co_await co_shield(co_ms(1));
    co_event_set(ending);
}

static co_task(void) leave_flushes_behind(co_event *ending, atomic_int *steps)
{
    co_detach(co_spawn(flush_at_the_end(steps)));
    co_detach(co_spawn(flush_across_the_end(ending, steps)));
    co_detach(co_spawn(announce_the_end(ending)));
    co_await co_ms(1);
}

CO_PLAIN_TEST(the_end_of_an_executor_spares_a_shields_jobs_while_the_shield_lasts)
{
    co_event endings[2] = {0};
    atomic_int steps = 0;
    co_run(leave_flushes_behind(&endings[0], &steps));
    CO_CHECK_EQ(steps, 3);
    co_pool *pool = co_pool_new(2);
    co_wait(co_via(pool, leave_flushes_behind(&endings[1], &steps)));
    co_pool_free(pool);
    CO_CHECK_EQ(steps, 6);
}

static void *cancel_job(void *job)
{
    co_cancel((co_job(int))job);
    return NULL;
}

/* The loop gets no turn between the cancel and the return. */
static void cancel_from_afar(co_job(int) job)
{
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, cancel_job, (void *)job), 0);
    CO_CHECK_EQ(pthread_join(thread, NULL), 0);
}

CO_TRACKED_TEST(no_item_reaches_a_job_once_another_thread_has_cancelled_it)
{
    int item = 0;
    co_chan(int) chan = co_chan_new(int, 0);
    co_job(int) jobs[] = {
        co_spawn(co_chan_recv(chan, &item)),
        co_spawn(co_timeout(co_forever(), co_chan_recv(chan, &item))),
        co_spawn(co_select(NULL, co_chan_recv(chan, &item), co_chan_recv(chan, &item))),
        co_spawn(co_shield(co_chan_recv(chan, &item))),
    };
    co_await co_settle();
    for (int i = 0; i < 4; i++)
        cancel_from_afar(jobs[i]);
    CO_CHECK_EQ(co_chan_try_send(chan, 5), 0);
    CO_CHECK_EQ(co_chan_try_send(chan, 6), -EAGAIN);
    for (int i = 0; i < 4; i++)
        CO_CHECK_EQ(co_await jobs[i], i < 3 ? -ECANCELED : 0);
    CO_CHECK_EQ(item, 5);
    co_chan_free(chan);
}

static co_task(int) wait_for_signal(co_cond *cond, co_mutex *mutex)
{
    CO_CHECK_EQ(co_await co_mutex_lock(mutex), 0);
    int result = co_await co_cond_wait(cond, mutex);
    CO_CHECK_EQ(co_mutex_try_lock(mutex), -EAGAIN);
    co_mutex_unlock(mutex);
    co_return result;
}

CO_TRACKED_TEST(nor_does_a_signal_or_a_lock_but_a_condition_still_gets_its_mutex_back)
{
    co_cond cond = {0};
    co_mutex mutex = {0};
    co_job(int) first = co_spawn(wait_for_signal(&cond, &mutex));
    co_job(int) second = co_spawn(wait_for_signal(&cond, &mutex));
    co_await co_settle();
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
    co_job(int) locker = co_spawn(co_mutex_lock(&mutex));
    co_await co_settle();
    cancel_from_afar(first);
    cancel_from_afar(locker);
    co_cond_signal(&cond);
    co_mutex_unlock(&mutex);
    CO_CHECK_EQ(co_await locker, -ECANCELED);
    CO_CHECK_EQ(co_await first, -ECANCELED);
    CO_CHECK_EQ(co_await second, 0);
}

static co_task(void) go_on_elsewhere(co_event *done)
{
    co_await co_suspend_always();
    co_scope (s) {
        co_spawn_in(s, co_pause());
    }
    CO_CHECK_EQ(co_await co_spawn(give_after(1, 3)), 3);
    CO_CHECK_EQ(co_await co_timeout(co_ms(1), co_forever()), -ETIMEDOUT);
    co_event_set(done);
}

CO_PLAIN_TEST(a_task_begun_on_a_thread_that_has_exited_goes_on_with_its_resumers_loop)
{
    co_event done = {0};
    pthread_t thread;
    co_task(void) task = go_on_elsewhere(&done);
    CO_CHECK(co_loop_current()); /* or this thread would inherit the other's */
    CO_CHECK_EQ(pthread_create(&thread, NULL, resume_handle, co_handle_of(task)), 0);
    CO_CHECK_EQ(pthread_join(thread, NULL), 0);
    co_resume(task);
    CO_CHECK_EQ(co_wait(co_event_wait(&done)), 0);
    CO_CHECK(co_done(task));
    co_destroy(task);
}
