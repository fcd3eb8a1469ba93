/* outlined.c: one copy of each call that optimised code inlines from lowered.h. */
#include <cawait/lowered.h>

co_handle co__enter_outlined(co_handle child) { return co__enter(child); }

void co__await_child_outlined(co_handle frame, unsigned point, co_handle child)
{
    co__await_child(frame, point, child);
}

void co__suspend_outlined(co_handle frame, unsigned point, void *awaiter,
                          const struct co__awaiter *hooks)
{
    co__suspend(frame, point, awaiter, hooks);
}

co_handle co__finish_outlined(co_handle frame, enum co__status status, int error,
                              const char *thrown_at)
{
    return co__finish(frame, status, error, thrown_at);
}

void co__throw_outlined(struct co__thrown *thrown, int code, const char *at)
{
    co__throw(thrown, code, at);
}

void *co__outcome_outlined(co_handle child, size_t align, struct co__thrown *thrown)
{
    return co__outcome(child, align, thrown);
}

void co__release_by_size(co_handle frame)
{
    co__frame_free(frame, frame->type->size, frame->type->align);
}

void co__release_outlined(co_handle frame) { co__release(frame); }

void *co__new_frame_versioned(const struct co__type *type, size_t size, size_t align)
{
    return co__new_frame(type, size, align);
}

co_handle co__yield_outlined(co_handle frame, unsigned point) { return co__yield(frame, point); }

__typeof__(co__enter) *co__entry_of(co_handle child)
{
    if (!child || child->status != CO__NEW || co__too_deep())
        return co__enter_outlined;
    child->status = CO__RUNNING;
    return child->type->step;
}

void co__leaving(void) {}
void co__ending(void) {}
void co__resumed(void) {}
