// session.cpp: session.h in C++20's terms, with the least that a task and a generator need.
#include <coroutine>
#include <stdlib.h>

template <class T> struct promise {
    T value;
    std::coroutine_handle<> parent = std::noop_coroutine();

    struct to_parent : std::suspend_always {
        std::coroutine_handle<> parent;
        std::coroutine_handle<> await_suspend(std::coroutine_handle<>) noexcept { return parent; }
    };
    std::suspend_always initial_suspend() noexcept { return {}; }
    to_parent final_suspend() noexcept { return {{}, parent}; }
    void unhandled_exception() noexcept { abort(); }
};

template <class T> struct task {
    struct promise_type : promise<T> {
        task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        void return_value(T result) { this->value = result; }
    };
    std::coroutine_handle<promise_type> self;

    ~task() { self.destroy(); }
    bool await_ready() noexcept { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> parent) noexcept
    {
        self.promise().parent = parent;
        return self;
    }
    T await_resume() noexcept { return self.promise().value; }
};

template <class T> struct generator {
    struct promise_type : promise<T> {
        generator get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always yield_value(T item)
        {
            return this->value = item, std::suspend_always{};
        }
        void return_void() {}
    };
    std::coroutine_handle<promise_type> self;

    ~generator() { self.destroy(); }
    bool next() { return self.resume(), !self.done(); }
};

#define TASK(T) task<T>
#define GENERATOR(T) generator<T>
#define FOREACH(item, sequence)                                                                    \
    for (auto source = sequence; source.next();)                                                   \
        if (item = source.self.promise().value; true)

void watch(int fd, void *waiter);

struct when_ready {
    int fd;
    explicit when_ready(int watched) : fd(watched) {}
    bool await_ready() noexcept { return fd < 0; }
    void await_suspend(std::coroutine_handle<> waiter) noexcept { watch(fd, waiter.address()); }
    void await_resume() noexcept {}
};

#include "session.h"
