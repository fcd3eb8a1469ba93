/* all.c: co_all. Nothing needs to hear of a branch's end, so each is simply a job of a scope. */
#include "sched/crew.h"
#include <cawait/gather.h>

enum { MOST_BRANCHES = 8 };

struct all {
    struct co__crew crew;
    size_t count;
    co_handle branches[MOST_BRANCHES];
};

/* A job needs a task that has not started, so any other is wrapped in one. */
static void spawn_rest(struct all *all, size_t from)
{
    for (size_t i = from; i < all->count; i++) {
        co_handle branch = all->branches[i];
        co__spawn_in(&all->crew.scope,
                     co__is_unstarted(branch) ? branch : co__into(NULL, branch, 0, 1));
    }
}

/* Gives how many it could spawn with no call. */
CO__INLINE size_t spawn_here(struct all *all)
{
    co_scope_state *scope = &all->crew.scope;
    struct co__context *context = &scope->group.context;
    size_t spawned = 0, count = all->count;
    if (co__unlikely(!co__at_home(context) || context->traits || !co__is_calm(context)))
        return 0;
    for (co_executor *loop = co__own_loop(); spawned < count; spawned++) {
        co_handle branch = all->branches[spawned];
        if (co__unlikely(!co__is_unstarted(branch) || !co__thread.cached[CO__JOB_CLASS]))
            break;
        co__scope_spawn_here(scope, loop, branch);
    }
    scope->forked = (long)spawned;
    return spawned;
}

__attribute__((noinline)) static co_handle finish(co_handle frame)
{
    co_scope_state *scope = &((struct all *)frame)->crew.scope;
    co__scope_end(scope);
    return co__finish(frame, CO__DONE, scope->error, scope->thrown_at);
}

__attribute__((noinline)) static co_handle begin_slowly(struct all *all, size_t spawned)
{
    co_handle event;
    spawn_rest(all, spawned);
    return co__crew_waits(&all->crew, &event) ? event : finish(&all->crew.frame);
}

__attribute__((noinline)) static co_handle begin(struct all *all)
{
    co__scope_begin(&all->crew.scope);
    size_t spawned = spawn_here(all);
    if (co__unlikely(spawned < all->count))
        return begin_slowly(all, spawned);
    co__crew_park(&all->crew);
    return NULL;
}

static co_handle step(co_handle frame)
{
    return frame->point == 0 ? begin((struct all *)frame) : finish(frame);
}

__attribute__((cold)) static void destroy_each(void *const *tasks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        co__destroy(tasks[i]);
}

static co_handle unwind(co_handle frame)
{
    struct all *all = (struct all *)frame;
    for (size_t i = 0; frame->point == 0 && i < all->count; i++)
        co__destroy(all->branches[i]);
    return co__crew_unwind(frame);
}

co_task(int) co__all(void *const *tasks, size_t count)
{
    static const struct co__type type = {
        .step = step, .unwind = unwind, CO__FRAMES_ARE(struct all), .name = "co_all"};
    struct all *all = co__frame_alloc(type.size, type.align);
    if (co__unlikely(!all)) {
        destroy_each(tasks, count);
        return (co_task(int))(void *)&co__no_memory;
    }
    co__frame_init(&all->crew.frame, &type, CO__NEW);
    all->crew.result = 0;
    all->count = count;
    for (size_t i = 0; i < count; i++)
        all->branches[i] = tasks[i];
    return (co_task(int))(void *)all;
}
