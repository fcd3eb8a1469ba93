/* locks.c: pthread mutexes and condition variables.
 *
 * The fibers of one thread take a mutex in the order they came. The first of them tries it each
 * time that an unlock wakes it. While another thread holds it, the first also tries from time to
 * time, since an unlock inside glibc or in another process is one that we do not see.
 *
 * These call next_NAME rather than NAME, or ThreadSanitizer would see each call twice. */
#include "hook/queue.h"
#include <pthread.h>
#include <unistd.h>

const char co__hook_locks_c;

/* From glibc's own use of its structs. */
enum { KIND_MASK = 3, COND_IS_SHARED = 1, COND_IS_MONOTONIC = 2 };

enum { BRIEF_NS = 1000000, RETRY_NS = 10000000 };

CO__DEFINE_NEXT(pthread_mutex_unlock)
CO__DEFINE_NEXT(pthread_cond_signal)
CO__DEFINE_NEXT(pthread_cond_broadcast)
static inline __typeof__(&pthread_mutex_trylock) next_pthread_mutex_trylock(void);
static inline __typeof__(&pthread_mutex_timedlock) next_pthread_mutex_timedlock(void);

static int kind_of(pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & KIND_MASK;
}

static bool is_held_by_this_thread(pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == gettid();
}

/* glibc knows the owner of a recursive or error-checking mutex only by thread. So each thread lists
 * which of its fibers holds those, once for each time that it has locked one. */
struct hold {
    pthread_mutex_t *mutex;
    struct co__fiber_job *job;
    struct hold *next;
};

static CO__THREAD_LOCAL struct hold *holds;

static bool knows_its_owner(pthread_mutex_t *mutex)
{
    return kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE || kind_of(mutex) == PTHREAD_MUTEX_ERRORCHECK;
}

static struct hold **find_hold(pthread_mutex_t *mutex)
{
    struct hold **link = &holds;
    while (*link && (*link)->mutex != mutex)
        link = &(*link)->next;
    return link;
}

static struct co__fiber_job *holder_of(pthread_mutex_t *mutex)
{
    struct hold *hold = knows_its_owner(mutex) ? *find_hold(mutex) : NULL;
    return hold ? hold->job : NULL;
}

static bool has_locked(int result) { return result == 0 || result == EOWNERDEAD; }

static int note_hold(pthread_mutex_t *mutex, int result)
{
    if (has_locked(result) && knows_its_owner(mutex)) {
        struct hold *hold = malloc(sizeof *hold);
        if (!hold)
            co__fatal("no memory to note which fiber holds a mutex");
        *hold = (struct hold){mutex, co__thread.fiber_job, holds};
        holds = hold;
    }
    return result;
}

static int try_lock(pthread_mutex_t *mutex)
{
    struct co__fiber_job *holder = holder_of(mutex);
    if (holder && holder != co__thread.fiber_job)
        return EBUSY;
    return note_hold(mutex, next_pthread_mutex_trylock()(mutex));
}

/* Most locks that another thread holds are soon free. Blocking for those is faster, and spares the
 * callers that cannot bear a suspension, such as a malloc. Not clocklock, which older
 * ThreadSanitizers do not see. */
static int lock_briefly(pthread_mutex_t *mutex)
{
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end = co__timespec(co__nanoseconds(end) + BRIEF_NS);
    int result = next_pthread_mutex_timedlock()(mutex, &end);
    return result == ETIMEDOUT ? EBUSY : note_hold(mutex, result);
}

/* Callers take it for granted that locking works, so cancellation does not end this wait. */
static int lock_in_turn(pthread_mutex_t *mutex, struct co__place_in_queue *place, int64_t deadline)
{
    for (;;) {
        co_event_reset(&place->woken);
        int64_t until = deadline;
        if (co__queue_first_here(mutex) == place) {
            int result = try_lock(mutex);
            if (result != EBUSY)
                return result;
            if (!is_held_by_this_thread(mutex) && co__deadline_after(RETRY_NS) < deadline)
                until = co__deadline_after(RETRY_NS);
        }
        if (deadline != CO__NEVER && co_now() >= deadline)
            return ETIMEDOUT;
        co__wait_shielded(co_as_task(co_event_wait(&place->woken)), until);
    }
}

/* `time` is null for no limit. Returns an errno value. */
static int lock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time)
{
    if (holder_of(mutex) == co__thread.fiber_job)
        return kind_of(mutex) == PTHREAD_MUTEX_RECURSIVE ? try_lock(mutex) : EDEADLK;
    if (!co__any_queued() || !co__queue_first_here(mutex)) {
        int result = try_lock(mutex);
        if (result == EBUSY && !is_held_by_this_thread(mutex))
            result = lock_briefly(mutex);
        if (result != EBUSY)
            return result;
    }
    if (time && (time->tv_nsec < 0 || time->tv_nsec >= CO__NS_PER_S))
        return EINVAL;
    struct co__place_in_queue *place = co__queue_join(mutex);
    if (!place)
        co__fatal("no memory to wait for a mutex");
    int result = lock_in_turn(mutex, place, time ? co__deadline_at(clock, *time) : CO__NEVER);
    co__queue_leave(place);
    if (!has_locked(result))
        co__queue_nudge(mutex);
    return result;
}

static bool is_lock_clock(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

#define HOOK(...) CO__HOOK_WITH(co__returns_errno, int, __VA_ARGS__)

HOOK(pthread_mutex_trylock, (pthread_mutex_t * mutex), (mutex)) { return -try_lock(mutex); }
HOOK(pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex)) { return -lock(mutex, 0, NULL); }

HOOK(pthread_mutex_timedlock, (pthread_mutex_t * mutex, const struct timespec *time), (mutex, time))
{
    return -lock(mutex, CLOCK_REALTIME, time);
}

HOOK(pthread_mutex_clocklock,
     (pthread_mutex_t * mutex, clockid_t clock, const struct timespec *time), (mutex, clock, time))
{
    return is_lock_clock(clock) ? -lock(mutex, clock, time) : -EINVAL;
}

/* False if another of this thread's fibers holds it. */
__attribute__((noinline)) static bool drop_hold(pthread_mutex_t *mutex)
{
    struct hold **link = find_hold(mutex), *hold = *link;
    if (!hold)
        return true;
    if (co__thread.fiber_job && hold->job != co__thread.fiber_job)
        return false;
    *link = hold->next;
    free(hold);
    return true;
}

/* This and the two signals act outside fibers too, since any thread may wake one. */
static int unlock(pthread_mutex_t *mutex)
{
    if (co__unlikely(holds != NULL) && !drop_hold(mutex))
        return EPERM;
    int result = next_pthread_mutex_unlock()(mutex);
    if (co__unlikely(co__any_queued()))
        co__queue_nudge(mutex);
    return result;
}

CO__EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) { return unlock(mutex); }

/* It may wake both a thread and a fiber, which is allowed. A woken fiber may destroy the variable,
 * so glibc goes first. */
CO__EXPORT int pthread_cond_signal(pthread_cond_t *condition)
{
    int result = next_pthread_cond_signal()(condition);
    if (co__unlikely(co__any_queued()))
        co__queue_wake(condition, false);
    return result;
}

CO__EXPORT int pthread_cond_broadcast(pthread_cond_t *condition)
{
    int result = next_pthread_cond_broadcast()(condition);
    if (co__unlikely(co__any_queued()))
        co__queue_wake(condition, true);
    return result;
}

static unsigned flags_of(pthread_cond_t *condition)
{
    return __atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED);
}

static int wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    /* Another process's signal goes unseen, so wake now and then, as a wait may. */
    int64_t until = deadline;
    if ((flags_of(condition) & COND_IS_SHARED) && co__deadline_after(RETRY_NS) < deadline)
        until = co__deadline_after(RETRY_NS);
    struct co__place_in_queue *place = co__queue_join(condition);
    if (!place)
        return ENOMEM;
    int error = unlock(mutex);
    int result = error ? 0 : -co__wait_until(co_as_task(co_event_wait(&place->woken)), until);
    if (!co__queue_leave(place) || (result == ETIMEDOUT && until < deadline))
        result = 0;
    if (!error)
        error = lock(mutex, 0, NULL);
    return error ? error : result;
}

static int wait_for_signal_until(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                 const struct timespec *time)
{
    if (!is_lock_clock(clock) || time->tv_nsec < 0 || time->tv_nsec >= CO__NS_PER_S)
        return EINVAL;
    return wait_for_signal(condition, mutex, co__deadline_at(clock, *time));
}

HOOK(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *mutex), (condition, mutex))
{
    return -wait_for_signal(condition, mutex, CO__NEVER);
}

HOOK(pthread_cond_timedwait,
     (pthread_cond_t * condition, pthread_mutex_t *mutex, const struct timespec *time),
     (condition, mutex, time))
{
    clockid_t clock = flags_of(condition) & COND_IS_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    return -wait_for_signal_until(condition, mutex, clock, time);
}

HOOK(pthread_cond_clockwait,
     (pthread_cond_t * condition, pthread_mutex_t *mutex, clockid_t clock,
      const struct timespec *time),
     (condition, mutex, clock, time))
{
    return -wait_for_signal_until(condition, mutex, clock, time);
}
