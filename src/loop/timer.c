/* timer.c: timers, on the running job's own loop or else on the service thread. */
#include "loop/context.h"
#include <errno.h>

/* The timers of coroutines that have no loop. One timer of the service loop stands for them all. */
static struct {
    co_guard guard;
    struct co__timer *firing;
    int64_t armed; /* when `relay` is due; 0 from when `call` is queued until the relay is set */
    struct co__call call;
    struct co__timer relay;
    struct co__wheel wheel;
} shared = {.armed = CO__NEVER};

int64_t co_now(void)
{
    co_loop *loop = co__thread.loop;
    return loop && loop->is_virtual ? loop->virtual_time : co__real_now();
}

static void add(struct co__wheel *wheel, struct co__timer *timer, int64_t now, int64_t ns)
{
    timer->deadline = co__later(now, ns);
    co__wheel_add(wheel, timer);
}

void co__timers_stamp(co_loop *loop, int64_t now)
{
    for (struct co__timer *timer; (timer = loop->fresh.next) != &loop->fresh;) {
        co__ring_remove(timer);
        add(&loop->wheel, timer, now, timer->deadline);
    }
}

static void fire(struct co__timer *timer)
{
    if (timer->wakes)
        co_wake(timer->action.sleeper);
    else
        timer->action.fire(timer);
}

/* Whatever has slept has left the cache. Waking several together lets their misses overlap. */
struct sleepers {
    co_handle frames[32];
    size_t count;
};

static void wake_all(struct sleepers *due)
{
    for (size_t i = 0; i < due->count; i++)
        __builtin_prefetch(__atomic_load_n(&due->frames[i]->context, __ATOMIC_RELAXED));
    for (size_t i = 0; i < due->count; i++)
        co_wake(due->frames[i]);
    due->count = 0;
}

void co__timers_fire(co_loop *loop, int64_t now)
{
    struct sleepers due;
    due.count = 0;
    co__timers_stamp(loop, now);
    for (struct co__timer *timer; (timer = co__wheel_take(&loop->wheel, now));) {
        if (!timer->wakes) {
            wake_all(&due);
            timer->action.fire(timer);
            continue;
        }
        __builtin_prefetch(&timer->action.sleeper->context);
        due.frames[due.count++] = timer->action.sleeper;
        if (due.count == sizeof due.frames / sizeof(co_handle))
            wake_all(&due);
    }
    wake_all(&due);
}

static void fire_shared(struct co__timer *relay)
{
    int64_t now = co__real_now();
    struct co__held held = co__hold(&shared.guard);
    while ((shared.firing = co__wheel_take(&shared.wheel, now))) {
        struct co__timer *timer = shared.firing;
        co__let_go(held);
        fire(timer);
        held = co__hold(&shared.guard);
    }
    int64_t next = co__wheel_next(&shared.wheel);
    if (shared.armed)
        shared.armed = next;
    co__let_go(held);
    if (next != CO__NEVER) {
        *relay = (struct co__timer){.deadline = next, .action.fire = fire_shared};
        co__wheel_add(&co__loop_current()->wheel, relay);
    }
}

static void reset_relay(struct co__call *call)
{
    (void)call;
    struct co__held held = co__hold(&shared.guard);
    shared.armed = 1; /* as if due, so that nobody else asks before fire_shared looks */
    co__let_go(held);
    co__timer_stop(&shared.relay);
    fire_shared(&shared.relay);
}

__attribute__((noinline)) static int start_shared(struct co__timer *timer, int64_t ns)
{
    co_loop *service = co__loop_service();
    if (!service)
        return -EAGAIN;
    int64_t now = co__real_now();
    timer->shared = true;
    struct co__held held = co__hold(&shared.guard);
    add(&shared.wheel, timer, now, ns);
    bool is_first = timer->deadline < shared.armed;
    if (is_first)
        shared.armed = 0;
    co__let_go(held);
    if (is_first)
        co__call_on(&service->executor, &shared.call, reset_relay);
    return 0;
}

int co__timer_arm_now(struct co__timer *timer, int64_t ns)
{
    co_loop *loop = co__loop_here();
    if (co__unlikely(!loop))
        return start_shared(timer, ns);
    add(&loop->wheel, timer, co_now(), ns);
    return 0;
}

int co__timer_start(struct co__timer *timer, int64_t ns, void (*fire)(struct co__timer *))
{
    *timer = (struct co__timer){.action.fire = fire};
    return co__timer_arm(timer, ns);
}

void co__timer_again(struct co__timer *timer, int64_t ns)
{
    if (!timer->shared) {
        add(&co__loop_current()->wheel, timer, co_now(), ns);
        return;
    }
    struct co__held held = co__hold(&shared.guard);
    add(&shared.wheel, timer, co__real_now(), ns);
    co__let_go(held);
}

__attribute__((noinline)) static bool stop_shared(struct co__timer *timer)
{
    for (unsigned round = 0;; round++) {
        struct co__held held = co__hold(&shared.guard);
        bool stopped = co__ring_leave(timer), is_firing = shared.firing == timer;
        co__let_go(held);
        if (stopped || !is_firing || co__on_service_thread())
            return stopped;
        co__back_off(round);
    }
}

bool co__timer_stop(struct co__timer *timer)
{
    return co__unlikely(timer->shared) ? stop_shared(timer) : co__ring_leave(timer);
}

bool co__timers_any_shared(void)
{
    struct co__held held = co__hold(&shared.guard);
    bool any = shared.firing || co__wheel_next(&shared.wheel) != CO__NEVER;
    co__let_go(held);
    return any;
}

void co__timers_forget_shared(void)
{
    shared.guard = (co_guard){0};
    shared.firing = shared.relay.next = NULL;
    shared.armed = CO__NEVER;
    co__wheel_forget(&shared.wheel);
}
