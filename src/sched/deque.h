/* deque.h: a worker's forks. The owner pushes and pops the newest; thieves take the oldest.
 *
 * Each side moves its own end first and then looks at the other's, and a clash is settled under the
 * guard. That needs a full fence between the store and the load. Forks are many and thefts few, so
 * the thief pays for both, with membarrier. Unlike schemes in which a thief asks and the owner
 * hands over, this works while the owner is blocked. tests/models/deque.pml checks the protocol. */
#ifndef CO_SCHED_DEQUE_H
#define CO_SCHED_DEQUE_H

#include "loop/threads.h"
#include <cawait/fork.h>

enum { CO__MOST_STOLEN = 128, CO__RETRACT_DEPTH = 16 };

/* Giving way suspends every level of a recursion, so a join seldom does. */
enum { CO__JOINS_PER_TURN = 8192 };

void co__deque_init(struct co__deque *deque, co_executor *pool, const unsigned *idle);
void co__deque_free(struct co__deque *deque);

/* Has the effect of a full fence on every thread that relies on co__deque_set_tail. */
void co__deque_fence_owners(const struct co__deque *deque);

/* Moves the oldest frames to `stolen`, and gives their number. The owner may call it too. */
size_t co__deque_steal(struct co__deque *deque, co_handle stolen[CO__MOST_STOLEN]);

bool co__deque_make_room(struct co__deque *deque);
bool co__deque_settle(struct co__deque *deque, long count);

/* The release is for a thief, which reads the slots after the tail. */
CO__INLINE void co__deque_set_tail(struct co__deque *deque, long tail)
{
    if (co__unlikely(deque->fenced)) {
        co__note_release(deque);
        __atomic_store_n(&deque->tail, tail, __ATOMIC_SEQ_CST);
    } else {
        __atomic_store_n(&deque->tail, tail, __ATOMIC_RELEASE);
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

CO__INLINE long co__deque_size(const struct co__deque *deque)
{
    return __atomic_load_n(&deque->tail, __ATOMIC_SEQ_CST) -
           __atomic_load_n(&deque->head, __ATOMIC_SEQ_CST);
}

/* False when out of memory. */
CO__INLINE bool co__deque_push(struct co__deque *deque, co_handle frame)
{
    long tail = deque->tail;
    if (co__unlikely(tail >= deque->limit) && !co__deque_make_room(deque))
        return false;
    deque->slots[tail & deque->mask] = frame;
    co__deque_set_tail(deque, tail + 1);
    return true;
}

/* Takes the newest `count` slots out of thieves' reach, unless there are not so many. */
CO__INLINE bool co__deque_claim(struct co__deque *deque, long count)
{
    long tail = deque->tail - count;
    co__deque_set_tail(deque, tail);
    return co__likely(__atomic_load_n(&deque->head, __ATOMIC_SEQ_CST) <= tail) ||
           co__deque_settle(deque, count);
}

CO__INLINE co_handle co__deque_pop(struct co__deque *deque)
{
    if (deque->tail <= __atomic_load_n(&deque->head, __ATOMIC_RELAXED) ||
        !co__deque_claim(deque, 1))
        return NULL;
    return deque->slots[deque->tail & deque->mask];
}

#endif
