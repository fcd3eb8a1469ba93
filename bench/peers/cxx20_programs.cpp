// programs.h on hand-written C++20 tasks.
#include "bench.h"
#include "cxx20_task.hpp"

using handle = std::coroutine_handle<>;

struct input {
    const char *next, *end;
    handle reader;
};

struct actor {
    handle waiting;
    int x, y, score;
    unsigned seed;
};

struct next_byte {
    input *in;
    bool await_ready() noexcept { return in->next < in->end; }
    void await_suspend(handle reader) noexcept { in->reader = reader; }
    long await_resume() noexcept { return *in->next++; }
};

struct next_tick : std::suspend_always {
    actor *self;
    void await_suspend(handle waiting) noexcept { self->waiting = waiting; }
};

static next_byte operator co_await(input &in) { return {&in}; }
static next_tick operator co_await(actor &self) { return {{}, &self}; }

static handle start(task &&root)
{
    root.await_suspend(std::noop_coroutine());
    return std::exchange(root.self, task::handle::from_address(std::noop_coroutine().address()));
}

static void resume(handle suspended) { suspended.resume(); }
static void destroy(handle suspended) { suspended.destroy(); }

#include "programs.h"
