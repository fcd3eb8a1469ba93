/* Every primitive under 2 to 16 threads, each with a loop of its own, and on a pool. The data that
 * they protect is plain, so ThreadSanitizer sees any missing order. */
#include "common.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 1500
#endif

enum { MOST_THREADS = 16 };

typedef co_task(void) worker(int id);

static int workers;

static void *run_loop(void *task)
{
    co_run((co_task(void))task);
    return NULL;
}

static void run_on_loops(worker *work)
{
    pthread_t threads[MOST_THREADS];
    for (int i = 0; i < workers; i++)
        CO_CHECK(!pthread_create(&threads[i], NULL, run_loop, work(i)));
    for (int i = 0; i < workers; i++)
        CO_CHECK(!pthread_join(threads[i], NULL));
}

/* One worker stays on this thread's loop. */
static void run_on_a_pool(worker *work)
{
    co_pool *pool = co_pool_new(workers);
    co_job(void) jobs[MOST_THREADS];
    CO_CHECK(pool);
    for (int i = 1; i < workers; i++)
        jobs[i] = co_spawn_on(pool, work(i));
    co_wait(work(0));
    for (int i = 1; i < workers; i++)
        co_wait(jobs[i]);
    co_pool_free(pool);
}

static void stress(worker *work, void (*check)(void))
{
    static const int counts[] = {2, 4, MOST_THREADS};
    for (int i = 0; i < 3; i++) {
        workers = counts[i];
        run_on_loops(work);
        check();
        run_on_a_pool(work);
        check();
    }
}

/* In one round of four, a wait first races with a short timeout. */
#define impatiently(round, wait)                                                                   \
    __extension__({                                                                                \
        int outcome = (round) % 4 ? -ETIMEDOUT : co_await co_timeout(co_us((round) % 7), wait);    \
        if (outcome == -ETIMEDOUT)                                                                 \
            outcome = co_await wait;                                                               \
        outcome;                                                                                   \
    })

/* Channels: even workers send, and odd ones receive as many. */

static co_chan(large) chans[2];
static char arrivals[MOST_THREADS * ROUNDS];

static co_task(void) use_channel(int id)
{
    int latest[MOST_THREADS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        large item = large_of(id / 2 * ROUNDS + round);
        if (id % 2 == 0) {
            CO_CHECK_EQ(impatiently(round, co_chan_send(chans[0], item)), 0);
            continue;
        }
        CO_CHECK_EQ(impatiently(round, co_chan_recv(chans[0], &item)), 0);
        CO_CHECK(latest[item.id / ROUNDS] <= item.id);
        latest[item.id / ROUNDS] = item.id;
        arrivals[id_of(item)]++;
    }
}

static co_task(int) select_once(int id, large *item, co_duration patience)
{
    int first = id / 2 % 2; /* opposite orders, which must not deadlock */
    if (id % 2)
        co_return co_await co_select(NULL, co_after(patience), co_chan_recv(chans[first], item),
                                     co_chan_recv(chans[!first], item));
    co_return co_await co_select(NULL, co_after(patience), co_chan_send(chans[first], *item),
                                 co_chan_send(chans[!first], *item));
}

static co_task(void) use_select(int id)
{
    for (int round = 0; round < ROUNDS; round++) {
        large item = large_of(id / 2 * ROUNDS + round);
        co_duration patience = round % 5 ? co_forever() : co_us(1 + round % 7);
        if (impatiently(round, select_once(id, &item, patience)) == 0)
            CO_CHECK(co_await select_once(id, &item, co_forever()) > 0);
        if (id % 2)
            arrivals[id_of(item)]++;
    }
}

static void check_arrivals(void)
{
    for (int i = 0; i < workers / 2 * ROUNDS; i++)
        CO_CHECK_EQ(arrivals[i], 1);
    memset(arrivals, 0, sizeof arrivals);
    CO_CHECK(!co_chan_count(chans[0]) && !co_chan_count(chans[1]));
}

static void stress_channels(worker *work, size_t capacity, size_t other_capacity)
{
    chans[0] = co_chan_new(large, capacity);
    chans[1] = co_chan_new(large, other_capacity);
    stress(work, check_arrivals);
    co_chan_free(chans[0]);
    co_chan_free(chans[1]);
}

CO_PLAIN_TEST(a_rendezvous_delivers_each_item_once) { stress_channels(use_channel, 0, 0); }

CO_PLAIN_TEST(a_bounded_channel_delivers_each_item_once) { stress_channels(use_channel, 5, 0); }

CO_PLAIN_TEST(an_unbounded_channel_delivers_each_item_once)
{
    stress_channels(use_channel, CO_UNBOUNDED, 0);
}

CO_PLAIN_TEST(selects_that_meet_deliver_each_item_once) { stress_channels(use_select, 0, 1); }

/* Locks. */

static co_mutex mutex;
static co_rwlock rwlock;
static co_semaphore semaphore;
static co_cond cond;
static long total;

static void check_total(void)
{
    CO_CHECK_EQ(total, workers * ROUNDS);
    total = 0;
}

static co_task(void) add_one_slowly(int round)
{
    long before = total;
    if (round % 3 == 0)
        co_await co_pause();
    total = before + 1;
}

static co_task(void) use_mutex(int id)
{
    for (int round = id; round < id + ROUNDS; round++) {
        CO_CHECK_EQ(impatiently(round, co_mutex_lock(&mutex)), 0);
        co_await add_one_slowly(round);
        co_mutex_unlock(&mutex);
    }
}

CO_PLAIN_TEST(a_mutex_excludes) { stress(use_mutex, check_total); }

static co_task(void) lock_in_a_tight_loop(int id)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 5; i++) {
            CO_CHECK_EQ(co_await co_mutex_lock(&mutex), 0);
            total += i ? 0 : 1;
            if (round % 500 == id) /* makes the others queue */
                co_await co_pause();
            co_mutex_unlock(&mutex);
        }
    }
}

CO_PLAIN_TEST(a_mutex_excludes_jobs_that_spin_and_step_aside)
{
    stress(lock_in_a_tight_loop, check_total);
}

static co_task(void) use_rwlock(int id)
{
    for (int round = id; round < id + ROUNDS; round++) {
        CO_CHECK_EQ(impatiently(round, co_rwlock_read(&rwlock)), 0);
        long seen = total;
        co_await co_pause();
        CO_CHECK_EQ(total, seen);
        co_rwlock_read_unlock(&rwlock);
        CO_CHECK_EQ(impatiently(round + 1, co_rwlock_write(&rwlock)), 0);
        co_await add_one_slowly(round);
        co_rwlock_write_unlock(&rwlock);
    }
}

CO_PLAIN_TEST(a_writer_excludes_readers_and_writers) { stress(use_rwlock, check_total); }

static co_task(void) use_semaphore(int id)
{
    static atomic_int in_use;
    for (int round = 0; round < ROUNDS; round++) {
        int permits = 1 + (id + round) % 3;
        CO_CHECK_EQ(impatiently(round, co_semaphore_acquire(&semaphore, permits)), 0);
        CO_CHECK(atomic_fetch_add(&in_use, permits) + permits <= 4);
        co_await co_pause();
        in_use -= permits;
        co_semaphore_release(&semaphore, permits);
    }
}

static void check_permits(void)
{
    CO_CHECK_EQ(co_semaphore_try_acquire(&semaphore, 5), -EAGAIN);
    CO_CHECK_EQ(co_semaphore_try_acquire(&semaphore, 4), 0);
    co_semaphore_release(&semaphore, 4);
}

CO_PLAIN_TEST(a_semaphore_keeps_its_permits)
{
    co_semaphore_init(&semaphore, 4);
    stress(use_semaphore, check_permits);
}

/* Even workers add to the stock with one signal each, so a lost signal hangs the test. */
static co_task(void) use_cond(int id)
{
    static int stock;
    for (int round = 0; round < ROUNDS; round++) {
        CO_CHECK_EQ(co_await co_mutex_lock(&mutex), 0);
        while (id % 2 && !stock) {
            if (round % 4)
                co_await co_cond_wait(&cond, &mutex);
            else
                co_await co_timeout(co_us(round % 7), co_cond_wait(&cond, &mutex));
        }
        stock += id % 2 ? -1 : 1;
        total++;
        co_mutex_unlock(&mutex);
        if (id % 2 == 0)
            co_cond_signal(&cond);
    }
}

CO_PLAIN_TEST(a_condition_variable_loses_no_signal) { stress(use_cond, check_total); }

/* Odd workers ask, and free each object as soon as they are woken by it. */

typedef struct request {
    co_future(int) reply;
    co_event *event;
    co_latch *latch;
    int *plain;
} request;

static co_chan(request) requests;

static co_task(void) ask(int round)
{
    int plain = 0, value = 0;
    request made = {co_future_new(int), calloc(1, sizeof(co_event)), malloc(sizeof(co_latch)),
                    &plain};
    co_latch_init(made.latch, 1);
    CO_CHECK_EQ(co_await co_chan_send(requests, made), 0);
    CO_CHECK_EQ(impatiently(round, co_future_get(made.reply, &value)), 0);
    co_future_free(made.reply);
    CO_CHECK_EQ(impatiently(round + 1, co_event_wait(made.event)), 0);
    free(made.event);
    CO_CHECK_EQ(impatiently(round + 2, co_latch_wait(made.latch)), 0);
    free(made.latch);
    CO_CHECK(value == 1 && plain == 2);
}

static co_task(void) ask_or_answer(int id)
{
    for (int round = 0; round < ROUNDS; round++) {
        if (id % 2) {
            co_await ask(round);
            continue;
        }
        request given;
        CO_CHECK_EQ(co_await co_chan_recv(requests, &given), 0);
        co_future_set(given.reply, 1);
        co_event_set(given.event);
        *given.plain = 2;
        co_latch_count_down(given.latch);
    }
}

static void check_all_answered(void) { CO_CHECK_EQ(co_chan_count(requests), 0); }

CO_PLAIN_TEST(a_woken_waiter_may_free_what_it_waited_for)
{
    requests = co_chan_new(request, 2);
    stress(ask_or_answer, check_all_answered);
    co_chan_free(requests);
}

static co_task(int) receive(large *item) { co_return co_await co_chan_recv(chans[0], item); }

/* Odd workers destroy their receivers while even ones may be waking them. */
static co_task(void) send_or_destroy(int id)
{
    for (int round = 0; round < ROUNDS; round++) {
        large item = large_of(id / 2 * ROUNDS + round);
        if (id % 2 == 0) {
            CO_CHECK_EQ(co_await co_chan_send(chans[0], item), 0);
            continue;
        }
        co_task(int) doomed = round % 2 ? started(receive(&item))
                                        : started(co_select(NULL, co_chan_recv(chans[0], &item)));
        bool received = co_done(doomed);
        co_destroy(doomed);
        if (!received)
            CO_CHECK_EQ(co_await co_chan_recv(chans[0], &item), 0);
        arrivals[id_of(item)]++;
    }
}

CO_PLAIN_TEST(destroying_a_receiver_as_it_is_woken_loses_no_item)
{
    chans[0] = chans[1] = co_chan_new(large, 0);
    for (workers = 2; workers <= MOST_THREADS; workers *= 2) {
        run_on_loops(send_or_destroy);
        check_arrivals();
    }
    co_chan_free(chans[0]);
}
