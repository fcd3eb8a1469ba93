/* cancel.c: carries a cancellation down the tree of contexts.
 *
 * Contexts wait their turn in a list, so depth takes no stack, even when an await_cancel cancels
 * something else. One whose home is another thread's loop waits in that loop's list. A context that
 * ends takes itself out of whichever list it is in. */
#include "loop/context.h"
#include "loop/late.h"

enum { POSTED = 1, SUMMONED = 2 }; /* `postage` */

static co_guard cancel_lock;

unsigned co__loops_behind;

struct co__held co__hold_cancel_lock(void) { return co__hold(&cancel_lock); }

static void reset_lock(void) { cancel_lock = (co_guard){0}; }

__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
}

static void enlist(struct co__link **list, struct co__context *context)
{
    if (context->postage)
        co__link_remove(&context->posted);
    context->postage |= POSTED;
    co__link_insert(list, &context->posted);
}

static void review(struct co__call *call)
{
    co_loop *loop = co__holder(call, co_loop, review);
    struct co__held held = co__hold_cancel_lock();
    bool was_behind = loop->is_behind;
    loop->review_is_queued = loop->is_behind = false;
    co__let_go(held);
    co__review_posted(loop);
    if (was_behind) {
        held = co__hold_cancel_lock();
        __atomic_store_n(&co__loops_behind, co__loops_behind - 1, __ATOMIC_RELAXED);
        co__let_go(held);
    }
}

static void note_behind(co_loop *loop)
{
    if (!loop->is_behind)
        __atomic_store_n(&co__loops_behind, co__loops_behind + 1, __ATOMIC_RELAXED);
    loop->is_behind = true;
}

bool co__waiter_is_cancelled(co_handle frame)
{
    co__latch(frame);
    const struct co__context *context = frame->context, *job = co__job_around(context);
    bool is_shielded = job && job != context && context->outer.shield;
    bool is_cancelled =
        job && (co__flag(&context->cancelled) || (!is_shielded && co__flag(&job->cancelled)));
    co__unlatch(frame, 0);
    return is_cancelled;
}

void co__context_post(struct co__context *context)
{
    co_loop *loop = (co_loop *)context->home;
    enlist(&loop->posted, context);
    if (!loop->review_is_queued) {
        loop->review_is_queued = true;
        co__call_on(&loop->executor, &loop->review, review);
    }
}

void co__context_summon(struct co__context *context)
{
    co__context_post(context);
    context->postage |= SUMMONED;
}

/* A job that has finished may have outlived its pool. */
static bool has_loop(const struct co__context *context)
{
    return !((const struct co__context_type *)context->type)->never_on_loop &&
           context->home->is_loop;
}

static void mark(struct co__context *context)
{
    if (co__flag(&context->cancelled))
        return;
    __atomic_store_n(&context->cancelled, true, __ATOMIC_RELAXED);
    if (__atomic_load_n(&context->kind, __ATOMIC_RELAXED) != CO__VISIT && has_loop(context) &&
        (!co__at_home(context) || co__thread.in_hook)) {
        note_behind((co_loop *)context->home);
        co__context_post(context);
    } else {
        enlist(co__thread.cancelling, context);
    }
}

static void mark_members(struct co__link *const *list)
{
    for (struct co__link *link = *list; link; link = link->next)
        mark(co__member_of(link));
}

static void mark_unsheltered(struct co__link *const *list)
{
    for (struct co__link *link = *list; link; link = link->next)
        if (!co__is_sheltered(co__member_of(link)))
            mark(co__member_of(link));
}

static void mark_members_under_stripe(struct co__link *const *list)
{
    struct co__held held = co__hold_stripe(list);
    mark_members(list);
    co__let_go(held);
}

static void mark_inner(struct co__context *context)
{
    struct co__held held = co__hold_stripe(context);
    struct co__context *inner = co__inner(context);
    if (inner && __atomic_load_n(&inner->kind, __ATOMIC_RELAXED) != CO__SHIELD)
        mark(inner);
    co__let_go(held);
}

static void mark_children(struct co__context *context)
{
    struct co__extras *extras = co__extras_of(context);
    uint8_t kind = __atomic_load_n(&context->kind, __ATOMIC_RELAXED);
    if (extras)
        mark_members(&extras->guests);
    if (kind == CO__SCOPE)
        mark_members_under_stripe(&co__group_of(context)->jobs);
    if (kind == CO__VISIT)
        mark(context->up.parent);
    mark_inner(context);
}

/* Gives the postage that it had. */
static uint8_t take_from_list(struct co__context *context)
{
    uint8_t postage = context->postage;
    co__link_remove(&context->posted);
    context->postage = 0;
    return postage;
}

static void answer(struct co__context *context, struct co__held *held)
{
    co__let_go(*held);
    ((const struct co__context_type *)context->type)->summoned(context);
    *held = co__hold_cancel_lock();
}

/* Whoever summons a context waits for the answer, so it is still there after a hook has run. */
static void visit(struct co__context *context, struct co__held *held)
{
    bool summoned = take_from_list(context) & SUMMONED;
    if (co__flag(&context->cancelled)) {
        mark_children(context);
        co__fire(context, held);
    }
    if (summoned)
        answer(context, held);
}

/* Calls start(subject) to mark the first contexts, and then visits all that get marked. Inside an
 * await_cancel, the visit is left to the delivery that called it. */
static void deliver(void (*start)(void *), void *subject)
{
    struct co__link *marked = NULL;
    bool is_outermost = !co__thread.cancelling;
    if (is_outermost)
        co__thread.cancelling = &marked;
    struct co__held held = co__hold_cancel_lock();
    start(subject);
    while (marked)
        visit(co__holder(marked, struct co__context, posted), &held);
    co__let_go(held);
    if (is_outermost)
        co__thread.cancelling = NULL;
}

static void start_at_context(void *context) { mark(context); }

void co__context_cancel(struct co__context *context)
{
    if (!co__flag(&context->cancelled))
        deliver(start_at_context, context);
}

static void start_at_posted(void *subject)
{
    co_loop *loop = subject;
    while (loop->posted)
        enlist(co__thread.cancelling, co__holder(loop->posted, struct co__context, posted));
    if (co__flag(&loop->executor.closing))
        mark_unsheltered(&loop->executor.jobs);
}

void co__review_posted(co_loop *loop) { deliver(start_at_posted, loop); }

void co__answer_summons(co_loop *loop)
{
    struct co__held held = co__hold_cancel_lock();
    while (loop->posted) {
        struct co__context *context = co__holder(loop->posted, struct co__context, posted);
        if (take_from_list(context) & SUMMONED)
            answer(context, &held);
    }
    co__let_go(held);
}

static void start_at_executor(void *subject)
{
    co_executor *executor = subject;
    __atomic_store_n(&executor->closing, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < CO__SHARDS; i++) {
        struct co__held held = co__hold_stripe(&executor->shards[i]);
        mark_unsheltered(&executor->shards[i]);
        co__let_go(held);
    }
    if (executor == co__thread.loop && !co__thread.in_hook)
        mark_unsheltered(&executor->jobs);
    else if (executor->is_loop)
        co__context_post(&executor->root); /* the review sees `closing` */
}

void co_executor_cancel(co_executor *executor) { deliver(start_at_executor, executor); }

/* The other kinds are cancelled through their parents. */
static void start_at_evicted(void *shield)
{
    for (struct co__context *job; (job = co__shelter_evict(shield));)
        if (__atomic_load_n(&job->kind, __ATOMIC_RELAXED) == CO__JOB &&
            co__flag(&job->home->closing))
            mark(job);
}

void co__shelter_close(struct co__context *shield) { deliver(start_at_evicted, shield); }

static void start_at_newcomer(void *job)
{
    if (!co__is_sheltered(job))
        mark(job);
}

void co__cancel_newcomer(struct co__context *job) { deliver(start_at_newcomer, job); }

static void orphan_guests(struct co__extras *extras)
{
    while (extras->guests) {
        struct co__context *guest = co__member_of(extras->guests);
        co__link_remove(&guest->member);
        guest->listed = false;
        __atomic_store_n(&guest->up.parent, NULL, __ATOMIC_RELAXED);
    }
}

void co__context_leave_lists(struct co__context *context)
{
    if (context->postage)
        co__link_remove(&context->posted);
    context->postage = 0;
    if (context->kind == CO__GUEST && context->listed) {
        co__link_remove(&context->member);
        context->listed = false;
    }
    if (context->extras)
        orphan_guests(context->extras);
}

void co__context_withdraw(struct co__context *context)
{
    struct co__held held = co__hold_cancel_lock();
    co__context_leave_lists(context);
    if (context->extras)
        co__shelter_leave(context->extras);
    co__let_go(held);
}

/* A job that merely has locals is unknown to cancellation, and need not take its lock. */
void co__context_retire(struct co__context *context)
{
    struct co__extras *extras = context->extras;
    if (extras)
        co__visit_end(extras);
    if (co__flag(&context->cancelled) || (extras && (extras->has_hosted || extras->was_sheltered)))
        co__context_withdraw(context);
    if (extras) {
        context->extras = NULL;
        co__locals_release(extras->locals);
        co__frame_free(extras, sizeof *extras, _Alignof(struct co__extras));
    }
}

void co__visit_end(struct co__extras *extras)
{
    struct co__context *visit = extras->visit;
    if (!visit)
        return;
    extras->visit = NULL;
    bool is_on_loop = visit->home->is_loop; /* a pool may be freed as soon as we leave its list */
    co__job_unlist(visit);
    if (is_on_loop && !co__at_home(visit)) {
        struct co__held held = co__hold_cancel_lock();
        co__context_post(&visit->home->root); /* it may be waiting for its last job to go */
        co__let_go(held);
    }
    co__context_end(visit);
    co__frame_free(visit, sizeof *visit, _Alignof(struct co__context));
}
