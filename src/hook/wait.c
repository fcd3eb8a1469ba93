/* wait.c: the runtime's waits, in the form that the hooks need: with deadlines, and never
 * aborting. */
#include "hook/hook.h"
#include <fcntl.h>
#include <unistd.h>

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
    return co__timespec(left);
}

int64_t co__socket_deadline(int fd, int option)
{
    struct timeval limit = {0};
    getsockopt(fd, SOL_SOCKET, option, &limit, &(socklen_t){sizeof limit});
    if (!limit.tv_sec && !limit.tv_usec)
        return CO__NEVER;
    co__this_call()->never_restarts = true;
    return co__deadline_after(
        co__nanoseconds((struct timespec){limit.tv_sec, limit.tv_usec * 1000}));
}

int co__socket_option(int fd, int name)
{
    int value = -1;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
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

void *co__call_memory(const co_fiber_key *key, size_t size)
{
    co__job_memory_free(key);
    return co__job_memory(key, size);
}

void co__close_held(void *held)
{
    close(*(int *)held);
    free(held);
}

int co__job_hold(const co_fiber_key *key, int fd)
{
    int *held = fd < 0 ? NULL : co__call_memory(key, sizeof *held);
    if (held)
        return *held = fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

co_task(int) co__limited(co_task(int) wait, int64_t deadline)
{
    return deadline == CO__NEVER ? wait : co_timeout(co_ns(deadline - co_now()), wait);
}

int co__collect(co_handle task)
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
    return co__collect(co__fiber_wait(co_handle_of(co__limited(wait, deadline))));
}

int co__wait_shielded(co_task(int) wait, int64_t deadline)
{
    return co__wait_until(co_shield(co__limited(wait, deadline)), CO__NEVER);
}
