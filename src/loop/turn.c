/* turn.c: runs a loop. Each turn runs some jobs, then looks at the inbox, the clock and the kernel,
 * and sleeps there if nothing is ready. */
#include "loop/dispatch.h"
#include "loop/trace.h"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A turn runs as many jobs as take about this long, which bounds how late an event is seen. */
    TURN_NS = 50000,
    MOST_QUOTA = 512,
    /* Polling is a system call, so a busy loop first gets well into the last poll's work. */
    POLL_NS = 250000,
    /* When other threads answer this fast, sleeping and waking would cost more than waiting. */
    SPIN_NS = 20000,
    SLEEPS_AFTER_A_VAIN_SPIN = 64,
    /* A draining loop that is never idle looks this often whether any of that work is a job. */
    DRAIN_TURNS = 1024,
    FIRST_PATIENCE = 100000000,
    THREADS_FIELD = 18 /* of /proc/self/stat, after the name */
};

/* A job that ends without ever having waited, before anyone awaits it, has nobody to tell. A
 * scope's job has its scope in place of a joiner. */
CO__INLINE bool ends_unseen(const struct co__context *job)
{
    return !job->listed && !((uintptr_t)job->extras | (uintptr_t)__tsan_release |
                             __atomic_load_n(&job->up.joiner, __ATOMIC_RELAXED));
}

/* co__dispatch, with the first step apart, since that is most often the only one. */
CO__INLINE void dispatch_on_loop(co_handle frame)
{
    co__thread.budget = CO__BUDGET;
    if (co__is_simply_queued(frame)) {
        struct co__context *context = co__thread.context = frame->context;
        frame->flags = 0;
        if (!(frame = co__outermost_step(frame)))
            return;
        if (co__likely(frame->status == CO__DONE) &&
            co__likely(frame->parent == (co_handle)context)) {
            if (co__likely(ends_unseen(context))) {
                __atomic_store_n(&context->finished, true, __ATOMIC_RELEASE);
                return;
            }
            if (!(frame = context->type->step((co_handle)context)))
                return;
        }
        frame = co__attend(frame);
    } else {
        frame = co__dequeued_slow(frame);
    }
    co__trampoline(frame);
}

/* These two run at most `quota` jobs, and give how much of that is left if the other must go on. */
static unsigned run_in_order(co_loop *loop, unsigned quota)
{
    loop->quota_left = (int)quota;
    loop->quota_put_by = 0;
    while (co__likely(loop->executor.ready.head)) {
        dispatch_on_loop(co__queue_pop(&loop->executor.ready));
        if (co__unlikely(--loop->quota_left <= 0))
            break;
    }
    return loop->quota_put_by > 0 ? (unsigned)loop->quota_put_by - 1 : 0;
}

__attribute__((noinline)) static unsigned run_chosen(co_loop *loop, const uint8_t *done,
                                                     unsigned quota)
{
    for (co_handle frame; quota && !*done; quota--) {
        if (!loop->choosy)
            return quota;
        if (!(frame = co__loop_choose(loop)))
            break;
        co__loop_observe(loop, frame);
        co__is_tracing() ? co__dispatch_traced(frame) : co__dispatch(frame);
    }
    return 0;
}

static void run_jobs(co_loop *loop, const uint8_t *done)
{
    struct co__caller caller = co__dispatch_begin();
    uintptr_t outer_base = loop->stack_base;
    loop->stack_base = co__thread.stack_base;
    if (co__is_tracing())
        loop->choosy = true;
    for (unsigned quota = loop->quota; quota && !*done;)
        quota = loop->choosy ? run_chosen(loop, done, quota) : run_in_order(loop, quota);
    co__loop_observe(loop, NULL);
    loop->stack_base = outer_base;
    loop->quota_left = loop->quota_put_by = 0; /* ends the turn that this one is inside, if any */
    co__dispatch_end(caller);
}

static bool has_timers(const co_loop *loop)
{
    return loop->wheel.levels || loop->fresh.next != &loop->fresh;
}

static void fire_timers(co_loop *loop, int64_t real_now)
{
    if (has_timers(loop))
        co__timers_fire(loop, loop->is_virtual ? loop->virtual_time : real_now);
}

static bool must_poll(const co_loop *loop)
{
    return loop->poller && (loop->poller->pending || loop->is_service);
}

/* Takes in what has happened, without sleeping, when jobs are still ready. */
static void glance(co_loop *loop)
{
    int64_t now = co__real_now(), elapsed = now - loop->looked;
    loop->looked = now;
    if (elapsed < TURN_NS / 2 && loop->quota < MOST_QUOTA)
        loop->quota *= 2;
    else if (elapsed > TURN_NS)
        loop->quota = (unsigned)((int64_t)loop->quota * TURN_NS / elapsed) + 1;
    fire_timers(loop, now);
    if (must_poll(loop) && now - loop->polled > POLL_NS) {
        co__poller_poll(loop->poller, 0);
        loop->polled = now;
    }
}

static bool has_mail(const co_loop *loop)
{
    return __atomic_load_n(&loop->inbox, __ATOMIC_SEQ_CST);
}

static bool spin_for_mail(co_loop *loop)
{
    for (int64_t end = co__real_now() + SPIN_NS; co__real_now() < end;)
        for (int i = 0; i < 16; i++, co__relax())
            if (has_mail(loop))
                return true;
    loop->sleeps_before_spinning = SLEEPS_AFTER_A_VAIN_SPIN;
    return false;
}

static void sleep_for(co_loop *loop, int64_t timeout)
{
    bool polls = must_poll(loop);
    if (!polls && loop->expects_mail && (timeout < 0 || timeout > SPIN_NS)) {
        if (loop->sleeps_before_spinning)
            loop->sleeps_before_spinning--;
        else if (spin_for_mail(loop))
            return;
    }
    __atomic_store_n(&loop->sleeping, polls ? CO__IN_POLLER : CO__ON_FUTEX, __ATOMIC_SEQ_CST);
    if (polls)
        co__poller_poll(loop->poller, has_mail(loop) ? 0 : timeout);
    else if (!has_mail(loop))
        co__futex_wait(&loop->sleeping, CO__ON_FUTEX, timeout);
    __atomic_store_n(&loop->sleeping, CO__AWAKE, __ATOMIC_RELAXED);
    loop->expects_mail = has_mail(loop);
    loop->polled = loop->looked = co__real_now();
}

/* Gives 0 if that cannot be told. */
static long count_threads(void)
{
    char text[1024] = {0};
    int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *at = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(fd);
    for (int field = 0; at && field < THREADS_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

/* The threads are counted first: one that is gone can no longer give the service thread work. */
static bool is_alone(const co_loop *loop)
{
    long others = count_threads() - 1 - (loop->observe != NULL);
    return others == 0 || (others == 1 && co__service_is_idle());
}

/* Any other thread might yet wake a job, so only the last one left can be sure that none will.
 * Counting them is slow, so it waits a while first, and longer each time. */
static bool wait_for_other_threads(co_loop *loop)
{
    for (int64_t patience = FIRST_PATIENCE;; patience *= patience < CO__NEVER / 2 ? 2 : 1) {
        sleep_for(loop, patience);
        if (has_mail(loop))
            return true;
        if (is_alone(loop))
            return has_mail(loop);
    }
}

static bool release_settled(co_loop *loop)
{
    bool any = loop->settling.head;
    for (co_handle frame; (frame = co__queue_pop(&loop->settling));)
        co__queue_push(&loop->executor.ready, frame);
    return any;
}

/* In a test, an idle loop first lets co_settle return, and then lets the virtual clock jump. */
static bool skip_idleness(co_loop *loop, int64_t deadline)
{
    if (must_poll(loop)) {
        co__poller_poll(loop->poller, 0);
        if (co__loop_has_ready(loop))
            return true;
    }
    if (loop->poller && loop->poller->helping)
        return false;
    if (release_settled(loop))
        return true;
    if (deadline >= CO__NEVER - 1 || !loop->is_virtual)
        return false;
    if (deadline > loop->virtual_time)
        loop->virtual_time = deadline;
    return true;
}

int64_t co__loop_timeout(co_loop *loop)
{
    int64_t now = has_timers(loop) ? co__real_now() : 0;
    if (now)
        fire_timers(loop, now);
    int64_t deadline = co__wheel_next(&loop->wheel);
    if (co__loop_has_ready(loop) || has_mail(loop))
        return 0;
    if (co__unlikely(loop->is_virtual || loop->settling.head) && skip_idleness(loop, deadline))
        return 0;
    return deadline >= CO__NEVER - 1 || loop->is_virtual ? -1 : deadline - now;
}

/* A program may wait for co_forever() until it is killed, but a test does not. */
static bool sleeps_on_purpose(co_loop *loop)
{
    return !loop->is_virtual && co__wheel_next(&loop->wheel) != CO__NEVER;
}

/* False if nothing could ever end the wait. */
static bool idle(co_loop *loop)
{
    int64_t timeout = co__loop_timeout(loop);
    if (timeout == 0 && co__loop_has_ready(loop) && must_poll(loop))
        co__poller_poll(loop->poller, 0); /* or a stream of due timers would starve the sockets */
    else if (timeout < 0 && !must_poll(loop) && !sleeps_on_purpose(loop))
        return wait_for_other_threads(loop);
    else if (timeout)
        sleep_for(loop, timeout);
    return true;
}

/* A job that has not started is in no list, only in a queue. */
static bool holds_new_job(const struct co__queue *queue)
{
    for (co_handle frame = queue->head; frame; frame = frame->link.next)
        if (frame->status == CO__NEW && frame->parent)
            return true;
    return false;
}

static bool has_drained(co_loop *loop, unsigned turn)
{
    if (co__loop_has_ready(loop) &&
        (turn % DRAIN_TURNS || holds_new_job(&loop->executor.ready) ||
         holds_new_job(&loop->urgent) || holds_new_job(&loop->background)))
        return false;
    return !co_executor_has_jobs(&loop->executor);
}

bool co__loop_run(co_loop *loop, const uint8_t *done)
{
    for (unsigned turn = 1;; turn++) {
        run_jobs(loop, done);
        if (co__flag(done))
            return true;
        co__loop_read_inbox(loop);
        if (loop->is_draining && has_drained(loop, turn))
            return true;
        if (co__loop_has_ready(loop))
            glance(loop);
        else if (!idle(loop))
            return false;
        co__loop_read_inbox(loop);
    }
}

void co__loop_step(co_loop *loop)
{
    static const uint8_t never = false;
    __atomic_store_n(&loop->sleeping, CO__AWAKE, __ATOMIC_RELAXED);
    if (loop->poller)
        co__poller_poll(loop->poller, 0);
    co__loop_read_inbox(loop);
    loop->polled = loop->looked = co__real_now();
    fire_timers(loop, loop->looked);
    run_jobs(loop, &never);
    glance(loop);
}
