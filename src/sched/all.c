/* all.c: co_all. Nothing needs to hear of a branch's end, so each is simply a job of a scope. */
#include "sched/crew.h"
#include <cawait/gather.h>

enum { MOST_BRANCHES = 8 };

struct all {
    struct co__crew crew;
    size_t count;
    co_handle branches[MOST_BRANCHES];
};

__attribute__((noinline)) static co_handle finish_slowly(struct all *all)
{
    co_scope_state *scope = &all->crew.scope;
    co__scope_end(scope);
    return co__finish(&all->crew.frame, CO__DONE, scope->error, scope->thrown_at);
}

/* A scope that has failed is cancelled, and so not calm. */
static co_handle finish(struct all *all)
{
    struct co__context *context = &all->crew.scope.group.context, *parent = context->up.parent;
    if (co__unlikely(!co__is_calm(context) || context->extras || !co__at_home(parent) ||
                     parent->kind == CO__ROOT))
        return finish_slowly(all);
    parent->slot = 0;
    co__thread.context = parent;
    return co__finish(&all->crew.frame, CO__DONE, 0, NULL);
}

/* A job needs a task that has not started, so any other is wrapped in one. */
__attribute__((noinline)) static co_handle spawn_from(struct all *all, size_t first)
{
    for (size_t i = first; i < all->count; i++) {
        co_handle branch = all->branches[i];
        co__spawn_in(&all->crew.scope,
                     co__is_unstarted(branch) ? branch : co__into(NULL, branch, 0, 1));
    }
    co_handle event;
    return co__crew_waits(&all->crew, &event) ? event : finish_slowly(all);
}

__attribute__((noinline)) static co_handle begin_slowly(struct all *all)
{
    co__scope_open(&all->crew.scope);
    return spawn_from(all, 0);
}

static co_handle begin(struct all *all)
{
    struct co__context *parent = co__thread.context;
    co_scope_state *scope = &all->crew.scope;
    if (!co__is_ordinary(parent))
        return begin_slowly(all);
    co_executor *loop = co__own_loop();
    co__scope_init(scope, loop);
    co__context_nest_here(&scope->group.context, parent);
    size_t count = all->count, spawned = 0;
    while (spawned < count && co__likely(co__is_unstarted(all->branches[spawned])) &&
           co__likely(co__thread.cached[CO__JOB_CLASS]))
        co__scope_spawn_here(scope, loop, all->branches[spawned++]);
    scope->forked = (long)spawned;
    if (co__unlikely(spawned < count))
        return spawn_from(all, spawned);
    co__crew_park(&all->crew);
    return NULL;
}

static co_handle step(co_handle frame)
{
    return frame->point == 0 ? begin((struct all *)frame) : finish((struct all *)frame);
}

static co_handle unwind(co_handle frame)
{
    struct all *all = (struct all *)frame;
    for (size_t i = 0; frame->point == 0 && i < all->count; i++)
        co__destroy(all->branches[i]);
    return co__crew_unwind(frame);
}

static const struct co__type type = {
    .step = step, .unwind = unwind, CO__FRAMES_ARE(struct all), .name = "co_all"};

CO__INLINE void *init(struct all *all, void *const *tasks, size_t count)
{
    co__frame_init(&all->crew.frame, &type, CO__NEW);
    all->crew.result = 0;
    all->count = count;
    for (size_t i = 0; i < count; i++)
        all->branches[i] = tasks[i];
    return all;
}

__attribute__((noinline)) static void *make_slowly(void *const *tasks, size_t count)
{
    struct all *all = co__frame_alloc(type.size, type.align);
    for (size_t i = 0; !all && i < count; i++)
        co__destroy(tasks[i]);
    return all ? init(all, tasks, count) : &co__no_memory;
}

co_task(int) co__all(void *const *tasks, size_t count)
{
    size_t index = type.list - 1U;
    if (co__unlikely(!co__thread.cached[index]))
        return make_slowly(tasks, count);
    return init(co__take_cached(index), tasks, count);
}
