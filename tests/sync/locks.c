/* Mutexes, read-write locks, semaphores and condition variables, on one thread. */
#include "common.h"

#ifndef WAITERS
#define WAITERS 1000000
#endif

static co_task(void) take_turn(co_mutex *mutex, int place, int *served)
{
    CO_CHECK_EQ(co_await co_mutex_lock(mutex), 0);
    CO_CHECK_EQ((*served)++, place);
    co_mutex_unlock(mutex);
}

CO_TEST(a_million_waiters_get_the_mutex_in_order_through_the_queue)
{
    co_mutex mutex = {0};
    int served = 0;
    CO_CHECK_EQ(co_await co_mutex_lock(&mutex), 0);
    for (int i = 0; i < WAITERS; i++)
        co_detach(co_spawn(take_turn(&mutex, i, &served)));
    co_await co_pause();
    co_mutex_unlock(&mutex);
    CO_CHECK_EQ(served, 0);
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), -EAGAIN);
    co_await take_turn(&mutex, WAITERS, &served);
}

CO_TEST(a_cancelled_or_timed_out_lock_acquires_nothing)
{
    co_mutex mutex = {0};
    co_job(int) could_lock = co_spawn(co_mutex_lock(&mutex));
    co_cancel(could_lock);
    CO_CHECK_EQ(co_await could_lock, -ECANCELED);
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
    CO_CHECK_EQ(co_await co_timeout(co_us(100), co_mutex_lock(&mutex)), -ETIMEDOUT);
    co_mutex_unlock(&mutex);
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
}

CO_TEST(a_lock_granted_to_a_destroyed_waiter_goes_to_the_next)
{
    co_mutex mutex = {0};
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
    co_task(int) first = started(co_mutex_lock(&mutex));
    co_task(int) second = started(co_mutex_lock(&mutex));
    co_task(int) third = started(co_mutex_lock(&mutex));
    co_mutex_unlock(&mutex);
    co_destroy(second);
    co_destroy(first);
    co_await co_pause();
    CO_CHECK_EQ(co_result(third), 0);
    co_destroy(third);
    co_mutex_unlock(&mutex);
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
}

static co_task(int) lock_again_and_again(co_mutex *mutex)
{
    int status;
    while ((status = co_await co_mutex_lock(mutex)) == 0)
        co_mutex_unlock(mutex);
    co_return status;
}

CO_TEST(a_job_whose_lock_is_always_free_gives_way_without_holding_it)
{
    co_mutex mutex = {0};
    co_job(int) hog = co_spawn(lock_again_and_again(&mutex));
    for (int i = 0; i < 4; i++) {
        co_await co_pause();
        CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
        if (i % 2)
            co_await co_settle(); /* it finds the lock busy when it comes back */
        co_mutex_unlock(&mutex);
        co_await co_pause();
    }
    co_cancel(hog);
    CO_CHECK_EQ(co_await hog, -ECANCELED);
    CO_CHECK_EQ(co_mutex_try_lock(&mutex), 0);
}

CO_PLAIN_TEST(misuse_aborts_with_a_message)
{
    co_mutex mutex = {0};
    co_rwlock lock = {0};
    co_semaphore semaphore = {0};
    CO_CHECK_ABORTS("not locked", co_mutex_unlock(&mutex));
    CO_CHECK_ABORTS("no reader", co_rwlock_try_write(&lock); co_rwlock_read_unlock(&lock));
    CO_CHECK_ABORTS("no writer", co_rwlock_try_read(&lock); co_rwlock_write_unlock(&lock));
    CO_CHECK_ABORTS("negative", co_semaphore_try_acquire(&semaphore, -1));
    co_semaphore_init(&semaphore, INT64_MAX);
    CO_CHECK_ABORTS("overflowed", co_semaphore_release(&semaphore, 1));
}

/* A capital letter writes. Notes the letter on the way in, and a dot on the way out. */
static co_task(void) use(co_rwlock *lock, char letter, trace *order)
{
    bool writes = letter < 'a';
    if (writes)
        CO_CHECK_EQ(co_await co_rwlock_write(lock), 0);
    else
        CO_CHECK_EQ(co_await co_rwlock_read(lock), 0);
    note(order, letter);
    co_await co_pause();
    note(order, '.');
    if (writes)
        co_rwlock_write_unlock(lock);
    else
        co_rwlock_read_unlock(lock);
}

CO_TEST(readers_share_and_neither_side_overtakes_the_other)
{
    co_rwlock lock = {0};
    trace order = {0};
    co_job(void) jobs[7];
    for (int i = 0; i < 7; i++)
        jobs[i] = co_spawn(use(&lock, "abCdeFG"[i], &order));
    for (int i = 0; i < 7; i++)
        co_await jobs[i];
    CO_CHECK_STR(order.text, "ab..C.de..F.G.");
}

CO_TEST(a_writer_that_gives_up_lets_the_readers_behind_it_in)
{
    co_rwlock lock = {0};
    CO_CHECK_EQ(co_rwlock_try_read(&lock), 0);
    co_job(int) writer = co_spawn(co_rwlock_write(&lock));
    co_job(int) reader = co_spawn(co_rwlock_read(&lock));
    co_await co_pause();
    CO_CHECK_EQ(co_rwlock_try_read(&lock), -EAGAIN);
    co_cancel(writer);
    CO_CHECK_EQ(co_await reader, 0);
    CO_CHECK_EQ(co_await writer, -ECANCELED);
    CO_CHECK_EQ(co_rwlock_try_write(&lock), -EAGAIN);
}

CO_TEST(a_large_request_for_permits_is_not_starved_by_small_ones)
{
    co_semaphore semaphore;
    co_semaphore_init(&semaphore, 2);
    co_task(int) three = started(co_semaphore_acquire(&semaphore, 3));
    co_task(int) one = started(co_semaphore_acquire(&semaphore, 1));
    CO_CHECK_EQ(co_semaphore_try_acquire(&semaphore, 1), -EAGAIN);
    co_semaphore_release(&semaphore, 1);
    co_await co_pause();
    CO_CHECK(co_done(three) && !co_done(one));
    co_semaphore_release(&semaphore, 3);
    co_await co_pause();
    CO_CHECK_EQ(co_result(one), 0);
    CO_CHECK_EQ(co_semaphore_try_acquire(&semaphore, 3), -EAGAIN);
    CO_CHECK_EQ(co_semaphore_try_acquire(&semaphore, 2), 0);
    co_destroy(three);
    co_destroy(one);
}

typedef struct monitor {
    co_mutex mutex;
    co_cond cond;
    trace order;
} monitor;

static co_task(int) wait_in(monitor *m, char letter)
{
    CO_CHECK_EQ(co_await co_mutex_lock(&m->mutex), 0);
    co_defer co_mutex_unlock(&m->mutex);
    int status = co_await co_cond_wait(&m->cond, &m->mutex);
    CO_CHECK_EQ(co_mutex_try_lock(&m->mutex), -EAGAIN);
    note(&m->order, letter);
    co_return status;
}

CO_TEST(a_signal_wakes_the_longest_waiter_and_a_broadcast_the_rest)
{
    monitor m = {0};
    co_job(int) jobs[4];
    co_cond_signal(&m.cond); /* is not kept for later */
    for (int i = 0; i < 4; i++)
        jobs[i] = co_spawn(wait_in(&m, "abcd"[i]));
    co_await co_pause();
    co_cond_signal(&m.cond);
    CO_CHECK_EQ(co_await jobs[0], 0);
    co_await co_pause();
    CO_CHECK_STR(m.order.text, "a");
    co_cond_broadcast(&m.cond);
    for (int i = 1; i < 4; i++)
        CO_CHECK_EQ(co_await jobs[i], 0);
    CO_CHECK_STR(m.order.text, "abcd");
}

CO_TEST(a_cancelled_cond_wait_gets_the_mutex_back_and_uses_no_signal)
{
    monitor m = {0};
    co_job(int) cancelled = co_spawn(wait_in(&m, 'a'));
    co_job(int) signalled = co_spawn(wait_in(&m, 'b'));
    co_await co_pause();
    CO_CHECK_EQ(co_mutex_try_lock(&m.mutex), 0);
    co_cancel(cancelled);
    co_await co_pause();
    co_cond_signal(&m.cond);
    co_cancel(signalled);
    co_await co_pause();
    CO_CHECK_STR(m.order.text, "");
    co_mutex_unlock(&m.mutex);
    CO_CHECK_EQ(co_await cancelled, -ECANCELED);
    CO_CHECK_EQ(co_await signalled, 0);
}

CO_TEST(destroying_a_cond_waiter_never_unlocks_the_mutex_under_its_holder)
{
    for (int signals = 0; signals < 2; signals++) {
        monitor m = {0};
        co_task(int) doomed = started(wait_in(&m, 'a'));
        co_job(int) next = co_spawn(wait_in(&m, 'b'));
        co_await co_pause();
        CO_CHECK_EQ(co_mutex_try_lock(&m.mutex), 0);
        if (signals)
            co_cond_signal(&m.cond); /* which the destroyed waiter must pass on */
        co_destroy(doomed);
        if (!signals)
            co_cond_signal(&m.cond);
        co_await co_pause();
        CO_CHECK_STR(m.order.text, "");
        co_mutex_unlock(&m.mutex);
        CO_CHECK_EQ(co_await next, 0);
        CO_CHECK_EQ(co_mutex_try_lock(&m.mutex), 0);
    }
}
