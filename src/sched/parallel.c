/* parallel.c: co_parallel_for. One runner for each thread takes pieces until none is left.
 *
 * Each thread starts on a share of its own, and only then takes half of what another has left. So
 * threads seldom write the same cache line, and a loop that is run again finds its data where it
 * left it. */
#include "sched/crew.h"
#include "sched/pool.h"
#include <errno.h>

/* Enough that uneven pieces even out, and that cancellation and other jobs need not wait long. */
enum { PIECES_PER_RUNNER = 64 };

/* Pieces that nobody has taken. There are fewer than 2^32, so both ends change in one step. */
struct pieces {
    _Alignas(8) uint32_t first;
    uint32_t end;
};

struct share {
    struct pieces left; /* atomic; while it is empty, only its own thread writes it */
    char rest_of_cache_line[56];
};

struct range {
    struct co__crew crew;
    size_t begin, count, grain, threads;
    struct share *shares; /* one for each thread */
    void (*body)(void *context, size_t from, size_t to);
    void *context;
};

static struct pieces left_in(struct share *share)
{
    struct pieces left;
    __atomic_load(&share->left, &left, __ATOMIC_RELAXED);
    return left;
}

/* Takes the first piece, or else the last half. Gives an empty run if there are none. */
static struct pieces take_from(struct share *share, bool takes_half)
{
    struct pieces left = left_in(share);
    while (left.first < left.end) {
        uint32_t cut = left.first + (takes_half ? (left.end - left.first) / 2 : 1);
        struct pieces front = {left.first, cut}, back = {cut, left.end};
        if (__atomic_compare_exchange(&share->left, &left, takes_half ? &front : &back, true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return takes_half ? back : front;
    }
    return left;
}

/* A runner may miss pieces that another is moving to its own share, but that one will look again.
 */
static bool take_piece(struct range *range, size_t *piece)
{
    struct co__worker *worker = co__thread.worker;
    size_t own = range->threads > 1 ? (size_t)(worker - worker->pool->workers) : 0;
    for (size_t i = 0; i < range->threads; i++) {
        struct pieces taken = take_from(&range->shares[i ? (own + i) % range->threads : own], i);
        if (taken.first == taken.end)
            continue;
        *piece = taken.first++;
        if (i)
            __atomic_store(&range->shares[own].left, &taken, __ATOMIC_RELAXED);
        return true;
    }
    return false;
}

static co_handle give_way(void *unused, co_handle frame)
{
    (void)unused;
    co_wake(frame);
    return NULL;
}

static co_handle run_pieces(co_handle frame)
{
    static const struct co__awaiter hooks = {.suspend = give_way, .never_transfers = true};
    struct range *range = (struct range *)((struct co__runner *)frame)->crew;
    for (size_t piece; !co_cancelled() && take_piece(range, &piece);) {
        size_t from = piece * range->grain, left = range->count - from;
        from += range->begin;
        range->body(range->context, from, from + (left < range->grain ? left : range->grain));
        if (co__must_yield(CO__BUDGET / 4)) {
            co__suspend(frame, 1, NULL, &hooks);
            return frame;
        }
    }
    return co__finish(frame, CO__DONE, 0, NULL);
}

/* Gives the number of pieces. */
static size_t divide(struct range *range)
{
    size_t threads = range->threads, even = range->count / (threads * PIECES_PER_RUNNER);
    range->grain = range->grain > even ? range->grain : even + (even == 0);
    size_t pieces = range->count / range->grain + (range->count % range->grain != 0);
    for (uint64_t i = 0; i < threads; i++)
        range->shares[i].left = (struct pieces){(uint32_t)(i * pieces / threads),
                                                (uint32_t)((i + 1) * pieces / threads)};
    return pieces;
}

/* The last runner is for this thread. False when out of memory. */
static bool start_runners(struct range *range)
{
    static const struct co__type runner_type = {.step = run_pieces,
                                                .size = sizeof(struct co__runner),
                                                .align = _Alignof(struct co__runner),
                                                .name = "(part of co_parallel_for)"};
    co_executor *executor = co__current_executor();
    range->threads = executor->ops == &co__pool_ops ? (size_t)((co_pool *)executor)->size : 1;
    range->shares = co__frame_alloc(range->threads * sizeof(struct share), _Alignof(struct share));
    if (!range->shares)
        return false;
    size_t pieces = divide(range), runners = range->threads < pieces ? range->threads : pieces;
    co__scope_open(&range->crew.scope);
    for (size_t i = 0; i < runners; i++) {
        co__crew_add_runner(&range->crew, &runner_type, i);
        if (i + 1 < runners)
            co__pool_offer_fork((co_pool *)executor);
    }
    return true;
}

static void free_shares(struct range *range)
{
    co__frame_free(range->shares, range->threads * sizeof(struct share), _Alignof(struct share));
}

static co_handle step(co_handle frame)
{
    struct range *range = (struct range *)frame;
    if (frame->point == 0) {
        co_handle event;
        if (!start_runners(range))
            return co__finish(frame, CO__DONE, -ENOMEM, "co_parallel_for");
        if (co__crew_waits(&range->crew, &event))
            return event;
    }
    co__scope_end(&range->crew.scope);
    for (size_t i = 0; i < range->threads; i++)
        if (range->shares[i].left.first < range->shares[i].left.end)
            range->crew.result = -ECANCELED;
    free_shares(range);
    return co__finish(frame, CO__DONE, range->crew.scope.error, range->crew.scope.thrown_at);
}

static co_handle unwind(co_handle frame)
{
    co__crew_unwind(frame);
    if (frame->point)
        free_shares((struct range *)frame);
    return NULL;
}

co_task(int) co_parallel_for(size_t begin, size_t end, size_t grain,
                             void (*body)(void *context, size_t from, size_t to), void *context)
{
    static const struct co__type type = {.step = step,
                                         .unwind = unwind,
                                         .size = sizeof(struct range),
                                         .align = _Alignof(struct range),
                                         .name = "co_parallel_for"};
    struct range *range = co__frame_alloc(type.size, type.align);
    if (!range)
        return (co_task(int))(void *)&co__no_memory;
    *range = (struct range){.begin = begin,
                            .count = end > begin ? end - begin : 0,
                            .grain = grain,
                            .body = body,
                            .context = context};
    co__frame_init(&range->crew.frame, &type, CO__NEW);
    return (co_task(int))(void *)range;
}
