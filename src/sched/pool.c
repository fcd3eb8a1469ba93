/* pool.c: starts and stops a pool's workers, and puts them to sleep and wakes them.
 *
 * tests/models/sleep.pml checks that no wake-up is lost. */
#include "loop/census.h"
#include "sched/cores.h"
#include "sched/job.h"
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static struct co__worker **place_of(co_pool *pool, const struct co__worker *worker)
{
    struct co__worker **place = &pool->sleepers;
    while (worker && *place && *place != worker)
        place = &(*place)->next_sleeper;
    return place;
}

int *co__pool_rouse(co_pool *pool, struct co__worker *worker)
{
    struct co__held held = co__hold(&pool->guard);
    struct co__worker **place = place_of(pool, worker);
    worker = worker || co__pool_needs_waking(pool) ? *place : NULL;
    if (worker) {
        *place = worker->next_sleeper;
        worker->wakers_core = worker == co__thread.worker ? -1 : sched_getcpu();
        __atomic_add_fetch(&pool->idle, CO__SEARCHER - CO__SLEEPER, __ATOMIC_SEQ_CST);
        __atomic_store_n(&worker->asleep, false, __ATOMIC_SEQ_CST);
    }
    co__let_go(held);
    return worker ? &worker->asleep : NULL;
}

void co__pool_wake_one(co_pool *pool)
{
    int *futex = co__pool_rouse(pool, NULL);
    if (futex)
        co__futex_wake(futex);
}

/* It is a searcher before and after. */
bool co__worker_sleep(struct co__worker *worker)
{
    co_pool *pool = worker->pool;
    struct co__held held = co__hold(&pool->guard);
    bool stopping = pool->stopping;
    if (!stopping) {
        worker->next_sleeper = pool->sleepers;
        pool->sleepers = worker;
        __atomic_store_n(&worker->asleep, true, __ATOMIC_SEQ_CST);
        __atomic_sub_fetch(&pool->idle, CO__SEARCHER - CO__SLEEPER, __ATOMIC_SEQ_CST);
    }
    co__let_go(held);
    if (stopping)
        return false;
    co__deque_fence_owners(&worker->deque);
    if (co__worker_sees_work(worker))
        co__pool_rouse(pool, worker);
    while (__atomic_load_n(&worker->asleep, __ATOMIC_ACQUIRE))
        co__futex_wait(&worker->asleep, true, -1);
    return true;
}

/* A coroutine that has no job may outlive the pool where it began, and then be woken there. So a
 * pool's struct, like a loop's, is kept for the next of its size. The list's stripe guards it. */
static co_pool *spares;

static void put_aside(co_pool **list, co_pool *pool)
{
    struct co__held held = co__hold_stripe((void *)list);
    pool->next_spare = *list;
    *list = pool;
    co__let_go(held);
}

static co_pool *take_spare(int threads)
{
    struct co__held held = co__hold_stripe((void *)&spares);
    co_pool **place = &spares;
    while (*place && (*place)->size != threads)
        place = &(*place)->next_spare;
    co_pool *pool = *place;
    if (pool)
        *place = pool->next_spare;
    co__let_go(held);
    return pool;
}

static void stop(co_pool *pool, int started)
{
    struct co__held held = co__hold(&pool->guard);
    pool->stopping = true;
    co__let_go(held);
    for (int i = 0; i < started; i++)
        if (co__pool_rouse(pool, &pool->workers[i]))
            co__futex_wake(&pool->workers[i].asleep);
    for (int i = 0; i < started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    for (int i = 0; i < pool->size; i++)
        co__deque_free(&pool->workers[i].deque);
    pool->stopping = false;
    __atomic_store_n(&pool->idle, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&pool->executor.closing, false, __ATOMIC_RELAXED);
}

static void init_worker(co_pool *pool, int index)
{
    struct co__worker *worker = &pool->workers[index];
    *worker =
        (struct co__worker){.pool = pool, .next_victim = (unsigned)index + 1, .wakers_core = -1};
    co__deque_init(&worker->deque, &pool->executor, &pool->idle);
    co__queue_init(&worker->woken.frames);
    co__queue_init(&worker->pinned.frames);
    co_executor_init(&worker->own, &co__pinned_ops);
    worker->own.spawns = &pool->executor;
}

static co_pool *allocate(int threads)
{
    co_pool *pool =
        aligned_alloc(_Alignof(co_pool), sizeof *pool + (size_t)threads * sizeof *pool->workers);
    if (!pool)
        return NULL;
    *pool = (co_pool){.size = threads};
    co_executor_init(&pool->executor, &co__pool_ops);
    co__queue_init(&pool->urgent.frames);
    co__queue_init(&pool->incoming.frames);
    co__queue_init(&pool->background.frames);
    return pool;
}

co_pool *co_pool_new(int threads)
{
    threads = co__thread_count(threads);
    if (threads < 0)
        return NULL;
    co_pool *spare = take_spare(threads), *pool = spare ? spare : allocate(threads);
    if (!pool)
        return NULL;
    for (int i = 0; i < threads; i++)
        init_worker(pool, i);
    if (!spare)
        pool->fenced = pool->workers->deque.fenced;
    pool->process = getpid();
    for (int i = 0; i < threads; i++) {
        int error = co__thread_start(&pool->workers[i].thread, co__worker_main, &pool->workers[i]);
        if (error) {
            stop(pool, i);
            if (spare)
                put_aside(&spares, pool);
            else
                free(pool);
            errno = -error;
            return NULL;
        }
    }
    co__census_add(&co__executors, &pool->executor);
    return pool;
}

int co_pool_size(const co_pool *pool) { return pool->size; }

static bool is_guests_visit(const struct co__context *context)
{
    return context->kind == CO__VISIT &&
           __atomic_load_n(&context->up.parent->kind, __ATOMIC_RELAXED) == CO__GUEST;
}

static bool has_more_than_guests(co_executor *executor)
{
    bool found = false;
    for (size_t i = 0; i < CO__SHARDS && !found; i++) {
        struct co__held held = co__hold_stripe(&executor->shards[i]);
        for (struct co__link *link = executor->shards[i]; link && !found; link = link->next)
            found = !is_guests_visit(co__member_of(link));
        co__let_go(held);
    }
    return found;
}

struct ending {
    co_pool *pool;
    bool has_guests;
};

/* Under the guard no worker can wake, so no job can move between the places that we look in. */
static bool has_drained(void *subject)
{
    struct ending *ending = subject;
    co_pool *pool = ending->pool;
    struct co__held held = co__hold(&pool->guard);
    bool drained = __atomic_load_n(&pool->idle, __ATOMIC_SEQ_CST) == (unsigned)pool->size;
    ending->has_guests = drained && co_executor_has_jobs(&pool->executor);
    drained = drained && !(ending->has_guests && has_more_than_guests(&pool->executor)) &&
              !co__worker_sees_work(pool->workers);
    co__let_go(held);
    return drained;
}

/* A coroutine of the user's own type that has moved to a pool may rest there, at a yield or at its
 * end, until whoever is freeing the pool destroys it. Or it may go on, and need a thread. So such a
 * pool keeps its sleeping threads for now. The list's stripe guards it. */
static co_pool *lingering;

static void retire(co_pool *pool)
{
    co__census_remove(&co__executors, &pool->executor);
    stop(pool, pool->size);
    put_aside(&spares, pool);
}

__attribute__((destructor)) static void retire_lingering(void)
{
    struct co__held held = co__hold_stripe((void *)&lingering);
    co_pool *pool = lingering;
    lingering = NULL;
    co__let_go(held);
    for (co_pool *next; pool; pool = next) {
        next = pool->next_spare;
        struct ending ending = {.pool = pool};
        if (pool->process == getpid() && has_drained(&ending) && !ending.has_guests)
            retire(pool);
        else
            put_aside(&lingering, pool);
    }
}

void co_pool_free(co_pool *pool)
{
    if (!pool || pool->process != getpid())
        return;
    struct co__worker *worker = co__thread.worker;
    if (worker && worker->pool == pool)
        co__fatal("co_pool_free on one of the pool's own threads");
    if (co__thread.context && co__thread.context->home == &pool->executor)
        co__fatal("co_pool_free inside one of the pool's own jobs");
    co_executor_cancel(&pool->executor);
    retire_lingering();
    struct ending ending = {.pool = pool};
    co__block_until(has_drained, &ending);
    if (ending.has_guests)
        put_aside(&lingering, pool);
    else
        retire(pool);
}

void co__pin_to_thread(void)
{
    struct co__worker *worker = co__thread.worker;
    if (worker)
        co__context_move(co__thread.context, &worker->own);
}
