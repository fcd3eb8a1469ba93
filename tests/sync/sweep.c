/* Jobs run seeded scripts of every kind of wait. Each job in turn is cancelled, timed out and
 * destroyed at each step, and each allocation in turn fails. Whatever happens, every item that was
 * sent is received once, every lock ends up free, and no memory is left over. */
#include "common.h"

#ifndef SEEDS
#define SEEDS 12
#endif

enum { ACTORS = 5, ACTIONS = 8, ITEMS = ACTORS * ACTIONS * 2, PERMITS = 3, CHANNELS = 3 };

enum fate { UNSENT, IN_DOUBT, SENT };
enum upset { CANCEL, TIME_OUT, DESTROY, NO_MEMORY };

static struct world {
    co_chan(int) small[CHANNELS];
    co_chan(large) big[CHANNELS];
    co_future(int) future;
    co_mutex mutex;
    co_cond cond;
    co_rwlock rwlock;
    co_semaphore semaphore;
    co_event event;
    co_latch latch;
    int lockers, readers, writers, permits_out, items;
    enum fate fates[ITEMS];
    int arrivals[ITEMS];
} w;

static unsigned draw(unsigned *state, unsigned limit)
{
    *state = *state * 1103515245 + 12345;
    return (*state >> 16) % limit;
}

/* A sender that is destroyed or throws never learns whether its item went. */
static int new_item(void)
{
    w.fates[w.items] = IN_DOUBT;
    return w.items++;
}

static co_task(void) send(unsigned which, bool is_big)
{
    int id = new_item();
    int status = is_big ? co_await co_chan_send(w.big[which], large_of(id))
                        : co_await co_chan_send(w.small[which], id);
    w.fates[id] = status ? UNSENT : SENT;
}

static co_task(void) receive(unsigned which, bool is_big)
{
    large item = large_of(-1);
    int status = is_big ? co_await co_chan_recv(w.big[which], &item)
                        : co_await co_chan_recv(w.small[which], &item.id);
    if (status)
        CO_CHECK_EQ(item.id, -1);
    else
        w.arrivals[is_big ? id_of(item) : item.id]++;
}

static co_task(void) hold_mutex(bool waits_for_signal)
{
    co_defer co_mutex_unlock(&w.mutex);
    if (waits_for_signal)
        co_await co_cond_wait(&w.cond, &w.mutex);
    CO_CHECK_EQ(w.lockers++, 0);
    co_defer w.lockers--;
    co_await co_pause();
}

static co_task(void) select_any(unsigned which, bool as_task)
{
    int small = new_item(), big = new_item(), id, status;
    large item;
    co_sync_wait cases[] = {co_chan_send(w.small[which], small),
                            co_chan_send(w.big[which], large_of(big)),
                            co_chan_recv(w.small[which], &id),
                            co_chan_recv(w.big[(which + 1) % CHANNELS], &item),
                            co_semaphore_acquire(&w.semaphore, PERMITS),
                            co_after(co_ms(which))};
    co_select_wait select = co_select_array(&status, cases, 6);
    int picked = as_task ? co_await co_as_task(select) : co_await select;
    picked = status ? -1 : picked;
    w.fates[small] = picked == 0 ? SENT : UNSENT;
    w.fates[big] = picked == 1 ? SENT : UNSENT;
    if (picked == 2 || picked == 3)
        w.arrivals[picked == 2 ? id : id_of(item)]++;
    if (picked == 4) {
        CO_CHECK_EQ(w.permits_out, 0);
        co_semaphore_release(&w.semaphore, PERMITS);
    }
}

static co_task(void) use_mutex(bool waits_for_signal)
{
    co_task(void) holder = hold_mutex(waits_for_signal); /* made first, since that may fail */
    co_defer co_destroy(holder);
    if (!co_error(holder) && co_await co_mutex_lock(&w.mutex) == 0)
        co_await holder;
}

static co_task(void) read_shared(void)
{
    if (co_await co_rwlock_read(&w.rwlock))
        co_return;
    w.readers++;
    co_defer w.readers--, co_rwlock_read_unlock(&w.rwlock);
    CO_CHECK_EQ(w.writers, 0);
    co_await co_ms(1);
}

static co_task(void) write_alone(void)
{
    if (co_await co_rwlock_write(&w.rwlock))
        co_return;
    w.writers++;
    co_defer w.writers--, co_rwlock_write_unlock(&w.rwlock);
    CO_CHECK(w.writers == 1 && w.readers == 0);
    co_await co_ms(1);
}

static co_task(void) hold_permits(int permits)
{
    if (co_await co_semaphore_acquire(&w.semaphore, permits))
        co_return;
    w.permits_out += permits;
    co_defer w.permits_out -= permits, co_semaphore_release(&w.semaphore, permits);
    CO_CHECK(w.permits_out <= PERMITS);
    co_await co_ms(1);
}

static co_task(void) wait_for_news(unsigned which)
{
    int value = 0;
    if (which == 0)
        co_await co_event_wait(&w.event);
    else if (which == 1)
        co_await co_latch_wait(&w.latch);
    else if (co_await co_future_get(w.future, &value) == 0)
        CO_CHECK_EQ(value, 42);
}

static co_task(void) act(unsigned *script)
{
    unsigned which = draw(script, CHANNELS), flag = draw(script, 2);
    switch (draw(script, 9)) {
    case 0: return send(which, flag);
    case 1: return receive(which, flag);
    case 2:
    case 3: return select_any(which, flag);
    case 4: return use_mutex(flag);
    case 5: return flag ? read_shared() : write_alone();
    case 6: return hold_permits((int)which + 1);
    case 7: return flag ? send(0, which) : receive(0, which);
    default: return wait_for_news(which);
    }
}

static co_task(int) actor(unsigned script)
{
    for (int i = 0; i < ACTIONS; i++) {
        co_try {
            co_await act(&script);
        }
        co_catch (int error) {
            CO_CHECK_EQ(error, -ENOMEM);
        }
    }
    co_return 0;
}

static void drain(unsigned which, int most)
{
    large item;
    for (int i = 0; i < most && co_chan_try_recv(w.small[which], &item.id) == 0; i++)
        w.arrivals[item.id]++;
    for (int i = 0; i < most && co_chan_try_recv(w.big[which], &item) == 0; i++)
        w.arrivals[id_of(item)]++;
}

/* What happens outside the actors, so that their waits end in every way. */
static void tick(int step)
{
    drain(step % CHANNELS, step % 4 == 0);
    if (step % 5 == 2)
        co_cond_signal(&w.cond);
    if (step % 6 == 3) {
        co_event_set(&w.event);
        co_event_reset(&w.event);
    }
    if (step == 7)
        co_future_set(w.future, 42);
    if (step == 9)
        co_latch_count_down(&w.latch);
    if (step >= 20 && step < 20 + CHANNELS) {
        co_chan_close(w.small[step - 20]);
        co_chan_close(w.big[step - 20]);
    }
}

enum { STEPS = 28 };

static void make_world(void)
{
    static const size_t capacities[CHANNELS] = {0, 1, CO_UNBOUNDED};
    w = (struct world){.future = co_future_new(int)};
    for (int i = 0; i < CHANNELS; i++) {
        w.small[i] = co_chan_new(int, capacities[i]);
        w.big[i] = co_chan_new(large, capacities[i]);
    }
    co_semaphore_init(&w.semaphore, PERMITS);
    co_latch_init(&w.latch, 1);
}

static void audit_world(void)
{
    for (int i = 0; i < CHANNELS; i++) {
        drain(i, ITEMS);
        co_chan_free(w.small[i]);
        co_chan_free(w.big[i]);
    }
    co_future_free(w.future);
    for (int id = 0; id < w.items; id++)
        if (w.fates[id] != IN_DOUBT || w.arrivals[id] > 1)
            CO_CHECK_EQ(w.arrivals[id], w.fates[id] == SENT);
    CO_CHECK(co_mutex_try_lock(&w.mutex) == 0 && co_rwlock_try_write(&w.rwlock) == 0);
    CO_CHECK_EQ(co_mutex_try_lock(&w.mutex), -EAGAIN);
    CO_CHECK_EQ(co_semaphore_try_acquire(&w.semaphore, PERMITS), 0);
    CO_CHECK_EQ(co_semaphore_try_acquire(&w.semaphore, 1), -EAGAIN);
    CO_CHECK(!w.cond.gate.waiters && !w.event.gate.waiters && !w.latch.gate.waiters);
}

/* A step is a millisecond. It has several moments: just after a tick has woken some waiters, and
 * after each of the next few turns of the queue. */
enum { MOMENTS = 3 };

static co_task(void) play(unsigned seed, enum upset upset, int victim, int when)
{
    co_job(int) jobs[ACTORS] = {0};
    co_task(int) doomed = NULL;
    for (int i = 0; i < ACTORS; i++) {
        co_task(int) task = actor(seed * 7919 + (unsigned)i * 104729);
        if (i == victim && upset == DESTROY)
            doomed = started(task);
        else if (i == victim && upset == TIME_OUT)
            jobs[i] = co_spawn(co_timeout(co_ms(when), task));
        else
            jobs[i] = co_spawn(task);
    }
    co_test_fail_frame(upset == NO_MEMORY ? when : 0);
    for (int moment = 0; moment < STEPS * MOMENTS; moment++) {
        if (moment % MOMENTS == 0)
            tick(moment / MOMENTS);
        if (moment == when && upset == CANCEL)
            co_cancel(jobs[victim]);
        if (moment == when && upset == DESTROY)
            co_destroy(doomed);
        if (moment % MOMENTS == MOMENTS - 1)
            co_await co_ms(1);
        else
            co_await co_pause();
    }
    for (int i = 0; i < ACTORS; i++)
        if (jobs[i])
            co_cancel(jobs[i]);
    for (int i = 0; i < ACTORS; i++)
        if (jobs[i])
            co_await jobs[i];
}

static void play_and_audit(unsigned seed, enum upset upset, int victim, int when)
{
    co_test_fail_frame(0);
    make_world();
    co_run(play(seed, upset, victim, when));
    audit_world();
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

static void sweep(enum upset upset, int moments)
{
    co_test_track_frames();
    co_virtual_clock();
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        co_shuffle(seed);
        for (int victim = 0; victim < ACTORS; victim++)
            for (int when = 0; when < moments; when++)
                play_and_audit(seed, upset, victim, when);
    }
}

CO_PLAIN_TEST(a_cancel_at_any_step_loses_nothing) { sweep(CANCEL, STEPS * MOMENTS); }

CO_PLAIN_TEST(a_timeout_at_any_step_loses_nothing) { sweep(TIME_OUT, STEPS); }

CO_PLAIN_TEST(a_destroy_at_any_step_loses_nothing) { sweep(DESTROY, STEPS * MOMENTS); }

CO_PLAIN_TEST(a_failure_of_any_allocation_loses_nothing)
{
    co_test_track_frames();
    co_virtual_clock();
    for (unsigned seed = 0; seed < SEEDS * ACTORS; seed++) {
        int nth = 0;
        do
            play_and_audit(seed, NO_MEMORY, 0, ++nth);
        while (co_test_frame_failed());
        CO_CHECK(nth > ACTORS);
    }
}

CO_PLAIN_TEST(a_channel_or_future_without_memory_is_null)
{
    co_test_track_frames();
    for (int nth = 1; nth <= 2; nth++) {
        co_test_fail_frame(nth);
        CO_CHECK(!co_chan_new(int, 8));
    }
    co_test_fail_frame(1);
    CO_CHECK(!co_future_new(int));
    CO_CHECK_EQ(co_test_live_frames(), 0);
}
