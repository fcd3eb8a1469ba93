/* guest.c: lets a coroutine of the user's own type share the job that transferred to it.
 *
 * That is how a hand-made lazy task gets its awaiter's executor, cancellation and job-locals. It
 * may outlive the job, or wait at the same time, so it has a context of its own below the job's.
 * The frame has no room to note that, so its type is swapped for a copy whose `release` knows. */
#include "loop/context.h"

struct guest {
    struct co__type type;
    const struct co__type *real_type;
    struct co__context context;
};

static void release(co_handle frame)
{
    struct guest *guest = (struct guest *)frame->type;
    if (co__thread.context == &guest->context)
        co__thread.context = co__thread.root_context;
    frame->type = guest->real_type;
    co__context_withdraw(&guest->context);
    co__context_end(&guest->context);
    co__frame_free(guest, sizeof *guest, _Alignof(struct guest));
    co__release(frame);
}

/* A guest stays in its job whoever resumes it. But a generator is asked for each item afresh, maybe
 * under a new timeout, so it moves once its host has ended, and inwards within the same job. */
bool co__guest_follows(co_handle frame, const struct co__context *host)
{
    if (co__is_root(frame->context))
        return true;
    const struct co__context *old = __atomic_load_n(&frame->context->up.parent, __ATOMIC_RELAXED);
    if (host == frame->context || host == old)
        return false;
    if ((frame->flags & CO__QUEUED) || frame->link.hooks->cancel)
        return false; /* its executor, or its await_cancel, may be using the context */
    while (old && host != old && co__is_nested(host))
        host = host->up.parent;
    return !old || host == old;
}

static struct co__context *new_context(co_handle frame, struct co__context *host)
{
    struct guest *guest = co__frame_alloc(sizeof *guest, _Alignof(struct guest));
    if (!guest)
        return NULL;
    co__context_init(&guest->context, &co__plain_context.frame, CO__GUEST, host->home);
    guest->context.priority = host->priority;
    co__locals_inherit(&guest->context, host);

    guest->real_type = frame->type;
    guest->type = *frame->type;
    guest->type.release = release;
    guest->type.list = 0;
    frame->type = &guest->type;
    return frame->context = &guest->context;
}

/* Without memory the coroutine still runs, where it was. */
void co__guest_admit(co_handle frame, struct co__context *host)
{
    struct co__extras *extras = co__context_extras(host);
    struct co__context *context = frame->context;
    if (!extras || (co__is_root(context) && !(context = new_context(frame, host))))
        return;
    co__context_leave_lists(context);
    context->home = host->home;
    if (context->extras)
        co__shelter_leave(context->extras);
    if (host->shielded)
        co__shelter_inherit_locked(context, host);
    if (!context->extras || !context->extras->visit)
        context->executor = host->executor;
    __atomic_store_n(&context->cancelled, co__flag(&host->cancelled), __ATOMIC_RELAXED);
    __atomic_store_n(&context->up.parent, host, __ATOMIC_RELAXED);
    context->listed = extras->has_hosted = true;
    co__link_insert(&extras->guests, &context->member);
}
