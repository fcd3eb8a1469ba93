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
    if (co__flag(job->kind == CO__SCOPED_JOB ? &job->up.parent->cancelled : &job->home->closing))
        co__context_cancel(job);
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

/* Only a loop can watch a wait that has begun, since only there is the job sure to be at rest. */
static void move_leaf(co_handle leaf, struct co__context *context)
{
    bool is_woken = co__latch(leaf) & CO__QUEUED;
    bool watches = !is_woken && context->kind != CO__ROOT && co__at_home(context) &&
                   leaf->status == CO__SUSPENDED && leaf->link.hooks->cancel;
    if (watches)
        context->slot = (uintptr_t)leaf;
    __atomic_store_n(&leaf->context, context, __ATOMIC_RELEASE);
    co__unlatch(leaf, watches ? CO__WATCHED : 0);
}

void co__chain_claim(co_handle leaf)
{
    struct co__context *owner = co__thread.context;
    if (co__is_root(owner))
        return;
    struct co__context *top = co__is_root(leaf->context) ? NULL : outermost_in_job(leaf->context);
    if (top && !co__is_nested(top))
        return;
    co__context_sync(owner);
    if (top) {
        top->up.parent = owner;
        top->lazy = false;
        link_to_parent(top);
    } else {
        move_leaf(leaf, owner);
    }
    if (co__flag(&owner->cancelled) && co__at_home(owner)) {
        struct co__held held = co__hold_cancel_lock();
        co__context_post(owner); /* for later, when the claimant has suspended too */
        co__let_go(held);
    }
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
        context->up.parent = &owner->executor->root;
    }
}
