/* width.c: every feature from a task, a fiber and a plain thread, at three sizes. It prints
 * `FEATURE/SIZE/CALLER`, in nanoseconds an operation. harness/width.py lays that out. */
#include "bench.h"
#include <cawait.h>
#include <errno.h>

enum { MOST = 1000000, PAUSES = 4, LEAST_NS = 4000000, SAMPLES = 3 };

static co_job(int) jobs[MOST];
static co_task(int) tasks[MOST];
static co_sync_wait *cases;
static char sent[MOST], received[MOST];
static co_chan(long) numbers, empty;
static co_mutex mutex;
static co_rwlock rwlock;
static co_semaphore semaphore;
static co_cond cond;
static co_event event;
static co_io *sockets[2], *file;
static co_pool *pool;

#define OF_SIZE(bytes)                                                                             \
    static struct item_##bytes {                                                                   \
        char data[bytes];                                                                          \
    } item_##bytes;                                                                                \
    static co_chan(struct item_##bytes) items_##bytes;                                             \
    static co_task(int) hold_##bytes(void)                                                         \
    {                                                                                              \
        char held[bytes];                                                                          \
        *(char *)opaque((long)held) = 1;                                                           \
        co_await co_suspend_never();                                                               \
        co_return held[0];                                                                         \
    }
OF_SIZE(1)
OF_SIZE(1000)
OF_SIZE(1000000)

/* Not inlined, or each size would pay for the largest one's stack. */
#define PASS(bytes)                                                                                \
    __attribute__((noinline)) FEATURE(pass_##bytes, long count)                                    \
    {                                                                                              \
        CHECK(WAIT(co_chan_send(items_##bytes, item_##bytes)) == 0);                               \
        CHECK(WAIT(co_chan_recv(items_##bytes, &item_##bytes)) == 0);                              \
        GIVE(count);                                                                               \
    }

static co_generator(long) count_to(long n)
{
    for (long i = 0; i < n; i++)
        co_yield i;
}
static co_generator(long) (*volatile make_counter)(long) = count_to;

static co_stream(long) stream_to(long n)
{
    for (long i = 0; i < n; i++)
        co_yield i;
}

static co_task(int) zero(void) { co_return 0; }
static int do_nothing(void *unused) { return unused != NULL; }

static co_task(void) in_a_scope(long count)
{
    co_scope (scope) {
        for (long i = 0; i < count; i++)
            co_spawn_in(scope, zero());
    }
}

static co_task(int) pause_often(void)
{
    for (int i = 0; i < PAUSES; i++)
        co_await co_pause();
    co_return 0;
}

static co_task(int) pass_through_mutex(void)
{
    int status = co_await co_mutex_lock(&mutex);
    co_mutex_unlock(&mutex);
    co_return status;
}

static co_task(int) wait_for_cond(void)
{
    co_await co_mutex_lock(&mutex);
    co_defer co_mutex_unlock(&mutex);
    co_return co_await co_cond_wait(&cond, &mutex);
}

#define FEATURE(name, ...) static co_task(long) name##_task(__VA_ARGS__)
#define CALL(name, ...) (co_await name##_task(__VA_ARGS__))
#define WAIT(...) (co_await (__VA_ARGS__))
#define GIVE(count) co_return count
#include "width_features.h"
#undef FEATURE
#undef CALL
#undef WAIT
#undef GIVE

#define FEATURE(name, ...) static long name##_plain(__VA_ARGS__)
#define CALL(name, ...) name##_plain(__VA_ARGS__)
#define WAIT co_wait
#define GIVE(count) return count
#include "width_features.h"

static const struct feature {
    const char *name;
    co_task(long) (*task)(long);
    long (*plain)(long);
    long most;
} features[] = {
#define ROW(name, most)                                                                            \
    {                                                                                              \
#name, name##_task, name##_plain, most                                                     \
    }
    ROW(frame, MOST),        ROW(generator, MOST),    ROW(stream, MOST),  ROW(spawn, MOST),
    ROW(scope, MOST),        ROW(all, MOST),          ROW(first, MOST),   ROW(pool, MOST),
    ROW(pause, MOST),        ROW(cancel_sleep, MOST), ROW(timeout, 1),    ROW(channel, MOST),
    ROW(channel_item, MOST), ROW(select, MOST),       ROW(mutex, MOST),   ROW(rwlock, MOST),
    ROW(semaphore, MOST),    ROW(cond, MOST),         ROW(event, MOST),   ROW(future, MOST),
    ROW(socket, MOST),       ROW(file, MOST),         ROW(blocking, 1000)};

static struct {
    const struct feature *feature;
    long size, rounds, operations;
} trial;

static co_task(void) rounds_in_task(void)
{
    for (long i = 0; i < trial.rounds; i++)
        trial.operations += co_await trial.feature->task(trial.size);
}

static void *rounds_in_function(void *unused)
{
    for (long i = 0; i < trial.rounds; i++)
        trial.operations += trial.feature->plain(trial.size);
    return unused;
}

static void from_task(void) { co_run(rounds_in_task()); }
static void from_fiber(void) { co_run(co_spawn_fiber(rounds_in_function, NULL, 8 << 20)); }
static void from_thread(void) { rounds_in_function(NULL); }

/* Doubles the rounds until they take long enough to time, and reports the best of a few. */
static void time_from(const char *caller, void (*run)(void))
{
    long best = 0;
    trial.rounds = 1;
    for (int samples = 0; samples < SAMPLES;) {
        trial.operations = 0;
        long start = now_ns();
        run();
        long spent = now_ns() - start;
        if (!samples && spent < LEAST_NS)
            trial.rounds *= 2;
        else if (!samples++ || spent < best)
            best = spent;
    }
    printf("%s/%ld/", trial.feature->name, trial.size);
    report(caller, best, trial.operations, "ns");
}

int main(int argc, char **argv)
{
    numbers = co_chan_new(long, MOST);
    empty = co_chan_new(long, 1);
    items_1 = co_chan_new(struct item_1, 1);
    items_1000 = co_chan_new(struct item_1000, 1);
    items_1000000 = co_chan_new(struct item_1000000, 1);
    cases = malloc(MOST * sizeof *cases);
    pool = co_pool_new(1);
    FILE *scratch = tmpfile();
    CHECK(numbers && empty && items_1 && items_1000 && items_1000000 && cases && pool && scratch);
    CHECK(co_socket_pair(&sockets[0], &sockets[1]) == 0 && co_io_dup(&file, fileno(scratch)) == 0);

    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        trial.feature = &features[i];
        if (argc > 1 && !wants(argc, argv, features[i].name))
            continue;
        for (trial.size = 1; trial.size <= features[i].most; trial.size *= 1000) {
            time_from("task", from_task);
            time_from("fiber", from_fiber);
            time_from("thread", from_thread);
        }
    }
    return 0;
}
