/* service.c: the thread that runs timers and I/O for coroutines that have no loop.
 *
 * It runs none of the user's jobs, so a stuck pool worker holds up no timer or socket. It starts on
 * first use and stops when the program exits. */
#include "loop/context.h"

enum { STOPPED, STARTING, RUNNING };

static struct {
    int state; /* whoever moves it from STOPPED owns the rest until it moves on */
    pthread_t thread;
    co_loop *loop;
    uint8_t stopping;
    struct co__call stop;
} service;

/* Often written, so away from `service`, which is read as often. */
static _Alignas(64) long waits;

static void set_state(int state)
{
    co__note_release(&service);
    __atomic_store_n(&service.state, state, __ATOMIC_RELEASE);
}

static void *serve(void *started)
{
    co_loop *loop = co__loop_current();
    loop->is_service = loop->poller || co__loop_open_poller(loop) == 0;
    if (loop->is_service)
        loop->poller->is_shared = true;
    service.loop = loop->is_service ? loop : NULL;
    co__note_release(&service);
    __atomic_store_n((int *)started, true, __ATOMIC_RELEASE);
    if (loop->is_service)
        co__loop_run(loop, &service.stopping);
    return NULL;
}

static co_loop *start(void)
{
    int started = false;
    if (co__thread_start(&service.thread, serve, &started)) {
        set_state(STOPPED);
        return NULL;
    }
    for (unsigned round = 0; !__atomic_load_n(&started, __ATOMIC_ACQUIRE); round++)
        co__back_off(round);
    co__note_acquire(&service);
    co_loop *loop = service.loop;
    if (!loop)
        pthread_join(service.thread, NULL);
    set_state(loop ? RUNNING : STOPPED);
    return loop;
}

co_loop *co__loop_service(void)
{
    for (unsigned round = 0;; round++) {
        int state = __atomic_load_n(&service.state, __ATOMIC_ACQUIRE);
        co__note_acquire(&service);
        if (state == RUNNING)
            return service.loop;
        if (state == STOPPED && __atomic_compare_exchange_n(&service.state, &state, STARTING, false,
                                                            __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return start();
        co__back_off(round);
    }
}

void co__service_count_waits(int change) { __atomic_add_fetch(&waits, change, __ATOMIC_ACQ_REL); }

bool co__service_is_idle(void)
{
    return __atomic_load_n(&service.state, __ATOMIC_ACQUIRE) == RUNNING &&
           !__atomic_load_n(&waits, __ATOMIC_ACQUIRE) && !co__timers_any_shared();
}

bool co__on_service_thread(void)
{
    co_loop *loop = co__thread.loop;
    return loop && loop->is_service;
}

static void on_fork(void)
{
    if (service.state == RUNNING)
        co__poller_forget(service.loop->poller);
    if (service.state != STOPPED)
        co__timers_forget_shared();
    service.state = STOPPED;
}

__attribute__((constructor)) static void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, on_fork);
}

/* Threads that are still running may use its poller to the last, so that stays open. */
static void stop(struct co__call *call)
{
    (void)call;
    service.stopping = true;
    co__loop_outlive_thread();
}

/* Leak checkers count a thread that is still running. */
__attribute__((destructor)) static void stop_at_exit(void)
{
    if (__atomic_load_n(&service.state, __ATOMIC_ACQUIRE) != RUNNING || co__on_service_thread())
        return;
    co__note_acquire(&service);
    co__call_on(&service.loop->executor, &service.stop, stop);
    pthread_join(service.thread, NULL);
}
