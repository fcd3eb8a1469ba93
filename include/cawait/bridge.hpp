/* cawait/bridge.hpp: lets a C++20 coroutine await a cawait task.
 *
 *     int n = co_await cawait::task(count_words(text));
 */
#ifndef CAWAIT_BRIDGE_HPP
#define CAWAIT_BRIDGE_HPP

#include "types.h"
#include <atomic>
#include <coroutine>
#include <stdexcept>
#include <string>

namespace cawait
{

/* What awaiting a task throws when the task ended with `co_throw code`. */
class thrown : public std::runtime_error
{
  public:
    explicit thrown(int value)
        : std::runtime_error("a cawait task threw " + std::to_string(value)), code(value)
    {
    }
    int code;
};

/* Takes over a task that has not started, to be awaited once. The task runs as under co_start, so
 * the library's waits in it need this thread's loop to be running.
 *
 * Cancel:  destroying the C++ coroutine while it waits destroys the task, and runs its defers.
 * Threads: the C++ coroutine goes on in the thread that finished the task, or the one it was in. */
template <class T> class task
{
  public:
    explicit task(T (**owned)(co_task_tag *)) : task_(owned) {}
    task(task &&other) noexcept : task_(other.task_) { other.task_ = nullptr; }
    ~task() { co_destroy(task_); }

    bool await_ready() const noexcept { return false; }

    bool await_suspend(std::coroutine_handle<> waiter) noexcept
    {
        waiter_ = waiter;
        co_start(task_, finished, this);
        return !arrives_second();
    }

    T await_resume()
    {
        if (int code = co_error(task_))
            throw thrown(code);
        return co_result(task_);
    }

  private:
    /* The task may end before co_start returns, or on another thread meanwhile. Whichever side
     * comes second lets the waiter go on, so tasks that end at once take no stack. */
    bool arrives_second() { return arrived_.exchange(true, std::memory_order_acq_rel); }

    static void finished(co_handle, void *context)
    {
        auto *self = static_cast<task *>(context);
        if (self->arrives_second())
            self->waiter_.resume();
    }

    T (**task_)(co_task_tag *);
    std::coroutine_handle<> waiter_;
    std::atomic<bool> arrived_{false};
};

} // namespace cawait

#endif
