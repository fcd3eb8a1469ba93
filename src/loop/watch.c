/* watch.c: settles the race between a wait's beginning, its cancellation and its end.
 *
 * await_cancel may run only after await_suspend has returned, and never once the coroutine has gone
 * on. Yet await_suspend may hand the coroutine to a thread that resumes it at once, finishes the
 * job and frees the context. So a thread that calls either hook leaves a record, on its own stack,
 * in the context's slot. Whoever takes the coroutine from under await_suspend says so in the
 * record; whoever finds await_cancel running waits. All of that is under the context's stripe. */
#include "loop/context.h"

struct record {
    co_handle frame;
    const void *thread;
    bool is_cancelling;
    bool gone; /* the frame and its context may no longer exist */
};

static struct record *record_in(uintptr_t slot)
{
    return slot & CO__SLOT_BUSY ? (struct record *)(slot - CO__SLOT_BUSY) : NULL;
}

/* Starts with the stripe held. Lets go of it, and of the cancel lock if one is given. */
static void call_cancel(struct co__context *context, co_handle frame, void (*cancel)(void *),
                        void *awaiter, struct co__held stripe, struct co__held *cancel_lock)
{
    struct record record = {frame, &co__thread, .is_cancelling = true};
    co__set_slot(context, (uintptr_t)&record | CO__SLOT_BUSY);
    co__let_go(stripe);
    if (cancel_lock)
        co__let_go(*cancel_lock);
    cancel(awaiter);
    stripe = co__hold_stripe(context);
    if (!record.gone)
        co__set_slot(context, 0);
    co__let_go(stripe);
}

void co__fire(struct co__context *context, struct co__held *cancel_lock)
{
    struct co__held stripe = co__hold_stripe(context);
    uintptr_t slot = co__slot(context);
    if (!slot || (slot & (CO__SLOT_INNER | CO__SLOT_BUSY))) {
        co__let_go(stripe);
        return;
    }
    co_handle frame = (co_handle)slot;
    call_cancel(context, frame, frame->link.hooks->cancel, frame->wait.awaiter, stripe,
                cancel_lock);
    *cancel_lock = co__hold_cancel_lock();
}

/* False while the frame's await_cancel is running, unless that is what is resuming it. */
static bool try_unwatch(co_handle frame, bool patient)
{
    struct co__context *context = frame->context;
    struct co__held stripe = co__hold_stripe(context);
    struct record *record = record_in(co__slot(context));
    if (record && record->frame != frame)
        record = NULL;
    bool done = !record || !record->is_cancelling || (patient && record->thread == &co__thread);
    if (done && record)
        record->gone = true;
    if (done && (record || co__slot(context) == (uintptr_t)frame))
        co__set_slot(context, 0);
    co__let_go(stripe);
    return done;
}

void co__unwatch(co_handle frame, bool patient)
{
    if (!(__atomic_load_n(&frame->flags, __ATOMIC_RELAXED) & CO__WATCHED))
        return;
    for (unsigned round = 0; !try_unwatch(frame, patient); round++) {
        if (!patient)
            return;
        co__back_off(round);
    }
    __atomic_fetch_and(&frame->flags, (uint8_t)~CO__WATCHED, __ATOMIC_RELAXED);
}

static void host_under_record(co_handle guest, struct co__context *context, struct record *record)
{
    struct co__held cancel_lock = co__hold_cancel_lock();
    struct co__held stripe = co__hold_stripe(context);
    if (!record->gone && co__guest_follows(guest, context))
        co__guest_admit(guest, context);
    co__let_go(stripe);
    co__let_go(cancel_lock);
}

static co_handle suspend_with_record(struct co__context *context, co_handle frame)
{
    struct record record = {.frame = frame, .thread = &co__thread};
    void (*cancel)(void *) = frame->link.hooks->cancel;
    void *awaiter = frame->wait.awaiter;
    frame->flags |= CO__WATCHED;
    struct co__held stripe = co__hold_stripe(context);
    co__set_slot(context, (uintptr_t)&record | CO__SLOT_BUSY);
    co__let_go(stripe);

    co_handle next = co__call_suspend(frame);
    if (next && next != frame && co__needs_host(next))
        host_under_record(next, context, &record);

    stripe = co__hold_stripe(context);
    bool waits = cancel && next != frame;
    if (!record.gone && waits && co__flag(&context->cancelled)) {
        call_cancel(context, frame, cancel, awaiter, stripe, NULL);
        return next;
    }
    if (!record.gone)
        co__set_slot(context, waits ? (uintptr_t)frame : 0);
    co__let_go(stripe);
    return next;
}

/* The stripe keeps cancellers out until the frame's flags agree with the slot. */
void co__watch_late(co_handle frame)
{
    struct co__context *context = frame->context;
    if ((co__latch(frame) & CO__QUEUED) || frame->status != CO__SUSPENDED ||
        !frame->link.hooks->cancel) {
        co__unlatch(frame, 0);
        return;
    }
    void (*cancel)(void *) = frame->link.hooks->cancel;
    void *awaiter = frame->wait.awaiter;
    struct co__held stripe = co__hold_stripe(context);
    co__set_slot(context, (uintptr_t)frame);
    co__unlatch(frame, CO__WATCHED);
    if (co__flag(&context->cancelled))
        call_cancel(context, frame, cancel, awaiter, stripe, NULL);
    else
        co__let_go(stripe);
}

/* A coroutine with no job belongs to the executor where it began, while that is likely to run it.
 */
static struct co__context *root_for(co_handle frame)
{
    struct co__context *root = frame->context;
    if (!root && co__platform.alloc && !frame->link.hooks->cancel)
        return NULL; /* the program wants no heap, and may never need a loop */
    if (root && (!root->home->is_loop ||
                 !(co__thread.dispatching || co__loop_is_dead((co_loop *)root->home))))
        return root;
    co__thread.context = NULL;
    return co__context_current();
}

static co_handle suspend(co_handle frame)
{
    struct co__context *context = frame->context;
    if (co__is_root(context)) {
        frame->context = root_for(frame);
        return co__call_suspend(frame);
    }
    co__context_sync(context);
    if (co__at_home(context) && !co__flag(&context->cancelled))
        return co__suspend_at_home(context, frame);
    /* With no await_cancel, a record only keeps the context for a guest. The slot is taken when
     * this frame reads a stream that is itself waiting. */
    const struct co__awaiter *hooks = frame->link.hooks;
    if (!hooks->cancel && (hooks->never_transfers || co__slot(context)))
        return co__call_suspend(frame);
    return suspend_with_record(context, frame);
}

static void host(co_handle guest)
{
    if (co__is_root(co__thread.context) || !co__guest_follows(guest, co__thread.context))
        return;
    struct co__held cancel_lock = co__hold_cancel_lock();
    co__guest_admit(guest, co__thread.context);
    co__let_go(cancel_lock);
}

static void unwatch(co_handle frame)
{
    struct co__context *context = frame->context;
    if (co__at_home(context) && co__slot(context) == (uintptr_t)frame &&
        frame->status != CO__UNWINDING) {
        context->slot = 0;
        frame->flags &= (uint8_t)~CO__WATCHED;
    } else {
        co__unwatch(frame, true);
    }
}

static const struct co__runtime runtime = {
    .suspend = suspend,
    .unwatch = unwatch,
    .host = host,
    .unqueue = co__unqueue,
    .claim = co__chain_claim,
    .disown = co__chain_disown,
};

/* Before the program's own constructors, which may use the runtime. */
__attribute__((constructor(101))) static void install(void) { co__runtime = &runtime; }
