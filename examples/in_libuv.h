/* in_libuv.h: runs this thread's cawait loop inside a libuv loop, so that jobs, timers and sockets
 * work beside libuv's own handles. Copy it into your program. */
#ifndef EXAMPLES_IN_LIBUV_H
#define EXAMPLES_IN_LIBUV_H

#include <cawait/loop.h>
#include <uv.h>

typedef struct {
    uv_poll_t descriptor;
    uv_timer_t deadline;
    uv_prepare_t before_sleep;
} in_libuv;

static void in_libuv_on_readable(uv_poll_t *descriptor, int status, int events)
{
    (void)descriptor, (void)status, (void)events;
    co_loop_step();
}

static void in_libuv_on_deadline(uv_timer_t *deadline)
{
    (void)deadline;
    co_loop_step();
}

/* Any of libuv's callbacks may have spawned or woken a job, so the timeout is asked for last. */
static void in_libuv_before_sleep(uv_prepare_t *before_sleep)
{
    in_libuv *self = before_sleep->data;
    int timeout = co_loop_timeout_ms();
    uv_update_time(before_sleep->loop);
    if (timeout < 0)
        uv_timer_stop(&self->deadline);
    else
        uv_timer_start(&self->deadline, in_libuv_on_deadline, (uint64_t)timeout, 0);
}

/* Keeps `loop` running until in_libuv_stop. Returns 0 or a negative errno value. */
static int in_libuv_start(in_libuv *self, uv_loop_t *loop)
{
    int fd = co_loop_fd();
    int error = fd < 0 ? fd : uv_poll_init(loop, &self->descriptor, fd);
    if (error)
        return error;
    uv_timer_init(loop, &self->deadline);
    uv_prepare_init(loop, &self->before_sleep);
    self->before_sleep.data = self;
    uv_prepare_start(&self->before_sleep, in_libuv_before_sleep);
    return uv_poll_start(&self->descriptor, UV_READABLE, in_libuv_on_readable);
}

/* `self` must last until uv_run has returned. */
static void in_libuv_stop(in_libuv *self)
{
    uv_close((uv_handle_t *)&self->descriptor, NULL);
    uv_close((uv_handle_t *)&self->deadline, NULL);
    uv_close((uv_handle_t *)&self->before_sleep, NULL);
}

#endif
