/* ready.c: a loop's queues of jobs that can run, and the inbox through which other threads add. */
#include "loop/dispatch.h"
#include "loop/trace.h"

/* Of this many picks, normal jobs get at least a quarter, and background jobs at least one. */
enum { ROUND = 16, NORMAL_EVERY = 4, SHUFFLE_WINDOW = 64 };

static void push(co_loop *loop, co_handle frame)
{
    int priority = co__priority_of(frame);
    if (priority)
        co__loop_be_choosy(loop);
    co__queue_push(priority > 0   ? &loop->urgent
                   : priority < 0 ? &loop->background
                                  : &loop->executor.ready,
                   frame);
}

/* A cancellation from another thread does not wait behind the jobs that it may be meant to stop. */
static void push_first(co_loop *loop, co_handle frame)
{
    struct co__queue *queue = loop->urgent.head ? &loop->urgent : &loop->executor.ready;
    if (!(frame->link.next = queue->head))
        queue->tail = &frame->link.next;
    queue->head = frame;
}

static void rouse(co_loop *loop)
{
    int how = __atomic_exchange_n(&loop->sleeping, CO__AWAKE, __ATOMIC_SEQ_CST);
    if (how == CO__ON_FUTEX) {
        co__futex_wake(&loop->sleeping);
    } else if (how == CO__IN_POLLER) {
        struct co__held held = co__hold(&loop->guard);
        if (loop->poller)
            co__poller_wake(loop->poller);
        co__let_go(held);
    }
}

static void add_to_inbox(co_loop *loop, co_handle frame)
{
    co_handle newest = __atomic_load_n(&loop->inbox, __ATOMIC_RELAXED);
    do
        frame->link.next = newest;
    while (!__atomic_compare_exchange_n(&loop->inbox, &newest, frame, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED));
}

/* The loop sets `sleeping` and then reads the inbox; we do the reverse, so one sees the other. */
void co__loop_post(co_executor *executor, co_handle frame)
{
    co_loop *loop = (co_loop *)executor;
    if (loop == co__thread.loop) {
        push(loop, frame);
        return;
    }
    if (co__unlikely(co__loop_is_dead(loop)))
        co__check_late_post(frame);
    add_to_inbox(loop, frame);
    if (__atomic_load_n(&loop->sleeping, __ATOMIC_SEQ_CST))
        rouse(loop);
}

static co_handle answer_alert(co_handle frame)
{
    co_loop *loop = co__holder(frame, co_loop, alert.frame);
    void (*function)(struct co__call *) = loop->alert.function;
    __atomic_store_n(&loop->alert_is_queued, false, __ATOMIC_SEQ_CST);
    function(&loop->alert);
    return NULL;
}

/* It takes no guard, since the handler may have interrupted its holder. The poller of either kind
 * of loop cannot close meanwhile. */
void co__loop_alert(co_loop *loop, void (*function)(struct co__call *))
{
    static const struct co__type type = {.step = answer_alert, .name = "(a signal)"};
    if (__atomic_exchange_n(&loop->alert_is_queued, true, __ATOMIC_SEQ_CST))
        return;
    co_handle frame = &loop->alert.frame;
    co__frame_init(frame, &type, CO__NEW);
    frame->context = &loop->executor.root;
    frame->flags = CO__QUEUED;
    loop->alert.function = function;
    co__note_release(frame);
    add_to_inbox(loop, frame);
    int how = __atomic_exchange_n(&loop->sleeping, CO__AWAKE, __ATOMIC_SEQ_CST);
    if (how == CO__ON_FUTEX)
        co__futex_wake(&loop->sleeping);
    else if (how == CO__IN_POLLER && loop->poller)
        co__poller_wake(loop->poller);
}

void co__loop_read_inbox(co_loop *loop)
{
    if (!__atomic_load_n(&loop->inbox, __ATOMIC_RELAXED))
        return;
    co_handle newest = __atomic_exchange_n(&loop->inbox, NULL, __ATOMIC_ACQUIRE), oldest = NULL;
    while (newest) {
        co_handle frame = newest;
        newest = frame->link.next;
        frame->link.next = oldest;
        oldest = frame;
    }
    while (oldest) {
        co_handle frame = oldest;
        oldest = frame->link.next;
        co__note_acquire(frame);
        loop->received++;
        frame == &loop->review.frame ? push_first(loop, frame) : push(loop, frame);
    }
}

static co_handle take_at(struct co__queue *queue, co_handle *place)
{
    co_handle frame = *place;
    if (!(*place = frame->link.next))
        queue->tail = place;
    return frame;
}

static uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state >> 8;
}

static co_handle take_any(struct co__queue *queue, uint64_t *state)
{
    co_handle *places[SHUFFLE_WINDOW], *place = &queue->head;
    size_t count = 0;
    for (; *place && count < SHUFFLE_WINDOW; place = &(*place)->link.next)
        places[count++] = place;
    return count ? take_at(queue, places[next_random(state) % count]) : NULL;
}

co_handle co__loop_choose(co_loop *loop)
{
    struct co__queue *normal = &loop->executor.ready, *queue = &loop->urgent;
    unsigned pick = ++loop->picks % ROUND;
    if (!queue->head || (pick % NORMAL_EVERY == NORMAL_EVERY - 1 && normal->head))
        queue = normal;
    if (!queue->head || (pick == 0 && loop->background.head))
        queue = &loop->background;
    if (!loop->urgent.head && !loop->background.head && !loop->shuffle && !loop->observe &&
        !co__is_tracing()) {
        loop->choosy = false;
        loop->picks = 0;
    }
    return loop->shuffle ? take_any(queue, &loop->shuffle) : co__queue_pop(queue);
}

static bool remove_from(struct co__queue *queue, co_handle frame, size_t reach)
{
    for (co_handle *place = &queue->head; *place && reach--; place = &(*place)->link.next)
        if (*place == frame)
            return take_at(queue, place);
    return false;
}

bool co__loop_remove(co_loop *loop, co_handle frame, size_t reach)
{
    co__loop_read_inbox(loop);
    return remove_from(&loop->executor.ready, frame, reach) ||
           remove_from(&loop->urgent, frame, reach) ||
           remove_from(&loop->background, frame, reach) ||
           remove_from(&loop->settling, frame, reach);
}
