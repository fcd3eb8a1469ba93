// bridge.cpp: a C++20 coroutine awaits cawait tasks through <cawait/bridge.hpp>.
#include "tasks.h"
#include "test.h"
#include <cawait/bridge.hpp>
#include <pthread.h>

// A coroutine that starts at once, and is destroyed with this object.
struct eager {
    struct promise_type {
        eager get_return_object() { return {decltype(self)::from_promise(*this)}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { CO_FAIL("an exception escaped"); }
    };
    std::coroutine_handle<promise_type> self;
    ~eager() { self.destroy(); }
};

static eager store(cawait::task<int> task, int &result) { result = co_await task; }

static eager add_up(int count, long &sum)
{
    for (int i = 0; i < count; i++)
        sum += co_await cawait::task(twice(1));
}

static eager catch_code(int &code)
{
    try {
        co_await cawait::task(throw_code(-7));
    } catch (const cawait::thrown &error) {
        code = error.code;
    }
}

CO_PLAIN_TEST(a_million_tasks_that_end_at_once_take_no_stack)
{
    long sum = 0;
    add_up(1000000, sum);
    CO_CHECK_EQ(sum, 2000000);
}

CO_PLAIN_TEST(the_waiter_goes_on_when_another_thread_finishes_the_task)
{
    int result = 0;
    eager waiter = store(cawait::task(park_then_give(5)), result);
    CO_CHECK_EQ(result, 0);
    pthread_t thread;
    pthread_create(
        &thread, nullptr, [](void *task) -> void * { return co_resume((co_handle)task), nullptr; },
        parked);
    pthread_join(thread, nullptr);
    CO_CHECK_EQ(result, 5);
}

CO_PLAIN_TEST(a_thrown_code_becomes_an_exception)
{
    int code = 0;
    catch_code(code);
    CO_CHECK_EQ(code, -7);
}

CO_PLAIN_TEST(destroying_the_waiter_destroys_the_task)
{
    co_test_track_frames();
    int result = 0;
    store(cawait::task(park_then_give(5)), result);
    CO_CHECK_EQ(cleanups, 1);
    CO_CHECK_EQ(co_test_live_frames(), 0);
}

CO_PLAIN_TEST(a_task_may_use_the_loop_that_is_running)
{
    static int result;
    static bool done;
    static auto body = []() -> eager {
        result = co_await cawait::task(sleep_then_give(9));
        done = true;
    };
    run_loop_until([] { static eager waiter = body(); }, &done);
    CO_CHECK_EQ(result, 9);
}
