/* cawait/guard.h: the short lock inside every channel and mutex, for building your own.
 *
 * A guard protects a few instructions of bookkeeping from other threads. It spins rather than
 * suspends, so hold it only briefly, and never across an await or a call that may enter it again.
 *
 * A thread that uses a guard alone pays no atomic instruction: after a run of uses the guard is
 * biased to it, and any other thread must then revoke the bias with a system call. */
#ifndef CAWAIT_GUARD_H
#define CAWAIT_GUARD_H

#include "frame.h"

CO_BEGIN_DECLS

/* Starts zeroed, and needs no cleanup. */
typedef struct co_guard {
    uintptr_t thread;    /* who has the bias or is earning it; written under `locked` */
    uint32_t streak;     /* how often in a row that thread has entered; written under `locked` */
    uint8_t revocations; /* under `locked` */
    uint8_t busy;        /* written only by the thread that has, or last had, the bias */
    uint8_t locked;      /* by any other way in */
    uint8_t sharing;     /* not 0 once a second thread has entered */
} co_guard;

/* Says how a guard was entered. */
typedef enum co_guard_pass { CO__GUARD_LOCKED, CO__GUARD_BIASED } co_guard_pass;

CO_API void co__guard_lock(co_guard *guard);
CO_API void co__guard_unlock(co_guard *guard);
CO_API void co__guard_lend(co_guard *guard, uint16_t *credit);

/* Enters only if the guard is biased to this thread. */
CO__INLINE bool co__guard_enter_biased(co_guard *guard)
{
    uintptr_t self = (uintptr_t)&co__thread;
    if (co__unlikely(__atomic_load_n(&guard->thread, __ATOMIC_RELAXED) != self))
        return false;
    __atomic_store_n(&guard->busy, 1, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* a revoker's membarrier makes this a full fence */
    if (co__likely(__atomic_load_n(&guard->thread, __ATOMIC_RELAXED) == self))
        return true;
    __atomic_store_n(&guard->busy, 0, __ATOMIC_RELEASE);
    return false;
}

/* Waits until no other thread is inside. Give the result to co_guard_leave. */
CO__INLINE co_guard_pass co_guard_enter(co_guard *guard)
{
    if (co__guard_enter_biased(guard))
        return CO__GUARD_BIASED;
    co__guard_lock(guard);
    return CO__GUARD_LOCKED;
}

/* Lets the next thread in. That thread may free the guard even before this call returns. */
CO__INLINE void co_guard_leave(co_guard *guard, co_guard_pass pass)
{
    if (co__likely(pass == CO__GUARD_BIASED))
        __atomic_store_n(&guard->busy, 0, __ATOMIC_RELEASE); /* acquired by a revoker */
    else
        co__guard_unlock(guard);
}

/* The same for a thread that will probably be back at once, and for whom others can wait.
 * `credit` goes with the guard, and starts at 0. */
CO__INLINE void co__guard_leave_briefly(co_guard *guard, co_guard_pass pass, uint16_t *credit)
{
    if (co__likely(pass == CO__GUARD_BIASED))
        co_guard_leave(guard, pass);
    else
        co__guard_lend(guard, credit);
}

CO_END_DECLS

#endif
