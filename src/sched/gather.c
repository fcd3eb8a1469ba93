/* gather.c: co_first, and the forms for arrays. Each runner is a job that awaits one branch after
 * another until none is left, and takes their results. */
#include "sched/crew.h"
#include "sched/wrapper.h"
#include <cawait/gather.h>
#include <errno.h>
#include <limits.h>

enum { NO_WINNER = -ECANCELED };

struct gather {
    struct co__crew crew; /* with `first`, the runners race to set its result */
    bool first;
    size_t count, runners;
    size_t next; /* atomic: the first branch that no runner has taken */
    char *values;
    size_t size, align;
    co_handle branches[]; /* null once begun */
};

static size_t bytes_for(size_t count) { return sizeof(struct gather) + count * sizeof(co_handle); }

static bool has_winner(struct gather *gather)
{
    return gather->first && __atomic_load_n(&gather->crew.result, __ATOMIC_RELAXED) != NO_WINNER;
}

/* The winner is about to end, so on a loop it steps out of the list to be spared the cost. */
static void cancel_losers(co_scope_state *scope)
{
    struct co__context *winner = co__thread.context;
    bool steps_out = co__at_home(winner) && winner->listed;
    if (steps_out)
        co__link_remove(&winner->member);
    co_scope_cancel(scope);
    if (steps_out)
        co__link_insert(&scope->group.jobs, &winner->member);
}

static void claim_victory(struct gather *gather, size_t index)
{
    int none = NO_WINNER;
    if (!co_cancelled() && __atomic_compare_exchange_n(&gather->crew.result, &none, (int)index,
                                                       false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        cancel_losers(&gather->crew.scope);
}

static void take_result(struct gather *gather, size_t index, co_handle branch)
{
    if (branch->error && !(branch->error == -ECANCELED && has_winner(gather)))
        co__scope_fail(&gather->crew.scope, branch->error, branch->wait.thrown_at);
    if (!branch->error && gather->values)
        co__copy_value(gather->values + index * gather->size,
                       co__result_slot(branch, gather->align), gather->size);
    if (!branch->error && gather->first)
        claim_victory(gather, index);
    co__release(branch);
}

/* Gives `count` or more if there is none. */
static size_t take_next(struct gather *gather)
{
    if (gather->runners == gather->count || has_winner(gather) || co_cancelled())
        return gather->count;
    return __atomic_fetch_add(&gather->next, 1, __ATOMIC_RELAXED);
}

static co_handle run_branches(co_handle frame);

static const struct co__type runner_type = {
    .step = run_branches, CO__FRAMES_ARE(struct co__runner), .name = "(a branch)"};

/* Each branch must begin as a new job would, whatever the last did to this one. Gives its index. If
 * the last ended on another executor or thread, a new runner takes over and there is none. */
static size_t move_on(struct gather *gather)
{
    struct co__context *job = co__thread.context, *scope = &gather->crew.scope.group.context;
    size_t index = take_next(gather);
    if (index >= gather->count)
        return index;
    if (co__unlikely(job->traits | scope->traits))
        co__locals_restore(job, scope);
    if (co__likely(job->executor == job->home && co__thread.root_context == &job->home->root))
        return index;
    co__crew_add_runner(&gather->crew, &runner_type, index);
    return gather->count;
}

static co_handle run_branches(co_handle frame)
{
    struct co__runner *runner = (struct co__runner *)frame;
    struct gather *gather = (struct gather *)runner->crew;
    if (frame->point == 1) {
        take_result(gather, runner->index, frame->wait.child);
        runner->index = move_on(gather);
    }
    for (; runner->index < gather->count; runner->index = move_on(gather)) {
        co_handle branch = gather->branches[runner->index];
        gather->branches[runner->index] = NULL;
        co_handle event = co__enter(branch);
        if (branch->status != CO__DONE) {
            co__await_child(frame, 1, branch);
            return event;
        }
        take_result(gather, runner->index, branch);
    }
    return co__finish(frame, CO__DONE, 0, NULL);
}

/* Gives how many had not begun. */
static size_t destroy_branches(struct gather *gather)
{
    size_t destroyed = 0;
    for (size_t i = 0; i < gather->count; i++) {
        destroyed += gather->branches[i] != NULL;
        co__destroy(gather->branches[i]);
    }
    return destroyed;
}

static co_handle step(co_handle frame)
{
    struct gather *gather = (struct gather *)frame;
    co_scope_state *scope = &gather->crew.scope;
    if (frame->point == 0) {
        co__scope_open(scope);
        for (size_t i = 0; i < gather->runners; i++)
            co__crew_add_runner(&gather->crew, &runner_type, i);
        co_handle event;
        if (co__crew_waits(&gather->crew, &event))
            return event;
    }
    co__scope_end(scope);
    size_t skipped = destroy_branches(gather);
    if (!gather->first)
        gather->crew.result = skipped ? -ECANCELED : 0;
    else if (gather->count == 0)
        gather->crew.result = -EINVAL;
    return co__finish(frame, CO__DONE, scope->error, scope->thrown_at);
}

static co_handle unwind(co_handle frame)
{
    co__crew_unwind(frame);
    destroy_branches((struct gather *)frame);
    return NULL;
}

static void release(co_handle frame)
{
    co__frame_free(frame, bytes_for(((struct gather *)frame)->count), _Alignof(struct gather));
}

static co_handle branch_at(const void *tasks, size_t index)
{
    co_handle branch;
    __builtin_memcpy((void *)&branch, (const char *)tasks + index * sizeof(co_handle),
                     sizeof(co_handle));
    return branch;
}

__attribute__((cold)) static void *without_memory(const void *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        co__destroy(branch_at(tasks, i));
    return &co__no_memory;
}

#define GATHER_TYPE(call)                                                                          \
    {                                                                                              \
        .step = step, .unwind = unwind, .release = release, .name = #call                          \
    }

static void *make(const struct co__type *type, bool first, const void *tasks, size_t count,
                  size_t limit, void *values, size_t size, size_t align)
{
    struct gather *gather = co__frame_alloc(bytes_for(count), _Alignof(struct gather));
    if (co__unlikely(!gather))
        return without_memory(tasks, count);
    for (size_t i = 0; i < count; i++)
        gather->branches[i] = branch_at(tasks, i);
    co__frame_init(&gather->crew.frame, type, CO__NEW);
    gather->crew.result = NO_WINNER;
    gather->first = first;
    gather->count = count;
    gather->next = gather->runners = limit && limit < count ? limit : count;
    gather->values = values;
    gather->size = size;
    gather->align = align;
    return gather;
}

co_task(int) co__first(void *const *tasks, size_t count)
{
    static const struct co__type type = GATHER_TYPE(co_first);
    return make(&type, true, (const void *)tasks, count, 0, NULL, 0, 1);
}

co_task(int) co__gather(bool first, const void *tasks, size_t count, size_t limit, void *values,
                        size_t size, size_t align)
{
    static const struct co__type types[] = {GATHER_TYPE(co_all_of), GATHER_TYPE(co_first_of)};
    if (count > INT_MAX)
        co__fatal("co_all_of and co_first_of take at most INT_MAX tasks");
    return make(&types[first], first, tasks, count, limit, values, size, align);
}
