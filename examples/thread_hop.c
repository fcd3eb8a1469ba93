/* A coroutine starts on one thread and goes on in a new one. */
#include <cawait/core.h>
#include <pthread.h>
#include <stdio.h>

static _Thread_local const char *thread_name = "a new thread";

typedef struct {
    pthread_t *thread;
} new_thread;

static void *resume(void *handle)
{
    co_resume(handle);
    return NULL;
}

static bool new_thread_await_ready(new_thread *self) { return !self; }
static void new_thread_await_resume(new_thread *self) { (void)self; }

/* The new thread may finish the coroutine at once, so `self` is not touched afterwards. If there is
 * no thread to be had, the coroutine goes on in this one. */
static bool new_thread_await_suspend(new_thread *self, co_handle handle)
{
    return pthread_create(self->thread, NULL, resume, handle) == 0;
}

static co_task(void) travel(pthread_t *thread)
{
    printf("started on %s\n", thread_name);
    co_await (new_thread){thread};
    printf("finished on %s\n", thread_name);
}

int main(void)
{
    pthread_t thread = pthread_self();
    thread_name = "the main thread";
    co_task(void) task = travel(&thread);
    co_resume(task);
    if (!pthread_equal(thread, pthread_self()))
        pthread_join(thread, NULL);
    co_destroy(task);
    return 0;
}
