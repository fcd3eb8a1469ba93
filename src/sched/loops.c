/* loops.c: co_loops, a set of threads that each run a loop. */
#include "sched/cores.h"
#include "sched/job.h"
#include <errno.h>
#include <stdlib.h>

struct member {
    pthread_t thread;
    co_loop *loop; /* published by its thread */
    struct co__call call;
    uint8_t stopping; /* the thread's own */
    int answer;       /* to the call; written by the thread */
};

enum { ASKED, IDLE, BUSY };

struct co_loops {
    int size;
    unsigned next;
    struct member members[];
};

static void *serve(void *argument)
{
    struct member *member = argument;
    co_loop *loop = co__loop_current();
    loop->is_known = true;
    co__note_release(member);
    __atomic_store_n(&member->loop, loop, __ATOMIC_RELEASE);
    while (!co__loop_run(loop, &member->stopping))
        continue;
    co__loop_drain(loop);
    return NULL;
}

static bool has_started(void *subject)
{
    struct member *member = subject;
    bool started = __atomic_load_n(&member->loop, __ATOMIC_ACQUIRE);
    co__note_acquire(member);
    return started;
}

static void stop_member(struct co__call *call)
{
    co__holder(call, struct member, call)->stopping = true;
}

static void stop(co_loops *loops)
{
    for (int i = 0; i < loops->size; i++)
        co__call_on(&loops->members[i].loop->executor, &loops->members[i].call, stop_member);
    for (int i = 0; i < loops->size; i++)
        pthread_join(loops->members[i].thread, NULL);
    free(loops);
}

co_loops *co_loops_new(int threads)
{
    threads = co__thread_count(threads);
    if (threads < 0)
        return NULL;
    co_loops *loops = calloc(1, sizeof *loops + (size_t)threads * sizeof(struct member));
    for (; loops && loops->size < threads; loops->size++) {
        struct member *member = &loops->members[loops->size];
        int error = co__thread_start(&member->thread, serve, member);
        if (error) {
            stop(loops);
            errno = -error;
            return NULL;
        }
        for (unsigned round = 0; !has_started(member); round++)
            co__back_off(round);
    }
    return loops;
}

int co_loops_size(const co_loops *loops) { return loops->size; }

co_loop *co_loops_at(const co_loops *loops, int index)
{
    if (index < 0 || index >= loops->size)
        co__fatal("co_loops_at with an index out of range");
    return loops->members[index].loop;
}

co_loop *co_loops_next(co_loops *loops)
{
    return loops
        ->members[__atomic_fetch_add(&loops->next, 1, __ATOMIC_RELAXED) % (unsigned)loops->size]
        .loop;
}

/* Idle means that it has no job, and that no other thread has sent it anything but this call since
 * it was last asked. */
static void answer(struct co__call *call)
{
    struct member *member = co__holder(call, struct member, call);
    co_loop *loop = member->loop;
    bool is_idle =
        loop->received == 1 && !co__loop_has_ready(loop) && !co_executor_has_jobs(&loop->executor);
    loop->received = 0;
    co__note_release(member);
    __atomic_store_n(&member->answer, is_idle ? IDLE : BUSY, __ATOMIC_RELEASE);
}

static void ask_all(co_loops *loops)
{
    for (int i = 0; i < loops->size; i++) {
        loops->members[i].answer = ASKED;
        co__call_on(&loops->members[i].loop->executor, &loops->members[i].call, answer);
    }
}

/* A job may spawn on a loop that has just answered, so all must be idle from one round to the next.
 */
static bool have_drained(void *subject)
{
    co_loops *loops = subject;
    bool idle = true;
    for (int i = 0; i < loops->size; i++) {
        int said = __atomic_load_n(&loops->members[i].answer, __ATOMIC_ACQUIRE);
        if (said == ASKED)
            return false;
        co__note_acquire(&loops->members[i]);
        idle &= said == IDLE;
    }
    if (!idle)
        ask_all(loops);
    return idle;
}

void co_loops_free(co_loops *loops)
{
    if (!loops)
        return;
    for (int i = 0; i < loops->size; i++) {
        if (loops->members[i].loop == co__thread.loop)
            co__fatal("co_loops_free on one of the loops' own threads");
        co_executor_cancel(&loops->members[i].loop->executor);
    }
    ask_all(loops);
    co__block_until(have_drained, loops);
    stop(loops);
}
