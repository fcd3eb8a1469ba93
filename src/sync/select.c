/* select.c: takes exactly one of several waits.
 *
 * A select first tries its cases one at a time. Failing that, it enters the guards of them all, in
 * address order so that two selects cannot deadlock, and either does one case or queues them all.
 * From there the first to claim the select decides it: a case's counterpart, the timer, a cancel or
 * a destroy. Whoever meets one of the other cases drops it from its queue, and the select withdraws
 * those that are left. */
#include "core/as_task.h"
#include "loop/links.h"
#include "sync/queue.h"
#include <cawait/select.h>
#include <limits.h>
#include <string.h>

enum { UNDECIDED = INT_MIN, NO_CASE = -1 };

const struct co__wait_kind co__after_kind = {.name = "co_after"};

static bool claim(co_select_wait *select, int outcome)
{
    co_guard_pass pass = co_guard_enter(&select->guard);
    bool is_first = select->outcome == UNDECIDED;
    if (is_first)
        select->outcome = outcome;
    co_guard_leave(&select->guard, pass);
    return is_first;
}

bool co__select_claim(co_sync_wait *wait)
{
    return claim(wait->select, (int)(wait - wait->select->cases));
}

void co__select_call_off(co_sync_wait *wait)
{
    co_guard_pass pass = co_guard_enter(&wait->select->guard);
    wait->select->outcome = -ECANCELED;
    co_guard_leave(&wait->select->guard, pass);
}

static void decide(co_select_wait *select, int outcome)
{
    if (claim(select, outcome))
        co_wake(select->handle);
}

static void time_out(struct co__timer *timer)
{
    co_select_wait *select = co__holder(timer, co_select_wait, timer);
    decide(select, select->timer_case);
}

/* Links the cases through `next` in order of their objects' addresses: a merge sort. */
static co_sync_wait *sort_cases(co_sync_wait *cases, size_t count) // NOLINT(misc-no-recursion)
{
    if (count == 1) {
        cases->next = NULL;
        return cases;
    }
    co_sync_wait *left = sort_cases(cases, count / 2);
    co_sync_wait *right = sort_cases(cases + count / 2, count - count / 2);
    co_sync_wait *first, **end = &first;
    while (left && right) {
        co_sync_wait **lower = (uintptr_t)left->object <= (uintptr_t)right->object ? &left : &right;
        *end = *lower;
        end = &(*lower)->next;
        *lower = *end;
    }
    *end = left ? left : right;
    return first;
}

/* Returns how many guards that took; cases may share one. */
static size_t enter_all(co_select_wait *select)
{
    size_t held = 0;
    void *last = NULL;
    co_sync_wait *wait = select->count ? sort_cases(select->cases, select->count) : NULL;
    for (; wait; last = wait->object, wait = wait->next) {
        wait->held = wait->object == last ? 0 : (uint8_t)(1 + co_guard_enter(wait->object));
        held += wait->held != 0;
    }
    return held;
}

/* The select may be woken as soon as one guard is left, but must pass through each of the others to
 * withdraw its cases. So they exist until the last is left, and no longer. */
static void leave_all(const co_sync_wait *wait, size_t held)
{
    for (; held; wait++) {
        if (wait->held) {
            held--;
            co_guard_leave(wait->object, (co_guard_pass)(wait->held - 1));
        }
    }
}

/* The same on each run of a program. */
static size_t random_below(size_t limit)
{
    static CO__THREAD_LOCAL uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)((state >> 32) * limit >> 32);
}

/* Does the first case that `attempt` can, going round from `index`. */
CO__INLINE int attempt_from(co_sync_wait *cases, size_t count, size_t index,
                            int (*attempt)(co_sync_wait *, struct co__woken *),
                            struct co__woken *woken)
{
    for (size_t left = count; left; left--) {
        co_sync_wait *wait = &cases[index];
        if (wait->object && co__sync_settle(wait, attempt(wait, woken)))
            return (int)index;
        index = index + 1 < count ? index + 1 : 0;
    }
    return UNDECIDED;
}

CO__INLINE int attempt_held(co_sync_wait *wait, struct co__woken *woken)
{
    return wait->kind->attempt(wait, woken);
}

CO__INLINE int attempt_alone(co_sync_wait *wait, struct co__woken *woken)
{
    co_guard_pass pass = co_guard_enter(wait->object);
    int status = attempt_held(wait, woken);
    co_guard_leave(wait->object, pass);
    return status;
}

static void drop_all(co_sync_wait *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        co__sync_drop(&cases[i]);
}

/* An ordered select tries only its first case here: to pass over one, it must hold it still. */
int co__select_try(co_sync_wait *cases, size_t count, int *status, bool is_ordered)
{
    if (co__unlikely(count > INT_MAX))
        co__fatal("a select has too many cases");
    if (!co__sync_may_hurry())
        return NO_CASE;
    struct co__woken woken = {0};
    int index = attempt_from(cases, is_ordered ? count > 0 : count,
                             is_ordered ? 0 : random_below(count), attempt_alone, &woken);
    co__wake_all(&woken);
    if (index == UNDECIDED)
        return NO_CASE;
    int result = co__sync_resume(&cases[index]);
    if (status)
        *status = result;
    drop_all(cases, count);
    return index;
}

/* Needs all the guards. */
static int attempt_one(co_select_wait *select, struct co__woken *woken)
{
    size_t start = select->is_ordered ? 0 : random_below(select->count);
    int index = attempt_from(select->cases, select->count, start, attempt_held, woken);
    if (index != UNDECIDED) {
        select->cases[index].waiter = select->handle;
        co__set_wait_state(&select->cases[index], CO__WAIT_FINISHED);
    }
    return index;
}

/* Sets `timer_case`, and returns its delay. */
static int64_t find_first_timer(co_select_wait *select)
{
    int64_t delay = INT64_MAX;
    select->timer_case = NO_CASE;
    for (size_t i = 0; i < select->count; i++) {
        const co_sync_wait *wait = &select->cases[i];
        if (wait->kind == &co__after_kind && (int64_t)wait->parcel.words[0] < delay) {
            delay = (int64_t)wait->parcel.words[0];
            select->timer_case = (int)i;
        }
    }
    return delay;
}

static void enqueue_all(co_select_wait *select)
{
    for (co_sync_wait *wait = select->cases; wait < select->cases + select->count; wait++) {
        if (wait->object)
            co__enqueue(co__queue_of(wait), wait, select->handle, select);
    }
}

/* True if the select is now waiting, and so may have been resumed already. */
static bool park(co_select_wait *select)
{
    struct co__woken woken = {0};
    co_sync_wait *cases = select->cases;
    size_t held = enter_all(select);
    select->outcome = attempt_one(select, &woken);
    int64_t delay = select->outcome == UNDECIDED ? find_first_timer(select) : INT64_MAX;
    if (delay <= 0)
        select->outcome = select->timer_case;
    bool waits = select->outcome == UNDECIDED;
    if (waits) {
        enqueue_all(select);
        int error = delay < INT64_MAX ? co__timer_start(&select->timer, delay, time_out) : 0;
        if (error)
            decide(select, error);
    }
    leave_all(cases, held);
    co__wake_all(&woken);
    return waits;
}

bool co_select_wait_await_suspend(co_select_wait *select, co_handle handle)
{
    select->handle = handle;
    select->timer_case = NO_CASE;
    if (co_cancelled())
        select->outcome = -ECANCELED;
    else if (park(select))
        return true;
    if (!co__must_yield(CO__COST_MEMORY))
        return false;
    co_wake(handle);
    return true;
}

void co_select_wait_await_cancel(co_select_wait *select) { decide(select, -ECANCELED); }

/* After this, nobody else refers to the select. */
static void withdraw_all(co_select_wait *select)
{
    if (select->timer_case != NO_CASE)
        co__timer_stop(&select->timer);
    for (size_t i = 0; i < select->count; i++)
        co__sync_withdraw(&select->cases[i]);
}

void co_select_wait_await_discard(co_select_wait *select)
{
    drop_all(select->cases, select->count);
    if (select->owns_cases)
        co__frame_free(select->cases, select->count * sizeof(co_sync_wait), _Alignof(co_sync_wait));
}

int co__select_conclude(co_select_wait *select)
{
    withdraw_all(select);
    int outcome = select->outcome;
    int status = outcome < 0 ? outcome : co__sync_resume(&select->cases[outcome]);
    if (select->status)
        *select->status = status;
    co_select_wait_await_discard(select);
    return outcome;
}

void co_select_wait_await_abandon(co_select_wait *select)
{
    if (!claim(select, -ECANCELED))
        co__sync_await_waker(select->handle);
    withdraw_all(select);
    if (select->outcome >= 0)
        co__sync_abandon(&select->cases[select->outcome]);
    co_select_wait_await_discard(select);
}

static co_task(int) make_task(const void *wait);
CO__DEFINE_OWNING_AS_TASK(make_task, co_select_wait, int, co_select_wait_await_cancel,
                          co_select_wait_await_abandon, NULL, co_select_wait_await_discard);

/* The task may outlive the block that holds the cases. */
co_task(int) co__select_as_task(const void *wait)
{
    co_select_wait select = *(const co_select_wait *)wait;
    size_t size = select.count * sizeof(co_sync_wait);
    if (size) {
        void *cases = co__frame_alloc(size, _Alignof(co_sync_wait));
        if (!cases) {
            co_select_wait_await_discard(&select);
            return (co_task(int))(void *)&co__no_memory;
        }
        select.cases = memcpy(cases, select.cases, size);
        select.owns_cases = true;
    }
    return make_task(&select);
}
