/* cawait/locks.h: the mutex, read-write lock, semaphore and condition variable.
 *
 * Each starts zeroed, allocates nothing and needs no cleanup. It must stay where it is while in
 * use, and may be freed as soon as the last wait on it has ended, even if the call that ended that
 * wait has not returned. A lock has no owner: it may be held across awaits and released by anyone.
 *
 * Every wait here is fair: waiters are served in order, and nobody overtakes one, even with `try`.
 * Returns: 0, or -ECANCELED. A `try` form gives -EAGAIN instead of waiting, and ignores
 *          cancellation.
 * Cancel:  safe. -ECANCELED means that nothing was acquired. If the coroutine is destroyed while it
 *          waits, whatever it had just been granted goes to the next in line.
 * Threads: any, for every call. */
#ifndef CAWAIT_LOCKS_H
#define CAWAIT_LOCKS_H

#include "gate.h"

CO_BEGIN_DECLS

/* Not recursive. Its level is 0 when free. */
typedef struct co_mutex {
    struct co__gate gate;
} co_mutex;

CO__INLINE co_gate_wait co_mutex_lock(co_mutex *mutex)
{
    return co__gate_wait(&co__mutex_lock_kind, &mutex->gate, 0, 1);
}

CO__INLINE int co_mutex_try_lock(co_mutex *mutex) { return co__gate_try(co_mutex_lock(mutex)); }

/* Aborts if it is not locked. */
CO__INLINE void co_mutex_unlock(co_mutex *mutex)
{
    co__gate_add(&mutex->gate, 1, INT64_MIN, -1, "unlocked a co_mutex that is not locked");
}

/* Any number of readers, or one writer. A reader who comes after a waiting writer waits behind it,
 * so taking a second read lock while holding one can deadlock. */
typedef struct co_rwlock {
    struct co__gate gate;
} co_rwlock;

/* A reader lowers the level by 1, and a writer by this. */
#define CO__WRITER ((int64_t)1 << 62)

CO__INLINE co_gate_wait co_rwlock_read(co_rwlock *lock)
{
    return co__gate_wait(&co__rwlock_read_kind, &lock->gate, 1 - CO__WRITER, 1);
}

CO__INLINE co_gate_wait co_rwlock_write(co_rwlock *lock)
{
    return co__gate_wait(&co__rwlock_write_kind, &lock->gate, 0, CO__WRITER);
}

CO__INLINE int co_rwlock_try_read(co_rwlock *lock) { return co__gate_try(co_rwlock_read(lock)); }
CO__INLINE int co_rwlock_try_write(co_rwlock *lock) { return co__gate_try(co_rwlock_write(lock)); }

/* Each aborts if the lock is not held in that way. */
CO__INLINE void co_rwlock_read_unlock(co_rwlock *lock)
{
    co__gate_add(&lock->gate, 1, 1 - CO__WRITER, -1, "read-unlocked a co_rwlock with no reader");
}

CO__INLINE void co_rwlock_write_unlock(co_rwlock *lock)
{
    co__gate_add(&lock->gate, CO__WRITER, -CO__WRITER, -CO__WRITER,
                 "write-unlocked a co_rwlock with no writer");
}

/* A count of permits; zeroed, it has none. A negative `permits` aborts. */
typedef struct co_semaphore {
    struct co__gate gate;
} co_semaphore;

CO__INLINE void co_semaphore_init(co_semaphore *semaphore, int64_t permits)
{
    co__gate_init(&semaphore->gate, co__gate_count(permits));
}

/* Takes all the permits at once, or none. Smaller requests that come later wait behind it. */
CO__INLINE co_gate_wait co_semaphore_acquire(co_semaphore *semaphore, int64_t permits)
{
    return co__gate_wait(&co__semaphore_acquire_kind, &semaphore->gate, co__gate_count(permits),
                         permits);
}

CO__INLINE int co_semaphore_try_acquire(co_semaphore *semaphore, int64_t permits)
{
    return co__gate_try(co_semaphore_acquire(semaphore, permits));
}

CO__INLINE void co_semaphore_release(co_semaphore *semaphore, int64_t permits)
{
    co__gate_add(&semaphore->gate, permits, 0, INT64_MAX - co__gate_count(permits),
                 "a co_semaphore overflowed");
}

typedef struct co_cond {
    struct co__gate gate; /* never opens: its waiters are picked out one by one */
} co_cond;

typedef struct co_cond_awaiter {
    co_task(int) (*as_task)(const void *wait);
    co_sync_wait signal, lock;
} co_cond_awaiter;

CO_API co_task(int) co__cond_as_task(const void *wait);

/* Unlocks the mutex, waits for a signal, and locks the mutex again. No signal can slip in between
 * the first two. Check your condition again afterwards: another job may have locked first.
 *
 * Cancel: safe. Whatever it gives, you hold the mutex, so a cancelled wait still waits for that.
 *         -ECANCELED means that no signal was used up. A coroutine that is destroyed here also
 *         counts as holding the mutex, so that its defer may unlock it; but another job may hold it
 *         too, so such defers must not touch what it protects. */
CO__INLINE co_cond_awaiter co_cond_wait(co_cond *cond, co_mutex *mutex)
{
    co_cond_awaiter wait = {co__cond_as_task, co__gate_wait(&co__cond_wait_kind, &cond->gate, 1, 0),
                            co_mutex_lock(mutex)};
    return wait;
}

/* Wakes the longest waiter, or all of them; with none, does nothing. The mutex need not be held. */
CO_API void co_cond_signal(co_cond *cond);
CO_API void co_cond_broadcast(co_cond *cond);

CO__INLINE bool co_cond_awaiter_await_ready(co_cond_awaiter *wait)
{
    wait->signal.status = co_cancelled() ? -ECANCELED : 0;
    return wait->signal.status != 0;
}
CO_API void co_cond_awaiter_await_suspend(co_cond_awaiter *wait, co_handle handle);
CO_API void co_cond_awaiter_await_cancel(co_cond_awaiter *wait);
CO_API void co_cond_awaiter_await_abandon(co_cond_awaiter *wait);
CO__INLINE int co_cond_awaiter_await_resume(co_cond_awaiter *wait) { return wait->signal.status; }

CO_END_DECLS

#endif
