/* twin.h: the awaiters and coroutine types of twins.py, with their hooks written once in C and
 * bound to C++20's protocol in twin.hpp. Every hook prints. */
#ifndef CO_TESTS_TWIN_H
#define CO_TESTS_TWIN_H

#include <stdio.h>

#ifdef __cplusplus
#include <coroutine>
typedef std::coroutine_handle<> co_handle;
#define co_noop std::noop_coroutine
#define co_resume(handle) (handle).resume()
#else
#include <cawait/core.h>
#endif

static co_handle waiting;

static int say(int id, int value)
{
    printf("%d: %d\n", id, value);
    return value;
}

static int hook(const char *name, int id)
{
    printf("%s %d\n", name, id);
    return id;
}

typedef struct {
    int id, ready;
} plain;
static plain make_plain(int id, int ready) { return (plain){id, ready}; }
static bool plain_await_ready(plain *self) { return hook("ready", self->id), self->ready; }
static int plain_await_resume(plain *self) { return hook("resume", self->id); }
static void plain_await_suspend(plain *self, co_handle handle)
{
    hook("suspend", self->id);
    waiting = handle;
}

typedef struct {
    int id, stays, error;
} maybe;
static maybe make_maybe(int id, int stays, int error) { return (maybe){id, stays, error}; }
static bool maybe_await_ready(maybe *self) { return hook("maybe ready", self->id), false; }
static int maybe_await_error(maybe *self) { return hook("error", self->error); }
static int maybe_await_resume(maybe *self) { return hook("maybe resume", self->id); }
static bool maybe_await_suspend(maybe *self, co_handle handle)
{
    waiting = handle;
    return hook("stays", self->stays);
}

typedef struct {
    int id, to_self;
} hop;
static hop make_hop(int id, int to_self) { return (hop){id, to_self}; }
static bool hop_await_ready(hop *self) { return !self; }
static int hop_await_resume(hop *self) { return hook("hop back", self->id); }
static co_handle hop_await_suspend(hop *self, co_handle handle)
{
    waiting = handle;
    return hook("hop", self->to_self) ? handle : (co_handle)co_noop();
}

typedef struct {
    int id, ready;
} indirect;
static indirect make_indirect(int id, int ready) { return (indirect){id, ready}; }
static plain indirect_co_await(indirect *self)
{
    return make_plain(hook("operator", self->id), self->ready);
}

typedef struct {
    int id;
} delay;
static delay make_delay(int id) { return (delay){id}; }
static indirect transform(delay what)
{
    return make_indirect(hook("transform", what.id), what.id % 2);
}
static plain yielded(int value) { return make_plain(hook("yield", value), value % 2); }

#ifdef __cplusplus
#include "twin.hpp"
#else

#define CO_AWAIT(operand) (co_await (operand))
#define DEFER(id, value) co_defer say(id, value)
#define THROW(code) co_throw code
#define TRY co_try
#define CATCH co_catch

#define DEFINE_TYPE(R, starts_ready)                                                               \
    typedef struct {                                                                               \
        co_handle handle;                                                                          \
    } R;                                                                                           \
    typedef struct {                                                                               \
        char unused;                                                                               \
    } R##_promise;                                                                                 \
    static R R##_get_return_object(R##_promise *p)                                                 \
    {                                                                                              \
        return hook("object", 0), (R){co_from_promise(p)};                                         \
    }                                                                                              \
    static plain R##_initial_suspend(R##_promise *p)                                               \
    {                                                                                              \
        return (void)p, make_plain(hook("initial", 0), starts_ready);                              \
    }                                                                                              \
    static plain R##_final_suspend(R##_promise *p)                                                 \
    {                                                                                              \
        return (void)p, make_plain(hook("final", 0), 0);                                           \
    }                                                                                              \
    static plain R##_yield_value(R##_promise *p, int value) { return (void)p, yielded(value); }    \
    static void R##_return_value(R##_promise *p, int value) { (void)p, hook("return", value); }    \
    static void R##_unhandled_exception(R##_promise *p, int code)                                  \
    {                                                                                              \
        (void)p, hook("unhandled", code);                                                          \
    }                                                                                              \
    static indirect R##_await_transform_delay(R##_promise *p, delay d)                             \
    {                                                                                              \
        return (void)p, transform(d);                                                              \
    }                                                                                              \
    static void R##_promise_destroy(R##_promise *p) { (void)p, hook("destroy", 0); }

DEFINE_TYPE(lazy, 0)
DEFINE_TYPE(eager, 1)
typedef co_task(int) task;

static co_handle start(task what) { return waiting = co_handle_of(what); }
static void report(task what)
{
    hook("outcome", co_error(what) ? -co_error(what) : co_result(what));
}

#endif

/* Resumes it up to `steps` times, then destroys it wherever it is. */
static void drive(co_handle handle, int steps)
{
    while (!co_done(handle) && steps--) {
        hook("--", steps);
        co_resume(waiting);
    }
}

static void drive_own(co_handle handle, int steps)
{
    drive(handle, steps);
    co_destroy(handle);
}

static void drive_lazy(lazy what, int steps) { drive_own(what.handle, steps); }
static void drive_eager(eager what, int steps) { drive_own(what.handle, steps); }

static void drive_task(task what, int steps)
{
    co_handle handle = start(what);
    drive(handle, steps);
    if (co_done(handle))
        report(what);
    co_destroy(handle);
}

#endif
