/* cawait/context.h: what follows a chain of coroutines wherever it runs: its executor, its
 * cancellation and its job-locals. Only co_cancelled is for users; inline calls read the rest.
 *
 * Contexts form a tree, down which cancellation flows. A job has one, and each co_timeout,
 * co_shield and co_scope nests another in it. A context has a fixed home. If that is a loop, the
 * loop's thread works on the context with no lock, and cancellation is delivered only there.
 * Every other thread, and so every thread of a pool, takes a lock. */
#ifndef CAWAIT_CONTEXT_H
#define CAWAIT_CONTEXT_H

#include "frame.h"

CO_BEGIN_DECLS

/* A node of a list whose head is one pointer. */
struct co__link {
    struct co__link *next, **back;
};

enum co__context_kind {
    CO__ROOT,       /* shared by an executor's coroutines that have no job; never cancelled */
    CO__JOB,        /* from co_spawn */
    CO__SCOPED_JOB, /* from co_spawn_in; `parent` is the scope */
    CO__CALLED_JOB, /* its joiner is running it as a plain call; `parent` is the joiner's */
    CO__NESTED,     /* co_timeout and the like */
    CO__SHIELD,
    CO__SCOPE,
    CO__GUEST, /* of one of the user's own coroutines that a job transferred to */
    CO__VISIT  /* stands in an executor's list for `parent`, which has moved there */
};

/* Tags on a slot. With neither, it holds a frame whose await_cancel has not been called. */
enum {
    CO__SLOT_INNER = 1, /* the context nested in this one */
    CO__SLOT_BUSY = 2   /* the record of a thread that is inside a hook of the waiting frame */
};

/* What a job's `up.joiner` holds, if not 0 or a frame. The tag marks one left by another thread. */
enum { CO__UNCONFIRMED = 1, CO__DETACHED = 2, CO__ENDED = 4 };

/* What a nested context would otherwise have to search its parents for. */
struct co__outer {
    struct co__context *job;    /* or guest; null if there is none */
    struct co__context *shield; /* the outermost in that job, which may be itself; or null */
};

struct co__context {
    /* A job's context is its task's parent too, so this much is laid out like a frame. */
    const struct co__type *type;
    uint8_t cancelled; /* sticky; any thread sets it, under the cancel lock */
    uint8_t lazy;      /* not in the tree yet, so `cancelled` may be out of date */
    uint8_t kind;
    __extension__ union {
        uint8_t traits; /* all that a nested context takes over, and that a spawn must look at */
        __extension__ struct {
            __extension__ int8_t priority : 6;
            __extension__ uint8_t shielded : 1;   /* it may be below a shield */
            __extension__ uint8_t has_locals : 1; /* its job does */
        };
    };
    uint8_t finished; /* of a job whose home is a loop */
    uint8_t listed;   /* `member` is in use */
    uint8_t status;   /* the trampoline's */
    uint8_t postage;  /* under the cancel lock: why `posted` is in use, or 0 */

    struct co_executor *executor; /* where co_wake queues it */
    struct co_executor *home;
    uintptr_t slot; /* what to cancel next: a waiting frame, or a tagged pointer */
    struct co__extras *extras;
    union {
        struct co__link member; /* in a scope's or an executor's jobs */
        struct co__outer outer; /* of a nested context, which is a member of nothing */
    };
    struct co__link posted; /* in a list of contexts that cancellation has yet to visit */
    union {
        struct co__context *parent;
        uintptr_t joiner; /* of a CO__JOB */
    } up;
};

/* What a context's `type` points into. */
struct co__context_type {
    struct co__type frame;
    void (*summoned)(struct co__context *context); /* on its loop, at another thread's request */
    bool never_on_loop;
};

/* A job owns its task, and is its parent. */
struct co__job {
    struct co__context context;
    co_handle task;
};

/* A context with jobs below it. */
struct co__group {
    struct co__context context;
    struct co__link *jobs;
};

CO__INLINE void co__link_insert(struct co__link **list, struct co__link *link)
{
    link->next = *list;
    link->back = list;
    if (link->next)
        link->next->back = &link->next;
    *list = link;
}

CO__INLINE void co__link_remove(struct co__link *link)
{
    *link->back = link->next;
    if (link->next)
        link->next->back = link->back;
}

/* Frames in order, linked through `link.next`. */
struct co__queue {
    co_handle head, *tail;
};

CO__INLINE void co__queue_push(struct co__queue *queue, co_handle frame)
{
    frame->link.next = NULL;
    *queue->tail = frame;
    queue->tail = &frame->link.next;
}

CO__INLINE bool co__flag(const uint8_t *flag) { return __atomic_load_n(flag, __ATOMIC_RELAXED); }

/* Neither cancelled nor possibly so. */
CO__INLINE bool co__is_calm(const struct co__context *context)
{
    return !(__atomic_load_n(&context->cancelled, __ATOMIC_RELAXED) | context->lazy);
}

CO__INLINE bool co__at_home(const struct co__context *context)
{
    return (void *)context->home == co__thread.loop;
}

CO__INLINE void co__context_init(struct co__context *context, const struct co__type *type,
                                 enum co__context_kind kind, struct co_executor *home)
{
    context->type = type;
    context->cancelled = context->lazy = 0;
    context->kind = (uint8_t)kind;
    context->traits = 0;
    context->finished = context->listed = context->status = context->postage = 0;
    context->executor = context->home = home;
    context->slot = 0;
    context->extras = NULL;
    context->up.joiner = 0;
}

/* Null in a program that links no runtime, and so has no contexts. */
CO_API extern const struct co__runtime *co__runtime;

CO_API void co__context_retire(struct co__context *context);

/* Call it once the context is out of the tree, before its memory goes. */
CO__INLINE void co__context_end(struct co__context *context)
{
    if (co__unlikely(co__flag(&context->cancelled) || context->extras))
        co__context_retire(context);
}

CO_API bool co__cancelled_slow(void);
CO_API bool co__budget_spent(void);

/* Has the running job been cancelled, or the timeout or scope that it is in? */
CO__INLINE bool co_cancelled(void)
{
    const struct co__context *context = co__thread.context;
    return context && co__unlikely(!co__is_calm(context)) && co__cancelled_slow();
}

/* A job's allowance each time that it is run, and what a wait that need not suspend takes of it. */
enum { CO__BUDGET = 2048, CO__COST_MEMORY = 1, CO__COST_SYSCALL = 32 };

/* True when the running job has had its share, and should go to the back of the queue. */
CO__INLINE bool co__must_yield(int cost)
{
    return co__unlikely((co__thread.budget -= cost) < 0) && co__budget_spent();
}

CO_END_DECLS

#endif
