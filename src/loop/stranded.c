/* stranded.c: aborts, rather than hangs, when something waits on the loop of an exited thread.
 *
 * No other thread may run what was left there, since it may point into the old thread's stack. That
 * is harmless until somebody waits for it. So the check is made by whichever comes last: the
 * thread's exit, or the wait. */
#include "loop/context.h"

_Noreturn void co__fatal_stranded(void)
{
    co__fatal("a wait can never end: it needs the loop of a thread that has exited");
}

bool co__has_exited(const co_executor *executor)
{
    return executor->is_loop && co__loop_is_dead((const co_loop *)executor);
}

/* The executor that will miss the frame if it never goes on. */
static const co_executor *owner_of(const struct co__context *context)
{
    const struct co__context *job = co__job_around(context);
    while (job && job->kind == CO__SCOPED_JOB && co__job_around(job->up.parent))
        job = co__job_around(job->up.parent);
    return (job ? job : context)->home;
}

static void strand(co_handle frame)
{
    uint8_t flags = co__latch(frame);
    if (frame->status != CO__UNWINDING && frame->context &&
        !co__has_exited(owner_of(frame->context)))
        co__fatal_stranded();
    co__unlatch(frame, CO__STRANDED & ~flags);
}

void co__check_late_post(co_handle frame)
{
    const struct co__context *context = frame->context;
    if (!co__is_root(context) && (!co__job_around(context) || !co__has_exited(owner_of(context))))
        co__fatal_stranded();
}

static void strand_joiner(const struct co__context *job)
{
    uintptr_t joiner = job->kind == CO__JOB ? job->up.joiner & ~(uintptr_t)CO__UNCONFIRMED : 0;
    if (joiner && joiner != CO__DETACHED)
        strand((co_handle)joiner);
}

/* A job that has not started is in no list, only in a queue. */
static void strand_queue(co_handle frame)
{
    for (; frame; frame = frame->link.next) {
        co__note_acquire(frame);
        if (frame->status == CO__NEW)
            strand_joiner(frame->context);
        strand(frame);
    }
}

static void strand_sleeper(struct co__timer *timer)
{
    if (timer->wakes)
        strand(timer->action.sleeper);
}

void co__loop_strand(co_loop *loop)
{
    co__answer_summons(loop);
    co__wheel_each(&loop->wheel, strand_sleeper);
    struct co__held held = co__hold_cancel_lock();
    for (struct co__link *link = loop->executor.jobs; link; link = link->next)
        strand_joiner(co__member_of(link));
    strand_queue(__atomic_load_n(&loop->inbox, __ATOMIC_ACQUIRE));
    strand_queue(loop->executor.ready.head);
    strand_queue(loop->urgent.head);
    strand_queue(loop->background.head);
    strand_queue(loop->settling.head);
    co__let_go(held);
}
