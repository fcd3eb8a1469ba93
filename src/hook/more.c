/* more.c: the wait of a fiber on a streak, for more to read.
 *
 * It is co_ready, for a job on its own loop and a socket whose identity is known. So it goes
 * straight to the poller, and a TCP socket stays registered with the kernel from wait to wait. */
#include "core/as_task.h"
#include "hook/streak.h"
#include <poll.h>

typedef struct hooked_receive {
    struct co__request request;
    struct co__poller *poller; /* null unless the request is pending */
    co_handle waiter;
} hooked_receive;

static void let_go(hooked_receive *self)
{
    co__poller_count_down(self->poller);
    self->poller = NULL;
}

static void on_answer(struct co__request *request, int answer)
{
    hooked_receive *self = (hooked_receive *)request;
    request->answer = answer;
    let_go(self);
    co_wake(self->waiter);
}

static bool hooked_receive_await_ready(hooked_receive *self) { return (void)self, false; }

static bool hooked_receive_await_suspend(hooked_receive *self, co_handle waiter)
{
    struct co__poller *poller;
    int answer = co__loop_poller(co__thread.loop, &poller);
    if (!answer)
        answer = co__poller_start(poller, &self->request);
    if (answer != CO__PENDING) {
        self->request.answer = answer;
        return false;
    }
    poller->pending++;
    self->poller = poller;
    self->waiter = waiter;
    return true;
}

static void cancel(hooked_receive *self)
{
    if (self->poller)
        on_answer(&self->request, co__poller_withdraw(self->poller, &self->request));
}

static void abandon(hooked_receive *self)
{
    if (!self->poller)
        return;
    co__poller_withdraw(self->poller, &self->request);
    let_go(self);
}

static int hooked_receive_await_resume(hooked_receive *self) { return self->request.answer; }

CO__INLINE co_task(int) as_task(const void *wait);
CO__DEFINE_AS_TASK(as_task, hooked_receive, int, cancel, abandon, NULL);

co_handle co__streak_task(const struct co__streak *streak)
{
    hooked_receive wait = {.request = {.done = on_answer,
                                       .verb = CO__POLL,
                                       .fd = streak->fd,
                                       .serial = streak->is_tcp ? streak->identity : 0,
                                       .family = CO__TCP,
                                       .events = POLLIN | POLLRDHUP | POLLPRI}};
    return co_handle_of(as_task(&wait));
}
