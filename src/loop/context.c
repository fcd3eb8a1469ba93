/* context.c: links contexts into the tree, and takes them out. */
#include "loop/context.h"

struct co__extras *co__context_extras(struct co__context *context)
{
    struct co__extras *extras = context->extras;
    if (!extras && (extras = co__frame_alloc(sizeof *extras, _Alignof(struct co__extras)))) {
        *extras = (struct co__extras){0};
        __atomic_store_n(&context->extras, extras, __ATOMIC_RELEASE);
    }
    return extras;
}

/* A coroutine that began on a thread that has since exited now belongs to this one. */
struct co__context *co__context_of_no_job(void)
{
    struct co__context *root = co__thread.context;
    if (root && !co__has_exited(root->home))
        return root;
    struct co__context *ours =
        co__thread.root_context ? co__thread.root_context : &co__loop_current()->executor.root;
    if (root)
        co__thread.context = ours;
    return ours;
}

/* A canceller sets the flag before it takes the stripe, so it finds the link or we see the flag. */
static bool link_to_parent(struct co__context *context)
{
    struct co__context *parent = context->up.parent;
    if (parent->kind == CO__ROOT)
        return false;
    struct co__held held = co__hold_stripe(parent);
    co__set_slot(parent, (uintptr_t)context | CO__SLOT_INNER);
    co__let_go(held);
    return context->kind != CO__SHIELD && co__flag(&parent->cancelled);
}

void co__context_unlink(struct co__context *context)
{
    struct co__context *parent = context->up.parent;
    context->lazy = true;
    if (parent->kind == CO__ROOT)
        return;
    if (co__at_home(parent)) {
        parent->slot = 0;
    } else {
        struct co__held held = co__hold_stripe(parent);
        co__set_slot(parent, 0);
        co__let_go(held);
    }
}

static struct co__link **list_for(struct co__context *job)
{
    if (job->kind == CO__SCOPED_JOB)
        return &co__group_of(job->up.parent)->jobs;
    return job->home->is_loop && job->kind == CO__JOB ? &job->home->jobs
                                                      : co__shard(job->home, job);
}

/* A loop's job is only ever listed and unlisted on the loop's thread. */
static bool needs_stripe(const struct co__context *job)
{
    return !job->home->is_loop || job->kind == CO__VISIT;
}

void co__job_enrol(struct co__context *job)
{
    struct co__link **list = list_for(job);
    job->lazy = false;
    job->listed = true;
    if (needs_stripe(job)) {
        struct co__held held = co__hold_stripe(list);
        co__link_insert(list, &job->member);
        co__let_go(held);
    } else {
        co__link_insert(list, &job->member);
    }
    if (job->kind == CO__SCOPED_JOB) {
        if (co__flag(&job->up.parent->cancelled))
            co__context_cancel(job);
    } else if (co__flag(&job->home->closing)) {
        co__cancel_newcomer(job);
    }
}

void co__job_unlist(struct co__context *job)
{
    job->listed = false;
    if (needs_stripe(job)) {
        struct co__held held = co__hold_stripe(list_for(job));
        co__link_remove(&job->member);
        co__let_go(held);
    } else {
        co__link_remove(&job->member);
    }
}

/* Works outwards, so that a cancellation found on the way flows back down the new links. */
void co__context_sync(struct co__context *context)
{
    for (; context->lazy; context = context->up.parent) {
        if (context->kind == CO__JOB || context->kind == CO__SCOPED_JOB) {
            co__job_enrol(context);
            return;
        }
        context->lazy = false;
        if (link_to_parent(context))
            co__context_cancel(context);
    }
}

bool co__cancelled_slow(void)
{
    struct co__context *context = co__thread.context;
    co__context_sync(context);
    return co__flag(&context->cancelled);
}

/* Outside an executor there is nobody to give way to, and perhaps nobody to resume us. */
bool co__budget_spent(void)
{
    if (co__thread.dispatching && !co__is_root(co__thread.context))
        return true;
    co__thread.budget = CO__BUDGET;
    return false;
}

static struct co__context *outermost_in_job(struct co__context *context)
{
    while (co__is_nested(context) && context->up.parent->kind != CO__ROOT)
        context = context->up.parent;
    return context;
}

static uint8_t latch_unless_stranded(co_handle leaf)
{
    uint8_t flags = co__latch(leaf);
    if (flags & CO__STRANDED)
        co__fatal_stranded();
    return flags;
}

/* Moves the nested contexts of a suspended chain into another job, or out of any. */
static void reparent(co_handle leaf, struct co__context *top, struct co__context *parent)
{
    latch_unless_stranded(leaf);
    for (; top && co__is_nested(top); parent = top, top = co__inner(top)) {
        if (top->kind != CO__SHIELD && co__has_exited(top->home))
            co__fatal_stranded();
        co__context_set_parent(top, parent);
        if (parent->shielded && !top->shielded)
            top->shielded = true;
        if (parent->has_locals && !top->has_locals)
            top->has_locals = true;
    }
    co__unlatch(leaf, 0);
}

/* Only a loop can watch the wait at once, since only there is the job sure to be at rest. */
static void move_leaf(co_handle leaf, struct co__context *context)
{
    bool is_woken = latch_unless_stranded(leaf) & CO__QUEUED;
    bool watches = !is_woken && context->kind != CO__ROOT && co__at_home(context) &&
                   leaf->status == CO__SUSPENDED && leaf->link.hooks->cancel;
    if (watches)
        context->slot = (uintptr_t)leaf;
    __atomic_store_n(&leaf->context, context, __ATOMIC_RELEASE);
    co__unlatch(leaf, watches ? CO__WATCHED : 0);
}

/* Away from home any thread may cancel, and so finish the chain before its claimant is waiting for
 * it. So the last link is made by this request, which the trampoline runs after the claimant. */
struct late_link {
    struct co__frame frame;
    co_handle leaf;
    struct co__context *top; /* the chain's outermost context, if it has any of its own */
};

/* Once it is linked, another thread's cancellation may end it. So it gets one or the other. */
static void link_or_cancel(struct co__context *top)
{
    struct co__held held = co__hold_cancel_lock();
    bool is_cancelled = top->kind != CO__SHIELD && co__flag(&top->up.parent->cancelled);
    if (!is_cancelled)
        link_to_parent(top);
    co__let_go(held);
    if (is_cancelled)
        co__context_cancel(top);
}

static co_handle make_late_link(co_handle frame)
{
    struct late_link link = *(struct late_link *)frame;
    co__release(frame);
    if (link.top)
        link_or_cancel(link.top);
    else
        co__watch_late(link.leaf);
    return NULL;
}

/* Without memory the wait goes on, out of reach of cancellation. */
static co_handle link_later(co_handle leaf, struct co__context *top)
{
    static const struct co__type type = {
        .step = make_late_link, CO__FRAMES_ARE(struct late_link), .name = "(the runtime)"};
    struct late_link *link = co__frame_alloc(type.size, type.align);
    if (!link)
        return NULL;
    co__frame_init(&link->frame, &type, CO__READY);
    link->frame.context = co__thread.context;
    link->leaf = leaf;
    link->top = top;
    return &link->frame;
}

co_handle co__chain_claim(co_handle chain)
{
    co_handle leaf = co__innermost(chain);
    struct co__context *owner = co__thread.context, *old = leaf->context;
    if (co__is_root(owner))
        return NULL;
    struct co__context *top = co__is_root(old) ? NULL : outermost_in_job(old);
    if (top && !co__is_nested(top))
        return NULL;
    co__context_sync(owner);
    if (top) {
        reparent(leaf, top, owner);
        top->lazy = false;
    } else {
        move_leaf(leaf, owner);
    }
    if (!co__at_home(owner)) {
        /* A wait that began on a loop may be in its timers, which no other thread can touch. */
        bool is_reachable = top || (old && !old->home->is_loop);
        return is_reachable ? link_later(leaf, top) : NULL;
    }
    if (top)
        link_to_parent(top);
    if (co__flag(&owner->cancelled)) {
        struct co__held held = co__hold_cancel_lock();
        co__context_post(owner); /* for later, when the claimant has suspended too */
        co__let_go(held);
    }
    return NULL;
}

void co__chain_disown(co_handle leaf, struct co__context *owner)
{
    struct co__context *context = leaf->context;
    if (co__is_root(owner) || co__is_root(context))
        return;
    if (context == owner) {
        co__unwatch(leaf, true);
        move_leaf(leaf, &owner->executor->root);
        return;
    }
    while (co__is_nested(context) && context->up.parent != owner)
        context = context->up.parent;
    if (co__is_nested(context)) {
        co__context_unnest(context);
        reparent(leaf, context, &owner->executor->root);
    }
}
