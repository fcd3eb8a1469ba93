/* watch.c: the waits that a close or a signal can end.
 *
 * A thread that is blocked on a descriptor holds the file open. A fiber knows only the number, and
 * would go on to read whatever file got it next. So a close ends its wait, and since we do not see
 * every close, it asks the kernel afterwards whether the file is still the same. */
#include "hook/watch.h"
#include "hook/queue.h"
#include <cawait/gather.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_DOUBLINGS = 4, BUCKETS = 256 };

struct co__watcher {
    struct co__watcher *next, **link; /* `link` is null unless it is waiting */
    struct co__fiber_job *job;
    co_event *bell; /* if set, this is how to end the wait */
    int fd;
    int verdict; /* what a wait that was ended gives */
    pid_t process;
};

/* By descriptor; the last is for those that have none. */
static CO__THREAD_LOCAL struct co__watcher *watchers[BUCKETS + 1];

/* A handler cannot touch the lists, so when it closes something, all must look for themselves. */
static CO__THREAD_LOCAL bool handler_has_closed;

/* Set once a fiber of this thread has needed it to pass on the news of a signal. */
static CO__THREAD_LOCAL co_loop *volatile service_loop;
static const char away_from_loops; /* names the queue of such fibers */

static struct co__watcher **bucket_of(int fd) { return &watchers[fd < 0 ? BUCKETS : fd % BUCKETS]; }

static void unlink_watcher(struct co__watcher *watcher)
{
    *watcher->link = watcher->next;
    if (watcher->next)
        watcher->next->link = watcher->link;
    watcher->link = NULL;
}

static void free_watcher(void *watcher)
{
    if (((struct co__watcher *)watcher)->link)
        unlink_watcher(watcher);
    free(watcher);
}

struct co__watcher *co__watcher_start(int fd)
{
    static const co_fiber_key key = {free_watcher};
    struct co__fiber_job *job = co__thread.fiber_job;
    struct co__watcher *self = job->watcher;
    if (co__unlikely(!self)) {
        if (!(self = job->watcher = co__job_memory(&key, sizeof *self)))
            return NULL;
        self->job = job;
        self->process = getpid();
    }
    self->fd = fd;
    self->bell = NULL;
    self->link = bucket_of(fd);
    self->next = *self->link;
    if (self->next)
        self->next->link = &self->next;
    *self->link = self;
    return self;
}

int co__watcher_finish(struct co__watcher *watcher, co_handle task)
{
    if (!watcher->link)
        return watcher->verdict;
    unlink_watcher(watcher);
    return task ? co__collect(task) : 0;
}

/* The child of a fork has its parent's watchers, and that of a vfork even shares them. */
void co__watcher_end_wait(struct co__watcher *watcher, int verdict)
{
    if (!watcher->link || watcher->job->frame.status == CO__RUNNING || watcher->process != getpid())
        return;
    unlink_watcher(watcher);
    watcher->verdict = verdict;
    if (watcher->bell)
        co_event_set(watcher->bell);
    else
        co__fiber_interrupt(watcher->job);
}

static void wake_interrupted(struct co__call *alert)
{
    if (co__holder(alert, co_loop, alert)->is_service)
        co__queue_wake(&away_from_loops, true);
    co__handlers_running = 0; /* one may have left by setcontext or an exception */
    bool must_look = __atomic_exchange_n(&handler_has_closed, false, __ATOMIC_RELAXED);
    for (size_t i = 0; i <= BUCKETS; i++)
        for (struct co__watcher *at = watchers[i], *next; at; at = next) {
            next = at->next;
            if ((must_look && at->fd >= 0) || co__is_interrupted(at->job))
                co__watcher_end_wait(at, 0);
        }
}

void co__watchers_alert(void)
{
    int errno_before = errno;
    if (co__thread.loop)
        co__loop_alert(co__thread.loop, wake_interrupted);
    if (service_loop)
        co__loop_alert(service_loop, wake_interrupted);
    errno = errno_before;
}

/* Only the fiber that forked goes on in the child. */
static void after_fork_in_child(void)
{
    service_loop = NULL;
    if (co__thread.fiber_job && co__thread.fiber_job->watcher)
        co__thread.fiber_job->watcher->process = getpid();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static int refuse(co_task(int) wait, int error)
{
    co_destroy(wait);
    return error;
}

/* A pool's workers start with all such signals blocked. */
static bool can_be_interrupted(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (sigismember(&blocked, number) == 0 && co__may_interrupt(number))
            return true;
    return false;
}

/* No handler can post to a pool or a user's executor, so the service thread rings a bell. */
static int wait_with_bell(struct co__watcher *self, co_task(int) wait)
{
    struct co__place_in_queue *place =
        (service_loop = co__loop_service()) ? co__queue_join(&away_from_loops) : NULL;
    if (!place)
        return refuse(wait, -ENOMEM);
    self->bell = &place->woken;
    int result = 0,
        first = co__is_interrupted(self->job)
                    ? refuse(wait, -EINTR)
                    : co__wait_until(co_first(co_into(&result, wait), co_event_wait(self->bell)),
                                     CO__NEVER);
    co__queue_leave(place);
    return first < 0 ? first : first == 0 ? result : 0;
}

int co__wait_watched(co_task(int) wait, int fd)
{
    if (co__is_interrupted(co__thread.fiber_job))
        return refuse(wait, -EINTR);
    struct co__watcher *self = co__watcher_start(fd);
    if (!self)
        return refuse(wait, -ENOMEM);
    if (co__likely(co__loop_here()) || !can_be_interrupted())
        return co__watcher_finish(self, co__fiber_wait(co_handle_of(wait)));
    int result = wait_with_bell(self, wait), verdict = co__watcher_finish(self, NULL);
    return verdict ? verdict : result;
}

uint64_t co__identity_by_inode(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        return 0;
    return (status.st_ino ^ (uint64_t)status.st_dev << 40) << 1 >> 1;
}

/* All eventfds, timerfds and the like share one inode, as do terminals' master ends. But an epoll
 * set knows its members by open file, and so can bear witness. */
static int wait_with_witness(co_task(int) wait, int fd)
{
    static const co_fiber_key key = {co__close_held};
    struct epoll_event nothing = {0};
    int witness = co__job_hold(&key, epoll_create1(EPOLL_CLOEXEC));
    bool has_seen = witness >= 0 && epoll_ctl(witness, EPOLL_CTL_ADD, fd, &nothing) == 0;
    int result = co__wait_watched(wait, fd);
    if (has_seen && epoll_ctl(witness, EPOLL_CTL_DEL, fd, NULL) != 0)
        result = co__closed_error();
    co__job_memory_free(&key);
    return result;
}

int co__wait_on_file(co_task(int) wait, int fd)
{
    if (fd < 0)
        return co__wait_watched(wait, fd);
    uint64_t identity = co__identity_of(fd);
    if (!identity)
        return wait_with_witness(wait, fd);
    int result = co__wait_watched(wait, fd);
    return co__identity_of(fd) == identity ? result : co__closed_error();
}

int co__wait_ready(int fd, int events, int64_t deadline)
{
    return co__wait_on_file(co__limited(co_as_task(co_ready(fd, events)), deadline), fd);
}

static co_task(int) sleep_until(int64_t deadline)
{
    int64_t ns = deadline == CO__NEVER ? co_forever().ns : deadline - co_now();
    return ns > 0 ? co_as_task(co_ns(ns)) : co_as_task(co_pause());
}

int co__wait_a_little(int fd, unsigned *rounds, int64_t deadline)
{
    if (co_now() >= deadline)
        return -ETIMEDOUT;
    int64_t soon = co__deadline_after((int64_t)CO__NS_PER_MS << *rounds);
    *rounds += *rounds < MOST_DOUBLINGS;
    return co__wait_on_file(sleep_until(soon < deadline ? soon : deadline), fd);
}

int co__sleep_until(int64_t deadline)
{
    co__this_call()->never_restarts = true;
    int result;
    do
        result = co__wait_watched(sleep_until(deadline), -1);
    while (result == 0 && co_now() < deadline);
    return result;
}

__attribute__((noinline)) static void end_waits_for(int fd)
{
    int errno_before = errno;
    for (struct co__watcher *at = *bucket_of(fd), *next; at; at = next) {
        next = at->next;
        if (at->fd == fd)
            co__watcher_end_wait(at, -EBADF);
    }
    errno = errno_before;
}

static void note_closing(int fd)
{
    if (fd < 0 || !*bucket_of(fd))
        return;
    if (co__handlers_running) {
        __atomic_store_n(&handler_has_closed, true, __ATOMIC_RELAXED);
        co__watchers_alert();
    } else {
        end_waits_for(fd);
    }
}

CO__DEFINE_NEXT(close)
CO__DEFINE_NEXT(fclose)
CO__DEFINE_NEXT(dup2)
CO__DEFINE_NEXT(dup3)

CO__EXPORT int close(int fd)
{
    note_closing(fd);
    return next_close()(fd);
}

CO__EXPORT int fclose(FILE *stream)
{
    int errno_before = errno;
    note_closing(fileno(stream));
    errno = errno_before;
    return next_fclose()(stream);
}

/* These close `to` only if they succeed. */
static int after_replacing(int result, int from, int to)
{
    if (result >= 0 && from != to)
        note_closing(to);
    return result;
}

CO__EXPORT int dup2(int from, int to) { return after_replacing(next_dup2()(from, to), from, to); }

CO__EXPORT int dup3(int from, int to, int flags)
{
    return after_replacing(next_dup3()(from, to, flags), from, to);
}
