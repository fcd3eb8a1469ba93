/* Locks, condition variables, events and latches, on one thread and on a pool. */
#include "timed.h"

enum { ROUNDS = PING_PONGS, ITEMS = BULK_ITEMS, CROWD = 100, RIVALS = 8 };

static co_mutex mutex;
static co_semaphore permits;
static co_cond changed;
static co_event ping, pong;
static long count;

static co_task(long) together(int jobs, co_task(void) (*job)(long), long total)
{
    co_job(void) running[CROWD];
    for (int i = 0; i < jobs; i++)
        running[i] = co_spawn(job(total / jobs));
    for (int i = 0; i < jobs; i++)
        co_await running[i];
    CHECK(count == total);
    co_return total;
}

static co_task(void) lock_briefly(long times)
{
    for (long i = 0; i < times; i++) {
        co_await co_mutex_lock(&mutex);
        count++;
        co_mutex_unlock(&mutex);
    }
}

static co_task(void) lock_across_a_pause(long times)
{
    for (long i = 0; i < times; i++) {
        co_await co_mutex_lock(&mutex);
        co_await co_pause();
        count++;
        co_mutex_unlock(&mutex);
    }
}

static co_task(void) hold_a_permit(long times)
{
    for (long i = 0; i < times; i++) {
        co_await co_semaphore_acquire(&permits, 1);
        co_await co_pause();
        count++;
        co_semaphore_release(&permits, 1);
    }
}

static co_task(void) take_turns(long times)
{
    static int players;
    co_await co_mutex_lock(&mutex);
    int me = players++;
    for (long i = 0; i < times; i++) {
        while (count % 2 != me)
            co_await co_cond_wait(&changed, &mutex);
        count++;
        co_cond_signal(&changed);
    }
    co_mutex_unlock(&mutex);
}

static co_task(long) rwlock(void)
{
    static co_rwlock lock;
    long seen = 0;
    for (long i = 0; i < ITEMS; i++) {
        if (i % 10 == 0) {
            co_await co_rwlock_write(&lock);
            count++;
            co_rwlock_write_unlock(&lock);
        } else {
            co_await co_rwlock_read(&lock);
            seen = count;
            co_rwlock_read_unlock(&lock);
        }
    }
    CHECK(seen == ITEMS / 10);
    co_return ITEMS;
}

static co_task(void) answer_pings(void)
{
    while (co_await co_event_wait(&ping) == 0) {
        co_event_reset(&ping);
        count++;
        co_event_set(&pong);
    }
}

static co_task(long) event(void)
{
    co_detach(co_spawn(answer_pings()));
    for (long i = 0; i < ROUNDS; i++) {
        co_event_set(&ping);
        co_await co_event_wait(&pong);
        co_event_reset(&pong);
    }
    CHECK(count == ROUNDS);
    co_return 2L * ROUNDS;
}

static co_task(void) arrive(co_latch *latch)
{
    count++;
    co_latch_count_down(latch);
    co_return;
}

static co_task(long) latch(void)
{
    for (long round = 0; round < ROUNDS / CROWD; round++) {
        co_latch pending;
        co_latch_init(&pending, CROWD);
        for (int i = 0; i < CROWD; i++)
            co_detach(co_spawn(arrive(&pending)));
        co_await co_latch_wait(&pending);
    }
    CHECK(count == ROUNDS);
    co_return ROUNDS;
}

int main(int argc, char **argv)
{
    co_semaphore_init(&permits, CROWD / 10);
    if (wants(argc, argv, "mutex"))
        return time_on(1, argv[1], together(1, lock_briefly, ITEMS));
    if (wants(argc, argv, "mutex_held"))
        return time_on(1, argv[1], together(CROWD, lock_across_a_pause, ROUNDS));
    if (wants(argc, argv, "mutex_contended"))
        return time_on(2, argv[1], together(RIVALS, lock_briefly, ITEMS));
    if (wants(argc, argv, "rwlock"))
        return time_on(1, argv[1], rwlock());
    if (wants(argc, argv, "semaphore"))
        return time_on(1, argv[1], together(CROWD, hold_a_permit, ROUNDS));
    if (wants(argc, argv, "cond"))
        return time_on(1, argv[1], together(2, take_turns, 2L * ROUNDS));
    if (wants(argc, argv, "event"))
        return time_on(1, argv[1], event());
    if (wants(argc, argv, "latch"))
        return time_on(1, argv[1], latch());
    return usage("mutex mutex_held mutex_contended rwlock semaphore cond event latch");
}
