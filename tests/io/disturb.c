/* disturb.c: see disturb.h. The program is linked with --wrap for malloc, calloc and realloc. */
#include "disturb.h"

static long from_environment(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 1;
}

int rounds(int quick) { return quick * (int)from_environment("CAWAIT_SCALE"); }

size_t random_below(size_t bound)
{
    static uint64_t state;
    if (!state)
        state = (uint64_t)from_environment("CAWAIT_SEED");
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % bound;
}

static long allocations_left; /* helper threads allocate too */

static bool must_fail(void)
{
    return __atomic_load_n(&allocations_left, __ATOMIC_RELAXED) > 0 &&
           __atomic_sub_fetch(&allocations_left, 1, __ATOMIC_RELAXED) == 0 && (errno = ENOMEM);
}

void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
void *__wrap_malloc(size_t size) { return must_fail() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t n, size_t size) { return must_fail() ? NULL : __real_calloc(n, size); }
void *__wrap_realloc(void *old, size_t size)
{
    return must_fail() ? NULL : __real_realloc(old, size);
}

co_task(ssize_t) widen_int(co_task(int) task) { co_return co_await task; }

bool did_nothing(ssize_t result)
{
    return result == -ECANCELED || result == -ETIMEDOUT || result == -ENOMEM || result == UNSEEN;
}

enum { MOST_ALLOCATIONS = 6 }; /* of one wait, its timeout included */

/* Fails the first frame, then the first other allocation, then the second frame, and so on. */
static co_task(ssize_t) without_memory(co_task(ssize_t) wait)
{
    co_await co_pause(); /* so that this coroutine has its own frame by then */
    static long turn;
    long nth = 1 + turn / 2 % MOST_ALLOCATIONS;
    if (turn++ % 2)
        co_test_fail_frame(nth);
    else
        __atomic_store_n(&allocations_left, nth, __ATOMIC_RELAXED);
    co_defer
    {
        co_test_fail_frame(0);
        __atomic_store_n(&allocations_left, 0, __ATOMIC_RELAXED);
    }
    co_try {
        co_return co_await co_timeout(co_us(300), wait);
    }
    co_catch (int code) {
        co_return code;
    }
}

enum trouble { CANCEL, TIME_OUT, DESTROY, NO_MEMORY, TROUBLES };

co_task(ssize_t) disturb_task(co_task(ssize_t) wait, void (*feed)(void *), void *argument)
{
    enum trouble trouble = (enum trouble)random_below(TROUBLES);
    size_t feed_at = random_below(5), end_at = random_below(5);
    if (feed && (feed_at == 0 || trouble == NO_MEMORY))
        feed(argument);
    if (trouble == NO_MEMORY)
        co_return co_await without_memory(wait);

    co_job(ssize_t) job = NULL;
    if (trouble == DESTROY)
        co_start(wait, NULL, NULL);
    else
        job = co_spawn(trouble == CANCEL ? wait : co_timeout(co_us((int)random_below(60)), wait));
    for (size_t step = 1; step <= end_at; step++) {
        if (random_below(4))
            co_await co_pause();
        if (feed && step == feed_at)
            feed(argument);
    }
    ssize_t result = UNSEEN;
    if (trouble == CANCEL)
        co_cancel(job);
    if (job)
        result = co_await job;
    else if (co_done(wait))
        result = co_result(wait);
    if (trouble == DESTROY)
        co_destroy(wait);
    if (feed && feed_at > end_at)
        feed(argument);
    co_return result;
}

/* Reads */

struct flow {
    pair ends;
    size_t sent, taken;
};

static void send_a_little(void *argument)
{
    struct flow *flow = argument;
    char bytes[90];
    if (flow->sent - flow->taken > 500)
        return;
    size_t size = 1 + random_below(sizeof bytes);
    fill_pattern(bytes, flow->sent, size);
    CO_CHECK_EQ(write(co_io_fd(flow->ends.near), bytes, size), size);
    flow->sent += size;
}

static co_task(void) read_once(struct flow *flow, co_reader *reader)
{
    size_t size = 1 + random_below(80);
    char *buffer = malloc(size); /* freed at once, for the sanitizer to watch */
    const char *data = buffer;
    void (*feed)(void *) = flow->ends.near ? send_a_little : NULL;
    co_task(ssize_t) wait = !reader         ? co_as_task(co_read(flow->ends.far, buffer, size))
                            : size % 3 == 0 ? co_as_task(co_read_some(reader, &data))
                            : size % 3 == 1 ? co_as_task(co_read_line(reader, &data, 200))
                                            : co_as_task(co_read_exactly(reader, buffer, size));
    ssize_t count = co_await disturb(wait, feed, flow);
    CO_CHECK(count > 0 || did_nothing(count));
    if (count > 0) {
        check_pattern(data, flow->taken, count);
        flow->taken += count;
    }
    free(buffer);
}

/* What write(2) cannot feed, a job does. */
static co_task(void) trickle(co_io *io, size_t *sent)
{
    char bytes[90];
    for (ssize_t count = 0; !co_cancelled(); co_await co_pause()) {
        size_t size = 1 + random_below(sizeof bytes);
        fill_pattern(bytes, *sent, size);
        if (random_below(4) == 0 && (count = co_await co_write(io, bytes, size)) > 0)
            *sent += count;
    }
}

co_task(void) sweep_reads(pair_maker *make, int kind)
{
    pair ends = co_await make(kind);
    struct flow flow = {.ends = {kind < STREAM_KINDS ? ends.near : NULL, ends.far}};
    co_job(void) feeder = flow.ends.near ? NULL : co_spawn(trickle(ends.near, &flow.sent));
    co_reader reader = {.io = ends.far};
    for (int i = 0, count = rounds(300); i < count; i++)
        co_await read_once(&flow, i < count / 2 ? NULL : &reader);
    if (feeder) {
        co_cancel(feeder);
        co_await feeder;
    }
    co_close(ends.near);
    flow.taken += co_reader_buffered(&reader);
    CO_CHECK(flow.taken > 0);
    CO_CHECK_EQ(flow.taken + co_await drain(ends.far, flow.taken), flow.sent);
    co_reader_free(&reader);
    co_close(ends.far);
}

/* Writes */

enum { MOST_WRITTEN = 400000 };

static co_task(size_t) drain_despite_failures(co_io *io)
{
    static char buffer[50000];
    size_t total = 0;
    for (ssize_t size; (size = co_await co_read(io, buffer, sizeof buffer)) != 0;) {
        CO_CHECK(size > 0 || size == -ENOMEM);
        check_pattern(buffer, total, size > 0 ? size : 0);
        total += size > 0 ? size : 0;
    }
    co_return total;
}

static co_task(void) write_once(pair ends, co_io *file)
{
    size_t size = 1 + random_below(random_below(2) ? MOST_WRITTEN : 100);
    char *bytes = new_pattern(size);
    struct iovec pieces[] = {{bytes, size / 3}, {bytes + size / 3, size - size / 3}};
    co_job(size_t) reader = random_below(2) ? co_spawn(drain_despite_failures(ends.far)) : NULL;
    co_await co_pause();
    co_task(ssize_t) wait = size % 3 == 0   ? co_as_task(co_write(ends.near, bytes, size))
                            : size % 3 == 1 ? co_as_task(co_writev(ends.near, pieces, 2))
                                            : co_as_task(co_send_file(ends.near, file, 0, size));
    ssize_t count = co_await disturb(wait, NULL, NULL);
    CO_CHECK(count > 0 || did_nothing(count));
    memset(bytes, 0, size);
    free(bytes);
    co_close(ends.near);
    size_t arrived = reader ? co_await reader : co_await drain(ends.far, 0);
    CO_CHECK(count == UNSEEN ? arrived <= size : arrived == (size_t)(count > 0 ? count : 0));
    co_close(ends.far);
}

co_task(void) sweep_writes(pair_maker *make, int kind)
{
    co_io *file = new_file(MOST_WRITTEN);
    for (int i = rounds(60); i > 0; i--)
        co_await write_once(co_await make(kind), file);
    co_close(file);
}
