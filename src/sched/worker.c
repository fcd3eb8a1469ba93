/* worker.c: how a pool's worker finds its next job. */
#include "loop/census.h"
#include "loop/dispatch.h"
#include "loop/trace.h"
#include "sched/pool.h"
#include <sched.h>

enum {
    /* Each queue goes first once in so many picks, so that none can starve. */
    ROUND = 16,
    OLDEST_FORK_EVERY = 4096,
    /* A searcher looks this often before it sleeps, and pauses about a microsecond between. */
    SEARCHES = 48,
    PAUSES = 32,
    /* A lone woken job is usually about to run where its data is, so it is left for a while. */
    GRACE_NS = 3000,
    NAP_NS = 100000,
    /* A yield that takes this long gave the core to another program, which a sleeper would have
     * pre-empted when woken. So many searches are then cut short. */
    CROWDED_NS = 500000,
    SHORT_SEARCHES = 1024
};

static size_t count_of(const struct co__shared_queue *queue)
{
    return __atomic_load_n(&queue->count, __ATOMIC_SEQ_CST);
}

static co_handle take(struct co__shared_queue *queue)
{
    if (!count_of(queue))
        return NULL;
    struct co__held held = co__hold(&queue->guard);
    co_handle frame = co__queue_pop(&queue->frames);
    if (frame)
        __atomic_store_n(&queue->count, queue->count - 1, __ATOMIC_RELAXED);
    co__let_go(held);
    return frame;
}

/* Once the guard is free, the job can finish and the pool be freed. Waking a futex there is safe.
 */
static void give(co_pool *pool, struct co__shared_queue *queue, co_handle frame,
                 struct co__worker *only_for)
{
    struct co__held held = co__hold(&queue->guard);
    co__queue_push(&queue->frames, frame);
    if (pool->fenced) /* otherwise a worker that goes to sleep fences for us */
        __atomic_store_n(&queue->count, queue->count + 1, __ATOMIC_SEQ_CST);
    else
        __atomic_store_n(&queue->count, queue->count + 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool wakes = only_for ? __atomic_load_n(&only_for->asleep, __ATOMIC_SEQ_CST)
                          : co__pool_needs_waking(pool);
    int *futex = wakes ? co__pool_rouse(pool, only_for) : NULL;
    co__let_go(held);
    if (futex)
        co__futex_wake(futex);
}

static void post(co_executor *executor, co_handle frame)
{
    co_pool *pool = (co_pool *)executor;
    struct co__worker *worker = co__thread.worker;
    int priority = co__priority_of(frame);
    if (priority)
        give(pool, priority > 0 ? &pool->urgent : &pool->background, frame, NULL);
    else
        give(pool, worker && worker->pool == pool ? &worker->woken : &pool->incoming, frame, NULL);
}

static void post_pinned(co_executor *executor, co_handle frame)
{
    struct co__worker *worker = co__holder(executor, struct co__worker, own);
    give(worker->pool, &worker->pinned, frame, worker);
}

void co__pool_offer_fork(co_pool *pool)
{
    struct co__worker *worker = co__thread.worker;
    if (!worker || worker->pool != pool || !__atomic_load_n(&pool->idle, __ATOMIC_RELAXED))
        return;
    co_handle frame = co__deque_pop(&worker->deque);
    if (frame)
        give(pool, &pool->incoming, frame, NULL);
}

/* Keeps the oldest of what it takes, and forks the rest again. */
static co_handle steal_forks(struct co__worker *worker, struct co__worker *victim)
{
    co_handle stolen[CO__MOST_STOLEN];
    size_t count = co__deque_size(&victim->deque) > 0 ? co__deque_steal(&victim->deque, stolen) : 0;
    for (size_t i = 1; i < count; i++)
        co__worker_fork(worker, stolen[i]);
    return count ? stolen[0] : NULL;
}

static struct co__worker *next_victim(struct co__worker *worker)
{
    co_pool *pool = worker->pool;
    return &pool->workers[worker->next_victim++ % (unsigned)pool->size];
}

static unsigned picks_of(const struct co__worker *worker)
{
    return __atomic_load_n(&worker->picks, __ATOMIC_RELAXED);
}

/* A worker that always has jobs of its own must still free those behind one that is stuck. */
static co_handle rescue(struct co__worker *worker)
{
    struct co__worker *suspect = worker->suspect;
    co_handle frame = NULL;
    if (suspect && suspect != worker && picks_of(suspect) == worker->suspect_picks &&
        ((frame = take(&suspect->woken)) || (frame = steal_forks(worker, suspect))))
        return frame;
    worker->suspect = next_victim(worker);
    worker->suspect_picks = picks_of(worker->suspect);
    return NULL;
}

static co_handle take_in_turn(struct co__worker *worker, unsigned pick)
{
    co_pool *pool = worker->pool;
    if (pick % OLDEST_FORK_EVERY == 0)
        return steal_forks(worker, worker);
    if (pick % (ROUND * ROUND) == ROUND)
        return rescue(worker);
    switch (pick % ROUND) {
    case 3: return take(&pool->incoming);
    case 1:
    case 7: return take(&worker->woken);
    case 9: return take(&worker->pinned);
    case 11: return co__deque_pop(&worker->deque);
    case 15: return take(&pool->background);
    default: return NULL;
    }
}

static co_handle pick(struct co__worker *worker)
{
    co_pool *pool = worker->pool;
    co_handle frame;
    __atomic_store_n(&worker->picks, worker->picks + 1, __ATOMIC_RELAXED);
    if ((frame = take_in_turn(worker, worker->picks)) || (frame = take(&pool->urgent)) ||
        (frame = co__deque_pop(&worker->deque)) || (frame = take(&worker->pinned)) ||
        (frame = take(&worker->woken)) || (frame = take(&pool->incoming)))
        return frame;
    return take(&pool->background);
}

static bool is_stuck(const struct co__worker *victim)
{
    unsigned picks = picks_of(victim);
    for (int64_t end = co__real_now() + GRACE_NS; co__real_now() < end;)
        co__relax();
    return picks_of(victim) == picks;
}

/* Moves up to half of a long queue, so that the two workers need not meet again soon. */
static co_handle steal_woken(struct co__worker *worker, struct co__worker *victim)
{
    size_t share = count_of(&victim->woken) / 2;
    co_handle first = take(&victim->woken), frame;
    for (size_t i = 1; i < share && i < CO__MOST_STOLEN && (frame = take(&victim->woken)); i++)
        give(worker->pool, &worker->woken, frame, NULL);
    return first;
}

/* Sets `*left_one` if it leaves a job with a worker that is making progress. */
static co_handle steal(struct co__worker *worker, bool *left_one)
{
    for (int i = 0; i < worker->pool->size; i++) {
        struct co__worker *victim = next_victim(worker);
        co_handle frame = victim == worker ? NULL : steal_forks(worker, victim);
        size_t woken = frame ? 0 : count_of(&victim->woken);
        if (woken > 1 || (woken && is_stuck(victim)))
            frame = steal_woken(worker, victim);
        if (frame)
            return frame;
        *left_one |= woken > 0;
    }
    return NULL;
}

static bool has_posted_work(const struct co__worker *worker)
{
    const co_pool *pool = worker->pool;
    return count_of(&worker->pinned) || count_of(&pool->urgent) || count_of(&pool->incoming) ||
           count_of(&pool->background);
}

bool co__worker_has_rivals(struct co__worker *worker)
{
    worker->deque.joins_left = CO__JOINS_PER_TURN;
    return count_of(&worker->woken) || has_posted_work(worker);
}

bool co__worker_sees_work(const struct co__worker *worker)
{
    const co_pool *pool = worker->pool;
    for (int i = 0; i < pool->size; i++)
        if (co__deque_size(&pool->workers[i].deque) > 0 || count_of(&pool->workers[i].woken))
            return true;
    return has_posted_work(worker);
}

/* While a worker searches, nobody wakes another. So when it stops, it passes the duty on. */
static void stop_searching(struct co__worker *worker)
{
    co_pool *pool = worker->pool;
    worker->is_searching = false;
    __atomic_sub_fetch(&pool->idle, CO__SEARCHER, __ATOMIC_SEQ_CST);
    if (co__pool_needs_waking(pool))
        co__pool_wake_one(pool);
}

/* The thread that will give us work may need this core. False if searching on would be unwise. */
static bool offer_core(struct co__worker *worker)
{
    if (worker->short_searches) {
        worker->short_searches--;
        return false;
    }
    int64_t start = co__real_now();
    sched_yield();
    if (co__real_now() - start > CROWDED_NS)
        worker->short_searches = SHORT_SEARCHES;
    return true;
}

/* If so, that thread stands still for as long as this one searches. */
static bool has_displaced_waker(struct co__worker *worker)
{
    int core = worker->wakers_core;
    worker->wakers_core = -1;
    return core >= 0 && core == sched_getcpu();
}

static co_handle search(struct co__worker *worker)
{
    if (!worker->is_searching)
        __atomic_add_fetch(&worker->pool->idle, CO__SEARCHER, __ATOMIC_SEQ_CST);
    worker->is_searching = true;
    for (int round = 0; round < SEARCHES; round++) {
        bool left_one = false;
        co_handle frame = pick(worker);
        if (frame || (frame = steal(worker, &left_one))) {
            stop_searching(worker);
            return frame;
        }
        /* Napping as a searcher spares the busy worker a system call for each job that it wakes. */
        if (left_one) {
            co__futex_wait(&worker->asleep, false, NAP_NS);
            round = 0;
        } else if (has_displaced_waker(worker)) {
            break;
        }
        for (int i = 0; i < PAUSES && !count_of(&worker->pool->incoming); i++)
            co__relax();
        if (round % 8 == 7 && !offer_core(worker))
            break;
    }
    return NULL;
}

/* Runs jobs until the worker finds none, or the trace stops. */
__attribute__((cold)) static void run_traced(struct co__worker *worker, co_handle frame)
{
    do
        co__dispatch_traced(frame);
    while (co__is_tracing() && ((frame = pick(worker)) || (frame = search(worker))));
}

void *co__worker_main(void *argument)
{
    struct co__worker *worker = argument;
    co__thread.worker = worker;
    co__census_add(&co__threads, &co__thread);
    co__thread.root_context = &worker->pool->executor.root;
    struct co__caller caller = co__dispatch_begin();
    for (co_handle frame = NULL;; frame = worker->is_searching ? NULL : pick(worker)) {
        if (!frame && (frame = search(worker)) && co__is_tracing())
            run_traced(worker, frame);
        else if (frame)
            co__dispatch(frame);
        else if (!co__worker_sleep(worker))
            break;
    }
    co__dispatch_end(caller);
    co__census_remove(&co__threads, &co__thread);
    co__thread.worker = co__thread.root_context = NULL;
    return NULL;
}

static void help(co_executor *executor)
{
    (void)executor;
    bool left_one = false;
    co_handle frame = pick(co__thread.worker);
    if (frame || (frame = steal(co__thread.worker, &left_one)))
        co_executor_run(frame);
}

const co_executor_ops co__pool_ops = {.post = post, .help = help};
const co_executor_ops co__pinned_ops = {.post = post_pinned, .help = help};

bool co__worker_retract_deep(struct co__worker *worker, co_handle task)
{
    struct co__deque *deque = &worker->deque;
    long size = co__deque_size(deque), depth = 2;
    size = size < CO__RETRACT_DEPTH ? size : CO__RETRACT_DEPTH;
    while (depth <= size && deque->slots[(deque->tail - depth) & deque->mask] != task)
        depth++;
    if (depth > size || !co__deque_claim(deque, depth))
        return false;
    for (long i = deque->tail, end = i + depth - 1; i < end; i++)
        deque->slots[i & deque->mask] = deque->slots[(i + 1) & deque->mask];
    co__deque_set_tail(deque, deque->tail + depth - 1);
    if (co__pool_needs_waking(worker->pool))
        co__pool_wake_one(
            worker->pool); /* a worker may have gone to sleep while they were hidden */
    return true;
}
