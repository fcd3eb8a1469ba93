/* destroy.c: ends a chain of frames from the inside out, in constant stack. */
#include "core/core.h"

/* Until await_abandon returns, another thread may be waking the frame. */
static uint8_t flags_of(co_handle frame)
{
    return __atomic_load_n(&frame->flags, __ATOMIC_RELAXED);
}

static void unwind(co_handle frame)
{
    if (frame->status == CO__RUNNING || frame->status == CO__UNWINDING)
        co__fatal("destroyed a coroutine that is running");
    if (frame->status == CO__DONE && !frame->type->has_promise && !(frame->flags & CO__QUEUED))
        return;
    bool has_cleanup =
        frame->type->unwind && (frame->status != CO__DONE || frame->type->has_promise);
    if (frame->status == CO__SUSPENDING)
        frame->flags |= CO__UNHOOKED;
    __atomic_store_n(&frame->status, CO__UNWINDING, __ATOMIC_RELAXED);
    if (flags_of(frame) & CO__WATCHED)
        co__runtime->unwatch(frame);
    if (has_cleanup)
        frame->type->unwind(frame);
}

static void destroy_chain(co_handle outermost)
{
    co_handle frame = co__innermost(outermost);
    while (frame) {
        co_handle parent = frame == outermost ? NULL : frame->parent;
        unwind(frame);
        /* It has handed us a sequence that it was reading, to destroy before it unwinds further. */
        if (frame->status == CO__AWAITING) {
            frame = co__innermost(frame);
            continue;
        }
        if (!(flags_of(frame) & CO__QUEUED) || co__runtime->unqueue(frame))
            co__release(frame);
        frame = parent;
    }
}

static void destroy_orphans(void)
{
    while (co__thread.orphans) {
        co_handle orphan = co__thread.orphans;
        co__thread.orphans = orphan->link.next;
        destroy_chain(orphan);
    }
}

void co__destroy(co_handle frame)
{
    if (!frame)
        return;
    co__check_alive(frame);
    if (frame->parent && frame->status != CO__DONE) {
        if (frame->parent->type != &co__callback_type)
            co__fatal("destroyed a coroutine that another is waiting for; destroy the outermost");
        co__release(frame->parent);
    }
    destroy_chain(frame);
    destroy_orphans();
}

/* Arguments can nest without limit, so those that may own more are left for destroy_orphans. */
void co__drop_argument(co_handle argument)
{
    if (argument && argument->point == 0 && !(argument->flags & CO__QUEUED) &&
        (argument->status == CO__NEW || argument->status == CO__YIELDED)) {
        argument->link.next = co__thread.orphans;
        co__thread.orphans = argument;
    } else {
        co__destroy(argument);
    }
}

/* Makes a task that has not started into one that threw -ENOMEM. */
void co__abandon_start(co_handle task)
{
    unwind(task);
    destroy_orphans();
    co__finish(task, CO__DONE, -CO__ENOMEM, "a task that there was no memory to start");
}
