/* libuv.c: libuv as the host, through the example's adapter. */
#include "../../../examples/in_libuv.h"
#include "host.h"
#include "test.h"
#include <stdlib.h>

long host_turns;

static in_libuv guest;
static uv_check_t counter;

static void count(uv_check_t *check) { (void)check, host_turns++; }

void host_run(void)
{
    uv_loop_t *loop = uv_default_loop();
    CO_CHECK_EQ(in_libuv_start(&guest, loop), 0);
    uv_check_init(loop, &counter);
    uv_check_start(&counter, count);
    uv_run(loop, UV_RUN_DEFAULT);
    CO_CHECK_EQ(uv_loop_close(loop), 0);
}

void host_quit(void)
{
    in_libuv_stop(&guest);
    uv_close((uv_handle_t *)&counter, NULL);
}

struct call {
    uv_timer_t timer;
    void (*function)(void *);
};

static void forget(uv_handle_t *timer) { free(timer); }

static void make_call(uv_timer_t *timer)
{
    ((struct call *)timer)->function(timer->data);
    uv_close((uv_handle_t *)timer, forget);
}

void host_call_after(unsigned ms, void (*function)(void *), void *argument)
{
    struct call *call = malloc(sizeof *call);
    CO_CHECK(call);
    uv_timer_init(uv_default_loop(), &call->timer);
    call->timer.data = argument;
    call->function = function;
    uv_timer_start(&call->timer, make_call, ms, 0);
}
