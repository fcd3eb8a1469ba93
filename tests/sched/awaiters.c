/* awaiters.c: the user's own awaiters and coroutine types inside jobs. */
#include "common.h"

/* Notes each hook. `inside` runs in await_suspend; await_cancel wakes, or resumes on the spot. */
typedef struct probe {
    void (*inside)(struct probe *);
    bool resumes_at_once, declines;
    co_handle handle;
    co_job(void) job;
} probe;

static bool probe_await_ready(probe *self) { return (void)self, false; }
static bool probe_await_suspend(probe *self, co_handle handle)
{
    bool declines = self->declines;
    self->handle = handle;
    note('(');
    if (self->inside)
        self->inside(self);
    note(')');
    return !declines;
}
static void probe_await_cancel(probe *self)
{
    note('c');
    if (self->resumes_at_once)
        co_resume(self->handle);
    else
        co_wake(self->handle);
}
static void probe_await_resume(probe *self) { (void)self, note('r'); }

static co_task(void) await_probe(probe *self) { co_await self; }

CO_TRACKED_TEST(a_cancel_from_before_the_wait_comes_after_await_suspend)
{
    probe waits = {0}, declines = {.declines = true};
    co_job(void) jobs[] = {co_spawn(await_probe(&declines)), co_spawn(await_probe(&waits))};
    co_cancel(jobs[0]);
    co_cancel(jobs[1]);
    co_await jobs[0];
    co_await jobs[1];
    CO_CHECK_STR(trail, "()r()cr");
}

static void cancel_own_job(probe *self) { co_cancel(self->job); }

CO_TRACKED_TEST(a_cancel_from_inside_await_suspend_waits_for_it_to_return)
{
    probe self = {.inside = cancel_own_job};
    co_job(void) job = self.job = co_spawn(await_probe(&self));
    co_await job;
    CO_CHECK_STR(trail, "()cr");
}

CO_TRACKED_TEST(await_cancel_is_called_once_and_never_after_a_wake)
{
    probe first = {0}, second = {0};
    co_job(void) cancelled = co_spawn(await_probe(&first));
    co_job(void) woken = co_spawn(await_probe(&second));
    co_await co_settle();
    co_cancel(cancelled);
    co_cancel(cancelled);
    co_wake(second.handle);
    co_cancel(woken);
    co_await cancelled;
    co_await woken;
    CO_CHECK_STR(trail, "()()crr");
}

CO_TRACKED_TEST(await_cancel_may_resume_the_job_to_its_end)
{
    probe self = {.resumes_at_once = true};
    co_scope (s) {
        co_spawn_in(s, await_probe(&self));
        co_await co_settle();
        co_scope_cancel(s);
        CO_CHECK_STR(trail, "()cr");
    }
}

static void resume_elsewhere_and_wait(probe *self)
{
    pthread_t thread;
    CO_CHECK_EQ(pthread_create(&thread, NULL, resume_handle, self->handle), 0);
    pthread_join(thread, NULL);
}

CO_PLAIN_TEST(a_job_may_be_finished_and_freed_during_await_suspend)
{
    probe self = {.inside = resume_elsewhere_and_wait};
    co_pool *pool = co_pool_new(1);
    co_executor_cancel(co_executor_of(pool));
    co_detach(co_spawn_on(pool, await_probe(&self)));
    co_pool_free(pool);
    CO_CHECK_STR(trail, "(r)");
}

static const char key;

static co_task(int) work_abroad(pthread_t *threads, pthread_t home)
{
    co_await (new_thread){&threads[0]};
    CO_CHECK(!pthread_equal(this_thread(), home));
    CO_CHECK_EQ(co_local_get(&key), trail);
    CO_CHECK_EQ(co_await co_shield(co_spawn(give_after(1, 2))), 2);
    co_await co_pause();
    CO_CHECK(pthread_equal(this_thread(), home));
    co_scope (s) {
        co_await (new_thread){&threads[1]};
        co_spawn_in(s, give_after(1, 0));
    }
    co_await (new_thread){&threads[2]};
    int result = co_await co_forever();
    co_await co_pause();
    CO_CHECK(pthread_equal(this_thread(), home));
    co_await (new_thread){&threads[3]};
    co_return result;
}

CO_TEST(a_job_on_a_foreign_thread_keeps_its_locals_cancellation_and_loop)
{
    pthread_t threads[4];
    CO_CHECK_EQ(co_local_set(&key, trail), 0);
    CO_CHECK_EQ(co_await co_spawn(co_timeout(co_ms(20), work_abroad(threads, this_thread()))),
                -ETIMEDOUT);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* A wait that a pool's thread ends at once, unless it is cancelled or abandoned first. */
typedef struct {
    co_pool *pool;
    pthread_mutex_t mutex;
    co_handle waiter;
} doorbell;

static void ring(doorbell *self)
{
    pthread_mutex_lock(&self->mutex);
    if (self->waiter)
        co_wake(self->waiter);
    self->waiter = NULL;
    pthread_mutex_unlock(&self->mutex);
}

static co_task(void) ring_elsewhere(doorbell *self)
{
    ring(self);
    co_return;
}

static void set_waiter(doorbell *self, co_handle waiter)
{
    pthread_mutex_lock(&self->mutex);
    self->waiter = waiter;
    pthread_mutex_unlock(&self->mutex);
}

static bool doorbell_await_ready(doorbell *self) { return (void)self, false; }
static void doorbell_await_suspend(doorbell *self, co_handle waiter)
{
    set_waiter(self, waiter);
    co_detach(co_spawn_on(self->pool, ring_elsewhere(self)));
}
static void doorbell_await_cancel(doorbell *self) { ring(self); }
static void doorbell_await_abandon(doorbell *self) { set_waiter(self, NULL); }
static void doorbell_await_resume(doorbell *self) { (void)self; }

static co_task(int) answer(doorbell *bell)
{
    co_await bell;
    co_return 1;
}

CO_TRACKED_TEST(a_wake_from_another_thread_may_race_an_await_a_cancel_or_a_destroy)
{
    static doorbell bell = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    bell.pool = co_pool_new(1);
    for (int i = 0; i < 3000; i++) {
        co_task(int) task =
            i % 3 ? co_timeout(co_us(i % 3 == 1 ? i % 7 : 9999), answer(&bell)) : answer(&bell);
        co_resume(task);
        for (int64_t start = co_now(); co_now() - start < (int64_t)(i % 100) * 20;)
            continue;
        if (i % 3 == 2)
            co_destroy(task);
        else
            CO_CHECK_EQ(co_await task, 1);
    }
    co_pool_free(bell.pool);
}

/* A hand-made lazy task, as in any C++ library. */
typedef struct {
    co_handle handle;
} lazy;
typedef struct {
    co_handle awaiter;
    int value;
} lazy_promise;
typedef struct {
    co_handle to;
} transfer;

static bool transfer_await_ready(transfer *self) { return (void)self, false; }
static co_handle transfer_await_suspend(transfer *self, co_handle from)
{
    return (void)from, self->to;
}
static void transfer_await_resume(transfer *self) { (void)self; }

static lazy lazy_get_return_object(lazy_promise *p) { return (lazy){co_from_promise(p)}; }
static co_suspension lazy_initial_suspend(lazy_promise *p) { return (void)p, co_suspend_always(); }
static transfer lazy_final_suspend(lazy_promise *p) { return (transfer){p->awaiter}; }
static void lazy_return_value(lazy_promise *p, int value) { p->value = value; }

static bool lazy_await_ready(lazy *self) { return (void)self, false; }
static co_handle lazy_await_suspend(lazy *self, co_handle awaiter)
{
    co_promise(lazy_promise, self->handle)->awaiter = awaiter;
    return self->handle;
}
static int lazy_await_resume(lazy *self)
{
    int value = co_promise(lazy_promise, self->handle)->value;
    co_destroy(self->handle);
    return value;
}

static lazy lazy_sleep(int depth)
{
    CO_CHECK_EQ(co_local_get(&key), trail);
    if (depth)
        co_return co_await lazy_sleep(depth - 1);
    co_return co_await co_forever();
}

static co_task(int) await_chain(void) { co_return co_await lazy_sleep(1000); }

static co_task(int) await_lazy(void)
{
    CO_CHECK_EQ(co_local_set(&key, trail), 0);
    co_return co_await co_timeout(co_ms(1), await_chain());
}

CO_TRACKED_TEST(a_hand_made_task_shares_its_awaiters_job)
{
    CO_CHECK_EQ(co_await await_lazy(), -ETIMEDOUT);
}

CO_PLAIN_TEST(it_does_so_on_a_pool_too)
{
    co_pool *pool = co_pool_new(2);
    CO_CHECK_EQ(co_wait(co_via(pool, await_lazy())), -ETIMEDOUT);
    co_pool_free(pool);
}

/* Hands control back with each value, as a hand-made asynchronous generator does. */
static lazy sleep_on_demand(const co_duration *nap)
{
    lazy_promise *promise = co_promise(lazy_promise, co_self());
    for (;;) {
        promise->value = co_await co_sleep(*nap);
        co_await (transfer){promise->awaiter};
    }
}

static co_task(int) pull(lazy *source)
{
    lazy_promise *promise = co_promise(lazy_promise, source->handle);
    promise->awaiter = co_self();
    co_await (transfer){source->handle};
    co_return promise->value;
}

static co_task(void) pull_with_and_without_timeouts(void)
{
    co_duration nap;
    lazy source = sleep_on_demand(&nap);
    for (int i = 0; i < 2; i++) {
        nap = co_seconds(3600);
        CO_CHECK_EQ(co_await co_timeout(co_ms(1), pull(&source)), -ETIMEDOUT);
        nap = co_ms(1);
        CO_CHECK_EQ(co_await co_timeout(co_seconds(3600), pull(&source)), 0);
        CO_CHECK_EQ(co_await pull(&source), 0);
    }
    co_destroy(source.handle);
}

CO_TRACKED_TEST(a_timeout_on_a_hand_made_generator_covers_one_item)
{
    co_await pull_with_and_without_timeouts();
}

CO_PLAIN_TEST(it_covers_one_item_on_a_pool_too)
{
    co_pool *pool = co_pool_new(2);
    co_wait(co_via(pool, pull_with_and_without_timeouts()));
    co_pool_free(pool);
}

static lazy outlive(void)
{
    lazy_promise *promise = co_promise(lazy_promise, co_self());
    co_wake(promise->awaiter);
    promise->awaiter = co_noop();
    co_return co_await give_after(5, 3);
}

static co_task(void) launch(lazy *task)
{
    co_promise(lazy_promise, task->handle)->awaiter = co_self();
    co_await (transfer){task->handle};
}

CO_TRACKED_TEST(a_hand_made_task_may_outlive_the_job_that_started_it)
{
    co_virtual_clock();
    lazy task = outlive();
    co_await co_spawn(launch(&task));
    CO_CHECK(!co_done(task.handle));
    co_await co_ms(10);
    CO_CHECK_EQ(lazy_await_resume(&task), 3);
}

static lazy rest_on(co_pool *pool)
{
    lazy_promise *promise = co_promise(lazy_promise, co_self());
    co_await pool;
    promise->value = 1;
    co_await (transfer){promise->awaiter};
    co_return co_await co_shield(give_after(1, 2));
}

CO_TEST(a_pool_can_be_freed_while_a_hand_made_coroutine_rests_on_it)
{
    co_loop *loop = co_loop_current();
    for (int pulls = 1; pulls <= 2; pulls++) {
        co_pool *pool = co_pool_new(1);
        lazy source = rest_on(pool);
        for (int i = 1; i <= pulls; i++)
            CO_CHECK_EQ(co_await pull(&source), i);
        co_await loop;
        co_pool_free(pool);
        if (pulls == 1)
            CO_CHECK_EQ(co_await pull(&source), 2);
        co_await loop;
        co_destroy(source.handle);
    }
}
