// A hand-written C++20 lazy task with symmetric transfer.
// -DTUNED takes frames from a thread-local size-class free list instead of the heap.
#ifndef CXX20_TASK_HPP
#define CXX20_TASK_HPP

#include <coroutine>
#include <cstdlib>
#include <utility>

struct promise_base {
#ifdef TUNED
    struct block {
        block *next;
    };
    static constexpr size_t grain = 64, classes = 16;
    static inline thread_local block *free_list[classes];

    static void *operator new(size_t size)
    {
        size_t c = (size + grain - 1) / grain;
        if (c < classes && free_list[c])
            return std::exchange(free_list[c], free_list[c]->next);
        return ::operator new(c *grain);
    }
    static void operator delete(void *frame, size_t size)
    {
        size_t c = (size + grain - 1) / grain;
        if (c >= classes)
            return ::operator delete(frame);
        auto *b = static_cast<block *>(frame);
        b->next = std::exchange(free_list[c], b);
    }
#endif
    std::suspend_always initial_suspend() noexcept { return {}; }
    void unhandled_exception() noexcept { abort(); }
};

struct task {
    struct promise_type;
    using handle = std::coroutine_handle<promise_type>;
    struct to_parent : std::suspend_always {
        std::coroutine_handle<> await_suspend(handle h) noexcept { return h.promise().parent; }
    };
    struct promise_type : promise_base {
        std::coroutine_handle<> parent;
        long value;
        task get_return_object() { return task{handle::from_promise(*this)}; }
        to_parent final_suspend() noexcept { return {}; }
        void return_value(long v) { value = v; }
    };

    explicit task(handle h) : self(h) {}
    task(const task &) = delete;
    ~task() { self.destroy(); }

    bool await_ready() noexcept { return false; }
    handle await_suspend(std::coroutine_handle<> parent) noexcept
    {
        self.promise().parent = parent;
        return self;
    }
    long await_resume() noexcept { return self.promise().value; }

    handle self;
};

#endif
