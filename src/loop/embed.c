/* embed.c: runs this thread's loop inside somebody else's. */
#include "loop/loop.h"
#include <cawait/loop.h>
#include <limits.h>

enum { MILLISECOND = 1000000 };

co_loop *co_loop_current(void)
{
    co_loop *loop = co__loop_current();
    loop->is_known = true;
    return loop;
}

int co_loop_fd(void)
{
    struct co__poller *poller;
    int error = co__loop_poller(co__loop_current(), &poller);
    return error ? error : co__poller_fd(poller);
}

int64_t co_loop_timeout_ns(void)
{
    co_loop *loop = co__loop_current();
    __atomic_store_n(&loop->sleeping, CO__IN_POLLER, __ATOMIC_SEQ_CST);
    int64_t timeout = co__loop_timeout(loop);
    if (loop->poller)
        co__poller_flush(loop->poller);
    return timeout;
}

int co_loop_timeout_ms(void)
{
    int64_t ns = co_loop_timeout_ns();
    if (ns <= 0)
        return (int)ns;
    int64_t ms = (ns - 1) / MILLISECOND + 1;
    return ms < INT_MAX ? (int)ms : INT_MAX;
}

bool co_loop_step(void)
{
    if (co__thread.dispatching)
        co__fatal("co_loop_step inside a job");
    co_loop *loop = co_loop_current();
    co__loop_step(loop);
    return co_loop_timeout_ns() >= 0 || co_executor_has_jobs(&loop->executor) ||
           (loop->poller && loop->poller->pending);
}
