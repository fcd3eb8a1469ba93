/* wait.c: the runtime's waits, in the form that the hooks need: with deadlines, and never
 * aborting. */
#include "hook/hook.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NS_PER_S = 1000000000, NS_PER_MS = 1000000, MOST_DOUBLINGS = 4, BUCKETS = 256 };

int64_t co__nanoseconds(struct timespec time)
{
    int64_t ns = co_seconds(time.tv_sec).ns;
    return ns > INT64_MAX - time.tv_nsec ? INT64_MAX : ns + time.tv_nsec;
}

int64_t co__deadline_after(int64_t ns)
{
    int64_t deadline;
    return __builtin_add_overflow(co_now(), ns, &deadline) ? CO__NEVER : deadline;
}

int64_t co__deadline_at(clockid_t clock, struct timespec time)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return co__deadline_after(time.tv_sec < 0 ? 0 : co__nanoseconds(time) - co__nanoseconds(now));
}

struct timespec co__time_until(int64_t deadline)
{
    int64_t now = co_now(), left = deadline > now ? deadline - now : 0;
    return (struct timespec){left / NS_PER_S, left % NS_PER_S};
}

int64_t co__socket_deadline(int fd, int option)
{
    struct timeval limit = {0};
    getsockopt(fd, SOL_SOCKET, option, &limit, &(socklen_t){sizeof limit});
    if (!limit.tv_sec && !limit.tv_usec)
        return CO__NEVER;
    return co__deadline_after(
        co__nanoseconds((struct timespec){limit.tv_sec, limit.tv_usec * 1000}));
}

bool co__is_blocking(int fd) { return !(fcntl(fd, F_GETFL) & O_NONBLOCK); }

void *co__job_memory(const co_fiber_key *key, size_t size)
{
    co_fiber *fiber = co__thread.fiber_job->fiber;
    void *memory = co_fiber_get(fiber, key);
    if (!memory && (memory = calloc(1, size)) && co_fiber_set(fiber, key, memory) != 0) {
        free(memory);
        return NULL;
    }
    return memory;
}

void co__job_memory_free(const co_fiber_key *key)
{
    co_fiber *fiber = co__thread.fiber_job->fiber;
    void *memory = co_fiber_get(fiber, key);
    if (memory) {
        co_fiber_set(fiber, key, NULL);
        key->destroy(memory);
    }
}

static co_duration left_until(int64_t deadline)
{
    return deadline == CO__NEVER ? co_forever() : co_ns(deadline - co_now());
}

static co_handle limited(co_task(int) wait, co_duration limit)
{
    return co_handle_of(limit.ns == co_forever().ns ? wait : co_timeout(limit, wait));
}

static int collect(co_handle task)
{
    int result = task->error ? task->error : *(int *)co__result_slot(task, _Alignof(int));
    co__release(task);
    /* Blocking code often ignores an error and calls again, which must not hang the thread. */
    if (result == -ECANCELED)
        co__fiber_wait(NULL);
    return result;
}

int co__wait_until(co_task(int) wait, int64_t deadline)
{
    return collect(co__fiber_wait(limited(wait, left_until(deadline))));
}

int co__wait_shielded(co_task(int) wait, int64_t deadline)
{
    return co__wait_until(co_shield((co_task(int))(void *)limited(wait, left_until(deadline))),
                          CO__NEVER);
}

int co__sleep_until(int64_t deadline)
{
    int64_t ns = left_until(deadline).ns;
    return co__wait_until(ns > 0 ? co_as_task(co_ns(ns)) : co_as_task(co_pause()), CO__NEVER);
}

int co__wait_a_little(unsigned *rounds, int64_t deadline)
{
    if (co_now() >= deadline)
        return -ETIMEDOUT;
    int64_t soon = co__deadline_after((int64_t)NS_PER_MS << *rounds);
    *rounds += *rounds < MOST_DOUBLINGS;
    return co__sleep_until(soon < deadline ? soon : deadline);
}

/* A thread that is blocked on a descriptor holds the file open. A fiber knows only the number, and
 * would go on to read whatever file got it next, so close must end its wait. */
struct watcher {
    struct watcher *next, **link; /* `link` is null unless it is waiting */
    struct co__fiber_job *job;
    int fd;
    pid_t process;
};

static CO__THREAD_LOCAL struct watcher *watchers[BUCKETS];

static void unlink_watcher(struct watcher *watcher)
{
    *watcher->link = watcher->next;
    if (watcher->next)
        watcher->next->link = watcher->link;
    watcher->link = NULL;
}

static void free_watcher(void *watcher)
{
    if (((struct watcher *)watcher)->link)
        unlink_watcher(watcher);
    free(watcher);
}

int co__wait_ready_for(int fd, int events, co_duration limit)
{
    static const co_fiber_key key = {free_watcher};
    struct watcher *self = co__job_memory(&key, sizeof *self);
    if (!self)
        return -ENOMEM;
    if (!self->job) {
        self->job = co__thread.fiber_job;
        self->process = getpid();
    }
    self->fd = fd;
    self->link = &watchers[(unsigned)fd % BUCKETS];
    self->next = *self->link;
    if (self->next)
        self->next->link = &self->next;
    *self->link = self;

    co_handle task = co__fiber_wait(limited(co_as_task(co_ready(fd, events)), limit));
    if (!self->link)
        return -EBADF;
    unlink_watcher(self);
    return collect(task);
}

int co__wait_ready(int fd, int events, int64_t deadline)
{
    struct stat before, after;
    if (fstat(fd, &before) != 0)
        return -errno;
    int result = co__wait_ready_for(fd, events, left_until(deadline));
    if (result > 0 &&
        (fstat(fd, &after) != 0 || after.st_ino != before.st_ino || after.st_dev != before.st_dev))
        return -EBADF;
    return result;
}

/* The child of a vfork shares our memory, but closes only its own copy. */
__attribute__((noinline)) static void interrupt_watchers(int fd)
{
    for (struct watcher *at = watchers[(unsigned)fd % BUCKETS], *next; at; at = next) {
        next = at->next;
        if (at->fd == fd && at->job->frame.status != CO__RUNNING && at->process == getpid()) {
            int errno_before = errno;
            unlink_watcher(at);
            co__fiber_interrupt(at->job);
            errno = errno_before;
        }
    }
}

static void note_closing(int fd)
{
    if (watchers[(unsigned)fd % BUCKETS])
        interrupt_watchers(fd);
    co__streaks_doubt();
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
