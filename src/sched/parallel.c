/* parallel.c: co_parallel_for. One runner for each thread takes the next piece until none is left.
 */
#include "sched/crew.h"
#include "sched/pool.h"
#include <errno.h>

/* Enough that uneven pieces even out, and that cancellation and other jobs need not wait long. */
enum { PIECES_PER_RUNNER = 64 };

struct range {
    struct co__crew crew;
    size_t begin, count, grain, pieces, runners;
    size_t next; /* atomic: the first piece that no runner has taken */
    void (*body)(void *context, size_t from, size_t to);
    void *context;
};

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
    while (!co_cancelled()) {
        size_t piece = __atomic_fetch_add(&range->next, 1, __ATOMIC_RELAXED);
        if (piece >= range->pieces)
            break;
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

static void divide(struct range *range)
{
    co_executor *executor = co_current_executor();
    size_t threads = executor->ops == &co__pool_ops ? (size_t)((co_pool *)executor)->size : 1;
    size_t even = range->count / (threads * PIECES_PER_RUNNER);
    range->grain = range->grain > even ? range->grain : even + (even == 0);
    range->pieces = range->count / range->grain + (range->count % range->grain != 0);
    range->runners = threads < range->pieces ? threads : range->pieces;
}

static co_handle step(co_handle frame)
{
    static const struct co__type runner_type = {.step = run_pieces,
                                                .size = sizeof(struct co__runner),
                                                .align = _Alignof(struct co__runner),
                                                .name = "(part of co_parallel_for)"};
    struct range *range = (struct range *)frame;
    if (frame->point == 0) {
        divide(range);
        co__scope_open(&range->crew.scope);
        for (size_t i = 0; i < range->runners; i++)
            co__crew_add_runner(&range->crew, &runner_type, i);
        co_handle event;
        if (co__crew_waits(&range->crew, &event))
            return event;
    }
    co__scope_end(&range->crew.scope);
    range->crew.result = range->next < range->pieces ? -ECANCELED : 0;
    return co__finish(frame, CO__DONE, range->crew.scope.error, range->crew.scope.thrown_at);
}

co_task(int) co_parallel_for(size_t begin, size_t end, size_t grain,
                             void (*body)(void *context, size_t from, size_t to), void *context)
{
    static const struct co__type type = {.step = step,
                                         .unwind = co__crew_unwind,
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
