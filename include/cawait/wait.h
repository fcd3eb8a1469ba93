/* cawait/wait.h: turning anything awaitable into a task, and waiting for it in ordinary code. */
#ifndef CAWAIT_WAIT_H
#define CAWAIT_WAIT_H

#include "duration.h"
#include "fiber.h"
#include "types.h"

CO_BEGIN_DECLS

/* Makes a task of a task, a job, a co_duration or one of the library's waits, and takes it over.
 * Under `cawait` it takes any awaiter too. Everything that takes a task calls this. */
#ifndef __cplusplus
#define co_as_task(...) co__as_task_by(co__wait_as_task, __VA_ARGS__)

#define co__as_task_by(convert, ...)                                                               \
    __extension__({                                                                                \
        __auto_type co__awaitable = (__VA_ARGS__);                                                 \
        void *co__address = &co__awaitable;                                                        \
        typedef __typeof__(__builtin_choose_expr(co__is_pointer(co__awaitable), co__awaitable,     \
                                                 (co_task(int))0)) co__pointer;                    \
        typedef __typeof__(__builtin_choose_expr(co__is_wait(co__awaitable), co__awaitable,        \
                                                 *(struct co__any_wait *)0)) co__wait_type;        \
        typedef co__value_type((co__pointer)0) co__pointed;                                        \
        typedef __typeof__(*__builtin_choose_expr(co__same_type(co__pointed, void), (char *)0,     \
                                                  (co__pointed *)0)) co__stored;                   \
        co__require(co__same_type(co__pointer, co_task(co__pointed)) ||                            \
                        co__same_type(co__pointer, co_job(co__pointed)),                           \
                    "expected a task, a job, a duration or a wait");                               \
        (__typeof__(__builtin_choose_expr(                                                         \
            co__is_wait(co__awaitable), ((co__wait_type *)0)->as_task(0),                          \
            (co_task(co__pointed))0)))__builtin_choose_expr(co__is_wait(co__awaitable),            \
                                                            convert((co__wait_type *)co__address), \
                                                            co__other_as_task());                  \
    })

#define co__other_as_task()                                                                        \
    __builtin_choose_expr(                                                                         \
        co__is_pointer(co__awaitable),                                                             \
        co__pointer_as_task(                                                                       \
            *(co__pointer *)co__address, co__same_type(co__pointer, co_job(co__pointed)),          \
            co__same_type(co__pointed, void) ? 0 : sizeof(co__stored), __alignof__(co__stored)),   \
        co__duration_as_task(co__address))

#define co__wait_as_task(wait) (void *)(wait)->as_task(wait)
#define co__wait_as_answer(wait)                                                                   \
    _Generic(wait, struct co_sync_wait * : co__sync_answer(wait), default : co__wait_as_task(wait))
#define co__as_answer(...) co__as_task_by(co__wait_as_answer, __VA_ARGS__)

#define co__is_pointer(x) (__builtin_classify_type(x) == 5)
#define co__is_wait(x) (!co__is_pointer(x) && !co__same_type(__typeof__(x), co_duration))
#else
#define co_as_task(...) co__as_task(__VA_ARGS__)
#define co__as_answer(...) co__as_task(__VA_ARGS__)
#endif

/* The await of ordinary functions: gives the value of anything that co_as_task takes.
 * Under a fiber that the scheduler runs, it suspends that fiber. Outside any loop, it runs this
 * thread's loop until the answer comes, and leaves other jobs as they are. Anywhere else it aborts,
 * as it does if the task throws. */
#define co_wait(...) co__value_after(co__wait_into, co__as_answer(__VA_ARGS__))

/* Runs this thread's loop until the task ends, then cancels and awaits the jobs that are left, and
 * gives the task's value. Aborts inside a job, and if the task throws. */
#define co_run(...) co__value_after(co__run_into, co_as_task(__VA_ARGS__))

/* The rest is not for users. */

/* The size and alignment of a task's value; the size of void is 0. */
#define co__layout(task)                                                                           \
    (co__same_type(co__value_type(task), void) ? 0 : sizeof(co__storage_type(task))),              \
        __alignof__(co__storage_type(task))

/* Gives `call`, which wraps the task co__wrapped in another of the same type. */
#define co__wrap(call, ...)                                                                        \
    __extension__({                                                                                \
        co__auto co__wrapped = co_as_task(__VA_ARGS__);                                            \
        (co_task(co__value_type(co__wrapped)))(call);                                              \
    })

#define co__value_after(finish, ...)                                                               \
    __extension__({                                                                                \
        co__auto co__waited = __VA_ARGS__;                                                         \
        co__storage_type(co__waited) co__value;                                                    \
        finish((co_handle)(void *)co__waited, (void *)&co__value, co__layout(co__waited));         \
        co__value_at(co__waited, (void *)&co__value);                                              \
    })

/* A wait on a channel, a lock or the like is mostly answered at once, and then needs no task. This
 * gives either a task, or the status less 1 as an address, which is in the last page. */
struct co_sync_wait;
CO_API void *co__sync_answer(void *wait);
enum { CO__LAST_PAGE = -4096 };

struct co__any_wait {
    co_task(int) (*as_task)(const void *wait);
};

/* Each returns its task, finished. */
CO_API co_handle co__wait(co_handle task);
CO_API co_handle co__run(co_handle task);

CO__INLINE co_handle co__wait_here(co_handle task)
{
    return co__fiber_waited(task) ? task : co__wait(task);
}

CO_API void *co__job_as_task(void *job, size_t size, size_t align);
CO_API void *co__duration_as_task(const void *duration);

CO__INLINE void *co__pointer_as_task(void *pointer, bool is_job, size_t size, size_t align)
{
    return is_job ? co__job_as_task(pointer, size, align) : pointer;
}

CO__INLINE void co__take_result(co_handle task, void *value, size_t size, size_t align)
{
    __builtin_memcpy(value, co__result(task, align), size);
    co__release(task);
}

CO__INLINE void co__wait_into(co_handle task, void *value, size_t size, size_t align)
{
    size_t status_size = size == sizeof(int) ? size : 0; /* gcc -O0 checks even a dead copy */
    if (status_size && (uintptr_t)task >= (uintptr_t)CO__LAST_PAGE) {
        int status = (int)(intptr_t)task + 1;
        __builtin_memcpy(value, &status, status_size);
    } else {
        co__take_result(co__wait_here(task), value, size, align);
    }
}

/* A macro, so that a debugger steps out of the task to the user's own line. */
#define co__run_into(task, ...) co__take_result(co__run(task), __VA_ARGS__)

CO_END_DECLS

#ifdef __cplusplus
template <class T> T (**co__as_task(T (**task)(co_task_tag *)))(co_task_tag *) { return task; }
template <class T> T (**co__as_task(T (**job)(co_job_tag *)))(co_task_tag *)
{
    return (T(**)(co_task_tag *))co__job_as_task((void *)job, co__layout(job));
}
template <class W> auto co__as_task(const W &wait) -> decltype(wait.as_task(&wait))
{
    return wait.as_task(&wait);
}
inline co_task(int) co__as_task(co_duration duration)
{
    return (co_task(int))co__duration_as_task(&duration);
}
#endif

#endif
