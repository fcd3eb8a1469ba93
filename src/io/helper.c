/* helper.c: the threads that make blocking calls for the waits.
 *
 * A thread starts whenever there is work and none is idle. The one that went idle last is woken
 * first, so the rest time out and end. Before it sleeps, a thread looks out briefly for the next
 * call, since waking an idle core costs many times what a file call does. Sleeping is on
 * semaphores, not on a mutex and a condition variable, which libcawait-hook would turn into
 * suspensions in the middle of a co_close. */
#include "io/helper.h"
#include "loop/threads.h"
#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 512, IDLE_SECONDS = 2, LOOK_OUT_NS = 50000, SLEEPS_AFTER_A_VAIN_LOOK = 16 };

enum state { QUEUED, RUNNING, DISCARDED, DONE };

/* Under the pool's guard. */
struct co__work {
    struct co__links links;
    struct co__errand errand;
    struct co__poller *poller;
    struct co__mail *mail;
    sem_t *watcher; /* a thread that is blocked until this is done */
    enum state state;
    int core; /* where it was asked for */
    uint8_t forks;
};

struct sleeper {
    struct co__links links;
    sem_t bell;
    bool is_looking; /* and so running; atomic */
    /* The rest is the thread's own. */
    int askers_core;
    unsigned sleeps_before_looking;
};

static struct pool {
    co_guard guard;
    struct co__links *queue, *sleepers;
    int threads;
} pool;

uint8_t co__forks;

static void forget_parent(void)
{
    pool = (struct pool){0};
    co__forks++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static void discard(struct co__work *work)
{
    if (work->errand.discard)
        work->errand.discard(work->errand.argument);
    free(work);
}

/* Called and returns inside the guard. */
static co_guard_pass run(struct co__work *work, co_guard_pass pass)
{
    work->state = RUNNING;
    co_guard_leave(&pool.guard, pass);
    work->errand.function(work->errand.argument);
    pass = co_guard_enter(&pool.guard);
    if (work->state == DISCARDED) {
        co_guard_leave(&pool.guard, pass);
        discard(work);
        return co_guard_enter(&pool.guard);
    }
    work->state = DONE;
    if (work->watcher)
        sem_post(work->watcher);
    else
        co__poller_post(work->poller, work->mail);
    return pass;
}

/* On the asker's core, looking out would only keep the asker from running. */
static bool look_out(struct sleeper *self)
{
    if (self->askers_core == sched_getcpu())
        return false;
    if (self->sleeps_before_looking) {
        self->sleeps_before_looking--;
        return false;
    }
    __atomic_store_n(&self->is_looking, true, __ATOMIC_RELAXED);
    bool was_rung;
    for (int64_t end = co__real_now() + LOOK_OUT_NS;
         !(was_rung = sem_trywait(&self->bell) == 0) && co__real_now() < end;)
        co__relax();
    __atomic_store_n(&self->is_looking, false, __ATOMIC_RELAXED);
    self->sleeps_before_looking = was_rung ? 0 : SLEEPS_AFTER_A_VAIN_LOOK;
    return was_rung;
}

static bool doze(sem_t *bell)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    return sem_timedwait(bell, &deadline) == 0;
}

/* Whoever wakes a sleeper has taken it off the list, and rings after leaving the guard. */
static void *help(void *unused)
{
    struct sleeper self = {0};
    sem_init(&self.bell, 0, 0);
    co_guard_pass pass = co_guard_enter(&pool.guard);
    for (;;) {
        for (struct co__links *links; (links = co__links_take(&pool.queue));) {
            struct co__work *work = co__holder(links, struct co__work, links);
            self.askers_core = work->core;
            pass = run(work, pass);
        }
        co__links_append(&pool.sleepers, &self.links);
        co_guard_leave(&pool.guard, pass);
        bool was_rung = look_out(&self) || doze(&self.bell);
        pass = co_guard_enter(&pool.guard);
        if (self.links.next)
            break;
        while (!was_rung)
            was_rung = sem_wait(&self.bell) == 0;
    }
    co__links_remove(&pool.sleepers, &self.links);
    pool.threads--;
    co_guard_leave(&pool.guard, pass);
    sem_destroy(&self.bell);
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;
    bool has_started = co__thread_start(&thread, help, NULL) == 0;
    if (has_started)
        pthread_detach(thread);
    return has_started;
}

static void ring(struct sleeper *sleeper, struct co__poller *poller)
{
    if (poller->thread == &co__thread && __atomic_load_n(&sleeper->is_looking, __ATOMIC_RELAXED))
        poller->expects_mail = true;
    sem_post(&sleeper->bell);
}

/* A thread is started inside the guard, so that the count is never one that may yet fail. */
static int enqueue(struct co__work *work)
{
    co_guard_pass pass = co_guard_enter(&pool.guard);
    struct co__links *sleeper = pool.sleepers ? pool.sleepers->previous : NULL;
    if (sleeper)
        co__links_remove(&pool.sleepers, sleeper);
    else if (pool.threads < MOST_THREADS)
        pool.threads += start_thread();
    bool has_threads = pool.threads > 0;
    if (has_threads)
        co__links_append(&pool.queue, &work->links);
    struct co__poller *poller = work->poller;
    co_guard_leave(&pool.guard, pass);
    if (sleeper)
        ring(co__holder(sleeper, struct sleeper, links), poller);
    return has_threads ? 0 : -EAGAIN;
}

int co__work_start(struct co__work **out, const struct co__errand *errand,
                   struct co__poller *poller, struct co__mail *mail)
{
    struct co__work *work = malloc(sizeof *work);
    if (!work)
        return -ENOMEM;
    *work = (struct co__work){.errand = *errand,
                              .poller = poller,
                              .mail = mail,
                              .core = sched_getcpu(),
                              .forks = co__forks};
    *out = work;
    int error = enqueue(work);
    if (error)
        free(work);
    return error;
}

static void block_until_done(struct co__work *work, co_guard_pass *pass)
{
    sem_t done;
    sem_init(&done, 0, 0);
    work->watcher = &done;
    co_guard_leave(&pool.guard, *pass);
    while (sem_wait(&done) != 0)
        continue;
    *pass = co_guard_enter(&pool.guard);
    sem_destroy(&done);
}

int co__work_end(struct co__work *work, enum co__patience patience)
{
    if (work->forks != co__forks) { /* its argument may be half made, so that has to stay */
        free(work);
        return -ECANCELED;
    }
    co_guard_pass pass = co_guard_enter(&pool.guard);
    if (patience != CO__LET_IT_RUN && work->state == QUEUED)
        co__links_remove(&pool.queue, &work->links);
    else if (patience != CO__LET_IT_RUN && work->state == RUNNING && work->errand.discard)
        work->state = DISCARDED;
    else if (patience == CO__STOP_OR_BLOCK && work->state == RUNNING)
        block_until_done(work, &pass);
    enum state state = work->state;
    co_guard_leave(&pool.guard, pass);

    if (state == DONE) {
        free(work);
        return 0;
    }
    if (state == RUNNING || patience == CO__LET_IT_RUN)
        return CO__PENDING;
    if (state == QUEUED)
        discard(work);
    return -ECANCELED;
}
