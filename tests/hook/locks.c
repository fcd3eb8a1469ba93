/* pthread mutexes and condition variables, shared by fibers and threads. */
#include "test.h"
#include <cawait.h>
#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static char order[32];

static void *take_turns(void *letter)
{
    for (int i = 0; i < 3; i++) {
        CO_CHECK_EQ(pthread_mutex_lock(&mutex), 0);
        strncat(order, letter, 1);
        usleep(100);
        strncat(order, letter, 1);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static void check_turns(bool cancelled)
{
    co_job(void *) jobs[3];
    for (int i = 0; i < 3; i++)
        jobs[i] = co_spawn_fiber(take_turns, &"a\0b\0c"[2 * i], 0);
    co_wait(co_pause());
    if (cancelled)
        co_cancel(jobs[1]);
    for (int i = 0; i < 3; i++)
        co_wait(jobs[i]);
    CO_CHECK_STR(order, "aabbccaabbccaabbcc");
}

CO_PLAIN_TEST(fibers_that_wait_while_holding_a_mutex_take_it_in_turn) { check_turns(false); }
CO_PLAIN_TEST(a_cancelled_fiber_still_gets_its_mutex) { check_turns(true); }

CO_PLAIN_TEST(a_recursive_mutex_belongs_to_one_fiber_not_to_its_thread)
{
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    check_turns(false);
}

static void *hold(void *ms)
{
    pthread_mutex_lock(&mutex);
    usleep((useconds_t)(intptr_t)ms * 1000);
    return (void *)(intptr_t)pthread_mutex_unlock(&mutex);
}

static void *give_up(void *unused)
{
    (void)unused;
    return (void *)(intptr_t)pthread_mutex_timedlock(&mutex, &(struct timespec){0, 0});
}

CO_PLAIN_TEST(a_waiter_that_gives_up_does_not_hold_up_the_next)
{
    co_job(void *) holder = co_spawn_fiber(hold, (void *)5, 0);
    co_job(void *) impatient = co_spawn_fiber(give_up, NULL, 0);
    co_job(void *) patient = co_spawn_fiber(hold, NULL, 0);
    co_wait(co_pause());
    CO_CHECK_EQ(co_wait(impatient), ETIMEDOUT);
    CO_CHECK_EQ(co_wait(patient), 0);
    CO_CHECK_EQ(co_wait(holder), 0);
}

static int ends[2];

static void *hold_until_told(void *unused)
{
    char byte = 0;
    pthread_mutex_lock(&mutex);
    CO_CHECK(write(ends[1], &byte, 1) == 1 && read(ends[1], &byte, 1) == 1);
    pthread_mutex_unlock(&mutex);
    return unused;
}

CO_PLAIN_TEST(a_mutex_that_another_thread_holds_does_not_stop_the_loop)
{
    char byte;
    pthread_t thread;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pthread_create(&thread, NULL, hold_until_told, NULL);
    CO_CHECK_EQ(read(ends[0], &byte, 1), 1);
    co_job(void *) waiter = co_spawn_fiber(hold, NULL, 0);
    co_wait(co_ms(3));
    CO_CHECK_EQ(write(ends[0], &byte, 1), 1);
    CO_CHECK_EQ(co_wait(waiter), 0);
    pthread_join(thread, NULL);
}

enum { PARTIES = 12, LAPS = 40 };
static int turn;

/* A token goes round, and any lost wake-up stops it. */
static void *pass_token(void *index)
{
    for (int lap = 0; lap < LAPS; lap++) {
        pthread_mutex_lock(&mutex);
        while (turn % PARTIES != (intptr_t)index)
            pthread_cond_wait(&changed, &mutex);
        if (lap % 8 == 0)
            usleep(10);
        turn++;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

CO_PLAIN_TEST(threads_and_fibers_on_several_threads_share_a_condition)
{
    co_pool *pool = co_pool_new(2);
    co_job(void *) jobs[PARTIES];
    pthread_t threads[PARTIES];
    for (intptr_t i = 0; i < PARTIES; i++) {
        if (i % 3 == 0)
            pthread_create(&threads[i], NULL, pass_token, (void *)i);
        else if (i % 3 == 1)
            jobs[i] = co_spawn_fiber(pass_token, (void *)i, 0);
        else
            jobs[i] = co_spawn_on(pool, co_fiber_task(pass_token, (void *)i, NULL));
    }
    for (int i = PARTIES - 1; i >= 0; i--)
        if (i % 3)
            co_wait(jobs[i]);
    for (int i = 0; i < PARTIES; i += 3)
        pthread_join(threads[i], NULL);
    CO_CHECK_EQ(turn, PARTIES * LAPS);
    co_pool_free(pool);
}

static void *wait_once(void *letter)
{
    pthread_mutex_lock(&mutex);
    CO_CHECK_EQ(pthread_cond_wait(&changed, &mutex), 0);
    strncat(order, letter, 1);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

CO_PLAIN_TEST(a_signal_wakes_the_fiber_that_has_waited_longest)
{
    co_job(void *) first = co_spawn_fiber(wait_once, "a", 0);
    co_job(void *) second = co_spawn_fiber(wait_once, "b", 0);
    co_wait(co_pause());
    pthread_cond_signal(&changed);
    co_wait(first);
    CO_CHECK_STR(order, "a");
    pthread_cond_signal(&changed);
    co_wait(second);
}
