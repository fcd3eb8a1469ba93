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

/* Without memory the coroutine still runs, as one that belongs to no job. */
void co__guest_admit(co_handle frame, struct co__context *host)
{
    struct co__extras *extras = co__context_extras(host);
    struct guest *guest = extras ? co__frame_alloc(sizeof *guest, _Alignof(struct guest)) : NULL;
    if (!guest)
        return;
    struct co__context *context = &guest->context;
    co__context_init(context, &co__plain_context.frame, CO__GUEST, host->home);
    context->executor = host->executor;
    context->priority = host->priority;
    context->cancelled = co__flag(&host->cancelled);
    context->listed = extras->has_hosted = true;
    co__link_insert(&extras->guests, &context->member);
    co__locals_inherit(context, host);

    guest->real_type = frame->type;
    guest->type = *frame->type;
    guest->type.release = release;
    frame->type = &guest->type;
    frame->context = context;
}
