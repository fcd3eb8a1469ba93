/* deque.c: the parts of a worker's deque that run under its guard. */
#include "sched/deque.h"
#include <stdlib.h>

/* A short deque is a recursion, whose oldest fork is half of its work. A long one is a loop. */
enum { FIRST_CAPACITY = 256, LONGEST_RECURSION = 32 };

void co__deque_init(struct co__deque *deque, co_executor *pool, const unsigned *idle)
{
    *deque = (struct co__deque){
        .mask = -1,
        .fenced = __tsan_acquire || !co__register_fences(),
        .pool = pool,
        .idle = idle,
        .joins_left = CO__JOINS_PER_TURN,
    };
}

void co__deque_free(struct co__deque *deque)
{
    for (size_t i = 0; i < deque->spare_count; i++)
        co__frame_free(deque->spares[i], sizeof(struct co__job), _Alignof(struct co__job));
    free((void *)deque->slots);
}

void co__deque_fence_owners(const struct co__deque *deque)
{
    if (!deque->fenced)
        co__fence_all_threads();
}

static void grow(struct co__deque *deque)
{
    long capacity = deque->slots ? 2 * (deque->mask + 1) : FIRST_CAPACITY;
    co_handle *slots = (co_handle *)calloc((size_t)capacity, sizeof(co_handle));
    if (!slots)
        return;
    for (long i = deque->head; deque->slots && i < deque->tail; i++)
        slots[i & (capacity - 1)] = deque->slots[i & deque->mask];
    free((void *)deque->slots);
    deque->slots = slots;
    deque->mask = capacity - 1;
    deque->quick_for = deque->fenced ? NULL : deque->pool;
}

/* Only under the guard is it certain that no thief is still reading the slots behind `head`. */
bool co__deque_make_room(struct co__deque *deque)
{
    struct co__held held = co__hold(&deque->guard);
    if (deque->tail - deque->head > deque->mask / 2 || !deque->slots)
        grow(deque);
    deque->limit = deque->head + deque->mask + 1;
    co__let_go(held);
    return deque->tail < deque->limit;
}

bool co__deque_settle(struct co__deque *deque, long count)
{
    struct co__held held = co__hold(&deque->guard);
    bool is_ours = deque->head <= deque->tail;
    if (!is_ours)
        co__deque_set_tail(deque, deque->tail + count);
    co__let_go(held);
    return is_ours;
}

static long share_of(long size)
{
    if (size <= LONGEST_RECURSION)
        return size > 0;
    return size / 2 < CO__MOST_STOLEN ? size / 2 : CO__MOST_STOLEN;
}

size_t co__deque_steal(struct co__deque *deque, co_handle stolen[CO__MOST_STOLEN])
{
    struct co__held held = co__hold(&deque->guard);
    long head = deque->head, count = share_of(co__deque_size(deque));
    if (count) {
        __atomic_store_n(&deque->head, head + count, __ATOMIC_SEQ_CST);
        co__deque_fence_owners(deque);
        long left = __atomic_load_n(&deque->tail, __ATOMIC_SEQ_CST) - head;
        if (left < count) {
            count = left > 0 ? left : 0;
            __atomic_store_n(&deque->head, head + count, __ATOMIC_SEQ_CST);
        }
        co__note_acquire(deque);
    }
    for (long i = 0; i < count; i++)
        stolen[i] = deque->slots[(head + i) & deque->mask];
    co__let_go(held);
    return (size_t)count;
}
