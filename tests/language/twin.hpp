// twin.hpp: the C++20 half of twin.h.
#ifndef CO_TESTS_TWIN_HPP
#define CO_TESTS_TWIN_HPP

#define co_done(handle) (handle).done()
#define co_destroy(handle) (handle).destroy()

template <class F> struct guard {
    F action;
    ~guard() { action(); }
};

#define JOIN(a, b) a##b
#define GUARD_NAME(serial) JOIN(guard_, serial)
#define CO_AWAIT(operand) (co_await (operand))
#define DEFER(id, value)                                                                           \
    guard GUARD_NAME(__COUNTER__)                                                                  \
    {                                                                                              \
        [&] { say(id, value); }                                                                    \
    }
#define THROW(code) throw code
#define TRY try
#define CATCH catch

struct plain_awaiter {
    plain self;
    bool await_ready() noexcept { return plain_await_ready(&self); }
    void await_suspend(co_handle handle) noexcept { plain_await_suspend(&self, handle); }
    int await_resume() noexcept { return plain_await_resume(&self); }
};

struct maybe_awaiter {
    maybe self;
    bool await_ready() { return maybe_await_ready(&self); }
    bool await_suspend(co_handle handle) { return maybe_await_suspend(&self, handle); }
    int await_resume()
    {
        if (int code = maybe_await_error(&self))
            throw code;
        return maybe_await_resume(&self);
    }
};

struct hop_awaiter {
    hop self;
    bool await_ready() { return hop_await_ready(&self); }
    co_handle await_suspend(co_handle handle) { return hop_await_suspend(&self, handle); }
    int await_resume() { return hop_await_resume(&self); }
};

static plain_awaiter operator co_await(plain self) noexcept { return {self}; }
static maybe_awaiter operator co_await(maybe self) { return {self}; }
static hop_awaiter operator co_await(hop self) { return {self}; }
static plain_awaiter operator co_await(indirect self) { return {indirect_co_await(&self)}; }

static int current_code()
{
    try {
        throw;
    } catch (int code) {
        return code;
    }
}

template <bool starts_ready> struct own {
    struct promise_type {
        own get_return_object()
        {
            hook("object", 0);
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        plain initial_suspend() { return make_plain(hook("initial", 0), starts_ready); }
        plain final_suspend() noexcept { return make_plain(hook("final", 0), 0); }
        plain yield_value(int value) { return yielded(value); }
        void return_value(int value) { hook("return", value); }
        void unhandled_exception() { hook("unhandled", current_code()); }
        indirect await_transform(delay what) { return transform(what); }
        template <class T> T await_transform(T what) { return what; }
        ~promise_type() { hook("destroy", 0); }
    };
    co_handle handle;
};
using lazy = own<false>;
using eager = own<true>;

struct task {
    struct promise_type;
    using handle_type = std::coroutine_handle<promise_type>;
    struct to_parent : std::suspend_always {
        co_handle await_suspend(handle_type done) noexcept { return done.promise().parent; }
    };
    struct promise_type {
        co_handle parent = co_noop();
        int value = 0, error = 0;
        task get_return_object() { return {handle_type::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        to_parent final_suspend() noexcept { return {}; }
        void return_value(int result) { value = result; }
        void unhandled_exception() { error = current_code(); }
    };
    struct awaiter : std::suspend_always {
        handle_type child;
        ~awaiter() { child.destroy(); }
        co_handle await_suspend(co_handle parent) { return child.promise().parent = parent, child; }
        int await_resume()
        {
            if (child.promise().error)
                throw child.promise().error;
            return child.promise().value;
        }
    };
    awaiter operator co_await() const { return {{}, handle}; }
    handle_type handle;
};

static co_handle start(task what) { return waiting = what.handle; }

static void report(task what)
{
    const task::promise_type &promise = what.handle.promise();
    hook("outcome", promise.error ? -promise.error : promise.value);
}

#endif
