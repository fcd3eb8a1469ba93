/* context.h: building the tree of contexts, and cancelling parts of it.
 *
 * <cawait/context.h> has the rule on homes. Away from home, a context's slot and a list of jobs are
 * guarded by their owner's stripe. Cancellation itself, which is rare, runs under one lock for the
 * whole process; that is taken before a stripe, and never held while a hook runs.
 *
 * To spare those locks, a context that is not at home starts lazy: outside the tree. Its own chain
 * links it when it first suspends or asks whether it is cancelled, which most forks never do. */
#ifndef CO_LOOP_CONTEXT_H
#define CO_LOOP_CONTEXT_H

#include "core/run.h"
#include "loop/loop.h"
#include "loop/threads.h"

/* What few contexts need. Made by the context's own chain, and freed with the context. */
struct co__extras {
    struct co__locals *locals;
    struct co__link *guests; /* under the cancel lock */
    bool has_hosted, was_sheltered;
    struct co__context *visit; /* while it is on an executor other than its home */
    /* Under the cancel lock: the shield that keeps co_executor_cancel from `owner`, or null. */
    struct co__context *shelter, *owner;
    struct co__link sheltered;
};

extern const struct co__context_type co__plain_context;

#define co__member_of(link) co__holder(link, struct co__context, member)

/* A scope or a shield begins with this. */
static inline struct co__group *co__group_of(struct co__context *scope)
{
    return (struct co__group *)scope;
}

static inline uintptr_t co__slot(const struct co__context *context)
{
    return __atomic_load_n(&context->slot, __ATOMIC_RELAXED);
}

/* The release is for co_wake and co__job_deliver, which read the slot at home without the stripe.
 */
static inline void co__set_slot(struct co__context *context, uintptr_t slot)
{
    __atomic_store_n(&context->slot, slot, __ATOMIC_RELEASE);
}

static inline struct co__context *co__inner(const struct co__context *context)
{
    uintptr_t slot = co__slot(context);
    return slot & CO__SLOT_INNER ? (struct co__context *)(slot - CO__SLOT_INNER) : NULL;
}

static inline struct co__extras *co__extras_of(const struct co__context *context)
{
    return __atomic_load_n(&context->extras, __ATOMIC_ACQUIRE);
}

/* Does it only borrow its parent's job for a while? */
static inline bool co__is_nested(const struct co__context *context)
{
    return context->kind >= CO__NESTED && context->kind <= CO__SCOPE;
}

/* The job or guest that a context is part of; null if there is none. */
static inline struct co__context *co__job_around(const struct co__context *context)
{
    if (co__is_root(context))
        return NULL;
    return co__is_nested(context) ? context->outer.job : (struct co__context *)context;
}

CO__INLINE void co__context_set_parent(struct co__context *context, struct co__context *parent)
{
    struct co__outer outer = {parent->kind == CO__ROOT ? NULL : parent, NULL};
    if (co__unlikely(co__is_nested(parent)))
        outer = parent->outer;
    if (context->kind == CO__SHIELD && !outer.shield)
        outer.shield = context;
    context->up.parent = parent;
    context->outer = outer;
}

struct co__context *co__context_of_no_job(void);

/* The running chain's context, or else the root of this thread's executor. */
static inline struct co__context *co__context_current(void)
{
    struct co__context *context = co__thread.context;
    return co__likely(context && context->kind != CO__ROOT) ? context : co__context_of_no_job();
}

/* co_current_executor, for a caller that shows the result to nobody. */
static inline co_executor *co__current_executor(void)
{
    return co__context_current()->executor->spawns;
}

/* Null when out of memory. */
struct co__extras *co__context_extras(struct co__context *context);

/* Links a lazy context of the running chain, and those around it. */
void co__context_sync(struct co__context *context);

/* Is it in a job that is on its own loop, in the tree, and has nothing special to pass on? */
CO__INLINE bool co__is_ordinary(const struct co__context *context)
{
    return co__likely(context) && co__likely(co__at_home(context)) &&
           co__likely(context->executor == context->home) && co__likely(co__is_calm(context)) &&
           co__likely(!context->traits) && co__likely(context->kind != CO__ROOT);
}

/* co__context_nest, below a parent that is ordinary. */
CO__INLINE void co__context_nest_here(struct co__context *context, struct co__context *parent)
{
    co__context_set_parent(context, parent);
    parent->slot = (uintptr_t)context | CO__SLOT_INNER;
    co__thread.context = context;
}

/* Makes `context`, whose other members are set, the innermost of the running chain. */
CO__INLINE void co__context_nest(struct co__context *context, struct co__context *parent)
{
    context->traits = parent->traits;
    if (context->kind == CO__SHIELD)
        context->shielded = true;
    context->executor = parent->executor;
    co__context_set_parent(context, parent);
    context->lazy = false;
    if (co__likely(co__at_home(parent) && co__is_calm(parent) && parent->kind != CO__ROOT))
        parent->slot = (uintptr_t)context | CO__SLOT_INNER;
    else
        context->lazy = true;
    co__thread.context = context;
}

void co__context_unlink(struct co__context *context);

/* Undoes co__context_nest. The chain need not be running, if it is being destroyed. */
CO__INLINE void co__context_unnest(struct co__context *context)
{
    struct co__context *parent = context->up.parent;
    if (co__likely(!context->lazy && co__at_home(parent) && parent->kind != CO__ROOT)) {
        context->lazy = true;
        parent->slot = 0;
    } else if (!context->lazy) {
        co__context_unlink(context);
    }
    if (co__likely(co__thread.context == context))
        co__thread.context = parent;
}

/* Puts a job in, or takes it out of, the list of its scope or executor. */
void co__job_enrol(struct co__context *job);
void co__job_unlist(struct co__context *job);

/* The list that holds a job on an executor that is not a loop. Its address picks its stripe. */
static inline struct co__link **co__shard(co_executor *executor, const struct co__context *job)
{
    return &executor->shards[((uintptr_t)job >> 12) % CO__SHARDS];
}

/* Cancels a context and all below it, now as far as homes allow. The caller keeps it alive. */
void co__context_cancel(struct co__context *context);

/* The same for a job that has come to an executor that is closing, unless it is sheltered. */
void co__cancel_newcomer(struct co__context *job);

/* Under the cancel lock: has the context's loop deliver its cancellation, or call `summoned`. */
void co__context_post(struct co__context *context);
void co__context_summon(struct co__context *context);
struct co__held co__hold_cancel_lock(void);

/* Takes a context that is ending out of every list that the cancel lock guards. */
void co__context_withdraw(struct co__context *context);

/* Attends at once to what other threads have posted to this thread's loop. */
void co__review_posted(co_loop *loop);

/* For a loop whose thread exits: only the part of that which runs none of the user's code. */
void co__answer_summons(co_loop *loop);

/* Calls the await_cancel that is in the slot, if any. Lets go of `*cancel_lock` meanwhile. */
void co__fire(struct co__context *context, struct co__held *cancel_lock);

/* Sees that the await_cancel of a waiting frame will not start. If one is running, waits for it to
 * end, or else with `patient` false leaves that to whoever resumes the frame. */
void co__unwatch(co_handle frame, bool patient);

/* Away from home: lets cancellation reach a wait that began outside the frame's present context. */
void co__watch_late(co_handle frame);

/* Keeps co_wake, on another thread, from a waiting frame whose context is to change. The first
 * gives the frame's flags; the second also flips some. */
uint8_t co__latch(co_handle frame);
void co__unlatch(co_handle frame, uint8_t flipped);

/* See struct co__runtime. */
bool co__unqueue(co_handle frame);

/* co__context_withdraw, for a caller that holds the cancel lock. */
void co__context_leave_lists(struct co__context *context);

/* Is a transfer from `host` to bring the frame, for which co__needs_host holds, below `host`? */
bool co__guest_follows(co_handle frame, const struct co__context *host);

/* Gives one of the user's own coroutines a context below `host`. Needs the cancel lock. */
void co__guest_admit(co_handle frame, struct co__context *host);

/* Brings a chain that was suspended outside any job into the running one, or takes it out again.
 * See struct co__runtime. */
co_handle co__chain_claim(co_handle chain);
void co__chain_disown(co_handle leaf, struct co__context *owner);

/* Gives a new job or guest its parent's job-locals. False when out of memory. */
bool co__locals_inherit(struct co__context *child, struct co__context *parent);
/* Undoes what a job has done to its locals and priority since it had them from `parent`. */
void co__locals_restore(struct co__context *job, const struct co__context *parent);
void co__locals_release(struct co__locals *locals);
const char *co__context_name(const struct co__context *context);

/* Puts a new job in the care of the shield that its spawner is below, if any. False when out of
 * memory. The second form is for a caller that holds the cancel lock. */
bool co__shelter_inherit(struct co__context *child, struct co__context *parent);
bool co__shelter_inherit_locked(struct co__context *child, struct co__context *parent);

/* These need the cancel lock. The last is for a shield that ends: it gives a job that has lost its
 * shelter, or null once there are no more. */
bool co__is_sheltered(const struct co__context *context);
void co__shelter_leave(struct co__extras *extras);
struct co__context *co__shelter_evict(struct co__context *shield);

/* For a shield that ends and is `listed`: cancels the jobs that only it was keeping from that. */
void co__shelter_close(struct co__context *shield);

/* Ends a stay on another executor. */
void co__visit_end(struct co__extras *extras);

#endif
