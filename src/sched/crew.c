/* crew.c: what co_scope does in translated code, written by hand. */
#include "sched/crew.h"

static co_handle new_runner(struct co__crew *crew, const struct co__type *type, size_t index)
{
    struct co__runner *runner = co__frame_alloc(type->size, type->align);
    if (!runner)
        return &co__no_memory.frame;
    co__frame_init(&runner->frame, type, CO__NEW);
    runner->crew = crew;
    runner->index = index;
    return &runner->frame;
}

static co_handle suspend(void *wait, co_handle frame)
{
    return co_scope_wait_await_suspend(wait, frame);
}

const struct co__awaiter co__crew_hooks = {.suspend = suspend};

void co__crew_add_runner(struct co__crew *crew, const struct co__type *type, size_t index)
{
    co__spawn_in(&crew->scope, new_runner(crew, type, index));
}

bool co__crew_waits(struct co__crew *crew, co_handle *event)
{
    struct co__context *context = &crew->scope.group.context;
    if (co__at_home(context) && !context->lazy && crew->scope.forked > 0) {
        co__crew_park(crew);
        *event = NULL;
        return true;
    }
    crew->wait = co__scope_wait(&crew->scope, 0, NULL);
    if (co_scope_wait_await_ready(&crew->wait))
        return false;
    co__suspend(&crew->frame, 1, &crew->wait, &co__crew_hooks);
    *event = &crew->frame;
    return true;
}

co_handle co__crew_unwind(co_handle frame)
{
    struct co__crew *crew = (struct co__crew *)frame;
    if (frame->point == 1) {
        co_scope_wait_await_abandon(&(co_scope_wait){.scope = &crew->scope});
        co__scope_abandon(&crew->scope);
    }
    return NULL;
}
