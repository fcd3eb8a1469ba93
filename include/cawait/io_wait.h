/* cawait/io_wait.h: the awaiters that the I/O calls return. Users need only their names.
 *
 * An awaiter holds just the call's arguments, so it may be copied or dropped before it is awaited.
 * A write to a socket may finish in await_ready. Any other work starts in await_suspend, which
 * returns false if there was no need to wait. */
#ifndef CAWAIT_IO_WAIT_H
#define CAWAIT_IO_WAIT_H

#include "context.h"
#include "guard.h"
#include "types.h"
#include <errno.h>
#include <sys/types.h>

CO_BEGIN_DECLS

typedef struct co_io co_io;

struct co__op_type;
CO_API extern const struct co__op_type co__read_type, co__write_type, co__writev_type,
    co__shutdown_type;

/* What the arguments mean is up to `type`. */
struct co__io_call {
    const struct co__op_type *type;
    co_io *io;
    void *data;
    size_t size;
    void *other;
    int64_t number;
    ssize_t result;
    struct co__op *op; /* while the call is under way */
};

enum { CO__UNTRIED = -2 };

CO_API ssize_t co__io_write_begin(struct co__io_call *call);
CO_API bool co__io_write_end(struct co__io_call *call, ssize_t count);
CO_API bool co__io_suspend(struct co__io_call *call, co_handle waiter);
CO_API void co__io_cancel(struct co__io_call *call);
CO_API void co__io_abandon(struct co__io_call *call);
CO_API void co__io_drop(struct co__io_call *call);
CO_API void co__io_release(struct co__io_call *call);

/* In two calls, so that the system call returns straight to the coroutine: the kernel wipes the
 * processor's guesses of return addresses, and each frame in between would cost a misprediction. */
CO__INLINE bool co__io_ready(struct co__io_call *call)
{
    ssize_t count = call->type == &co__write_type ? co__io_write_begin(call) : (ssize_t)CO__UNTRIED;
    if (count == CO__UNTRIED)
        return false;
    if (co__unlikely(count < 0 || (size_t)count != call->size))
        return co__io_write_end(call, count);
    co_guard_leave((co_guard *)(void *)call->io, (co_guard_pass)call->number);
    call->result = count;
    return true;
}

CO__INLINE ssize_t co__io_resume(struct co__io_call *call)
{
    if (call->op)
        co__io_release(call);
    return call->result;
}

/* Defines the awaiter type A, which gives an R, and its maker. */
#define CO__DEFINE_IO_AWAITER(A, R, make)                                                          \
    typedef struct A {                                                                             \
        co_task(R) (*as_task)(const void *wait);                                                   \
        struct co__io_call call;                                                                   \
    } A;                                                                                           \
    CO_API co_task(R) make##_as_task(const void *wait);                                            \
    CO__INLINE A make(const struct co__op_type *type, co_io *io, const void *data, size_t size,    \
                      const void *other, int64_t number)                                           \
    {                                                                                              \
        A self = {                                                                                 \
            make##_as_task,                                                                        \
            {type, io, (void *)(uintptr_t)data, size, (void *)(uintptr_t)other, number, 0, NULL}}; \
        return self;                                                                               \
    }                                                                                              \
    CO__INLINE bool A##_await_ready(A *self) { return co__io_ready(&self->call); }                 \
    CO__INLINE bool A##_await_suspend(A *self, co_handle waiter)                                   \
    {                                                                                              \
        return co__io_suspend(&self->call, waiter);                                                \
    }                                                                                              \
    CO__INLINE void A##_await_cancel(A *self) { co__io_cancel(&self->call); }                      \
    CO__INLINE void A##_await_abandon(A *self) { co__io_abandon(&self->call); }                    \
    CO__INLINE void A##_await_discard(A *self) { co__io_drop(&self->call); }                       \
    CO__INLINE R A##_await_resume(A *self) { return (R)co__io_resume(&self->call); }               \
    struct A

CO__DEFINE_IO_AWAITER(co_io_wait, int, co__io_wait);
CO__DEFINE_IO_AWAITER(co_io_transfer, ssize_t, co__io_transfer);

/* For a wait that makes a co_io: `*io` is null unless the wait succeeds. */
CO__INLINE co_io **co__cleared(co_io **io)
{
    *io = NULL;
    return io;
}

CO_END_DECLS

#endif
