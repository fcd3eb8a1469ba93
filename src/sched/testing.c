/* testing.c: the virtual clock, the shuffled queue and co_settle. The loop's turn does the rest. */
#include "core/as_task.h"
#include "loop/context.h"
#include <cawait/testing.h>

void co_virtual_clock(void)
{
    co_loop *loop = co__loop_current();
    loop->virtual_time = co_now();
    loop->is_virtual = true;
}

void co_shuffle(uint64_t seed)
{
    co_loop *loop = co__loop_current();
    loop->shuffle = seed * UINT64_C(0x9E3779B97F4A7C15); /* odd, so only 0 gives 0 */
    co__loop_be_choosy(loop);
}

void co_settle_wait_await_suspend(co_settle_wait *wait, co_handle handle)
{
    (void)wait;
    co_loop *loop = co__loop_here();
    if (!loop)
        co__fatal("co_settle works only on the job's own loop");
    co__unwatch(handle, true);
    if (!handle->context)
        handle->context = &loop->executor.root;
    handle->flags |= CO__QUEUED;
    co__queue_push(&loop->settling, handle);
}

CO__DEFINE_AS_TASK(co__settle_as_task, co_settle_wait, int, NULL, NULL, NULL);
