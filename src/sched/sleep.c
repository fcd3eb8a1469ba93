/* sleep.c: co_sleep, co_pause and intervals. */
#include "core/as_task.h"
#include "loop/context.h"
#include <cawait/timers.h>

bool co_sleep_wait_await_suspend(co_sleep_wait *wait, co_handle sleeper)
{
    wait->timer = (struct co__timer){.action.sleeper = sleeper, .wakes = true};
    int error = co__timer_arm(&wait->timer, wait->ns);
    if (error)
        wait->timer.result = error;
    return !error;
}

void co_sleep_wait_await_cancel(co_sleep_wait *wait)
{
    if (co__timer_disarm(&wait->timer)) {
        wait->timer.result = -ECANCELED;
        co_wake(wait->timer.action.sleeper);
    }
}

void co_sleep_wait_await_abandon(co_sleep_wait *wait) { co__timer_disarm(&wait->timer); }

CO__DEFINE_AS_TASK(co__sleep_as_task, co_sleep_wait, int, co_sleep_wait_await_cancel,
                   co_sleep_wait_await_abandon, NULL);

struct pause {
    struct co__frame frame;
    int result;
};

static co_handle requeue(void *unused, co_handle frame)
{
    (void)unused;
    co__requeue(frame);
    return NULL;
}

/* A job's own loop cannot resume it before its parents have saved their state, so there it queues
 * itself without the trampoline's help. */
static co_handle step_pause(co_handle frame)
{
    static const struct co__awaiter hooks = {.suspend = requeue, .never_transfers = true};
    struct co__context *context = co__thread.context;
    if (frame->point) {
        ((struct pause *)frame)->result = co_pause_wait_await_resume(NULL);
        return co__finish(frame, CO__DONE, 0, NULL);
    }
    if (co__unlikely(!context || !co__at_home(context) || context->executor != context->home ||
                     context->priority || !co__is_calm(context))) {
        co__suspend(frame, 1, NULL, &hooks);
        return frame;
    }
    co_executor *loop = co__own_loop();
    frame->context = context;
    frame->point = 1;
    frame->status = CO__SUSPENDED;
    co__make_ready(loop, frame);
    return NULL;
}

co_task(int) co__pause_as_task(const void *wait)
{
    static const struct co__type type = {
        .step = step_pause, CO__FRAMES_ARE(struct pause), .name = "co_pause_wait"};
    void *frame = co__new_frame(&type, type.size, type.align);
    (void)wait;
    return frame ? frame : (void *)&co__no_memory;
}

void *co__duration_as_task(const void *duration)
{
    co_sleep_wait wait = co_sleep(*(const co_duration *)duration);
    return (void *)co__sleep_as_task(&wait);
}

co_interval co_interval_every(co_duration period)
{
    if (period.ns <= 0)
        co__fatal("an interval needs a positive period");
    return (co_interval){.next = co__later(co_now(), period.ns), .period = period.ns};
}

bool co_tick_wait_await_ready(co_tick_wait *wait)
{
    wait->sleep.ns = wait->interval->next - co_now();
    return co_sleep_wait_await_ready(&wait->sleep);
}

bool co_tick_wait_await_suspend(co_tick_wait *wait, co_handle sleeper)
{
    return co_sleep_wait_await_suspend(&wait->sleep, sleeper);
}

void co_tick_wait_await_cancel(co_tick_wait *wait) { co_sleep_wait_await_cancel(&wait->sleep); }

void co_tick_wait_await_abandon(co_tick_wait *wait) { co_sleep_wait_await_abandon(&wait->sleep); }

int co_tick_wait_await_resume(co_tick_wait *wait)
{
    co_interval *interval = wait->interval;
    int result = co_sleep_wait_await_resume(&wait->sleep);
    if (result == 0) {
        int64_t late = co_now() - interval->next, missed = late > 0 ? late / interval->period : 0;
        interval->next = co__later(interval->next + missed * interval->period, interval->period);
    }
    return result;
}

CO__DEFINE_AS_TASK(co__tick_as_task, co_tick_wait, int, co_tick_wait_await_cancel,
                   co_tick_wait_await_abandon, NULL);
