/* cawait/generic.h: how a pointer carries a value type, for the public macros. Not for users.
 *
 * co_task(T) is `T (**)(struct co_task_tag *)`: an object pointer that names its kind and T, and is
 * the same type in every file with no declaration. It really points at a frame. */
#ifndef CAWAIT_GENERIC_H
#define CAWAIT_GENERIC_H

#include "frame.h"

struct co_task_tag;
struct co_generator_tag;
struct co_stream_tag;
struct co_job_tag;
struct co_fiber;

#define co__typed(tag, ...) __typeof__(__typeof__(__VA_ARGS__)(**)(struct tag *))
#define co__value_type(x) __typeof__((**(x))(NULL))
#define co__is_kind(x, tag) co__same_type(__typeof__(x), co__typed(tag, co__value_type(x)))

/* co__storage_type(x) is x's value type, or char where that is void.
 * co__value_at(x, pointer) reads such a value, and has x's value type. */
#ifndef __cplusplus

#define co__auto __auto_type
#define co__same_type(A, B) __builtin_types_compatible_p(A, B)
#define co__require(condition, message) __extension__ _Static_assert(condition, message)
#define co__is_void(x) co__same_type(co__value_type(x), void)
#define co__storage_type(x)                                                                        \
    __typeof__(*__builtin_choose_expr(co__is_void(x), (char *)0, (co__value_type(x) *)0))
#define co__value_at(x, pointer)                                                                   \
    __builtin_choose_expr(co__is_void(x), (void)(pointer), *(co__storage_type(x) *)(pointer))

/* `p`, which must be a T *, a void * or a null constant. Compilers only warn of the mismatch, and
 * not at all in a macro that the translator has expanded. */
#define co__pointer_to(T, p)                                                                       \
    (__extension__({ co__require(co__points_to(T, p), "wrong pointer type, or a missing &"); }),   \
     (T *)(p))
#define co__points_to(T, p)                                                                        \
    (co__same_type(__typeof__(1 ? (p) : (T *)0), T *) ? !co__is_integer(p) || co__is_zero(p)       \
                                                      : co__same_type(__typeof__(p), void *))
#define co__is_integer(x) (__builtin_classify_type(x) >= 1 && __builtin_classify_type(x) <= 4)
#define co__is_zero(x) co__same_type(__typeof__(1 ? (void *)(x) : (char *)0), char *)

/* x's own type if it carries a value type; a task's if it is a handle, a fiber or NULL. */
#define co__as_typed(x)                                                                            \
    _Generic(x, co_handle: (co_task(void))0, struct co_fiber *: (co_task(void))0,                  \
             void *: (co_task(void))0, default: x)

#define co__handle_of(x)                                                                           \
    __extension__({                                                                                \
        __auto_type co__coroutine = (x);                                                           \
        typedef __typeof__(co__as_typed(co__coroutine)) co__typed_as;                              \
        co__require(co__is_kind((co__typed_as)0, co_task_tag) ||                                   \
                        co__is_kind((co__typed_as)0, co_generator_tag) ||                          \
                        co__is_kind((co__typed_as)0, co_stream_tag),                               \
                    "expected a handle, task, generator, stream or fiber");                        \
        (co_handle)(void *) co__coroutine;                                                         \
    })

#else

extern "C++" {
template <class T> struct co__storage {
    typedef T type;
    static T read(void *pointer) { return *static_cast<T *>(pointer); }
};
template <> struct co__storage<void> {
    typedef char type;
    static void read(void *) {}
};
template <class T> co_handle co__handle_of(T (**x)(co_task_tag *)) { return (co_handle)x; }
template <class T> co_handle co__handle_of(T (**x)(co_generator_tag *)) { return (co_handle)x; }
template <class T> co_handle co__handle_of(T (**x)(co_stream_tag *)) { return (co_handle)x; }
inline co_handle co__handle_of(co_handle x) { return x; }
inline co_handle co__handle_of(co_fiber *x) { return (co_handle)x; }
}

#define co__auto auto
#define co__pointer_to(T, p) (p)
#define co__same_type(A, B) __is_same(A, B)
#define co__require(condition, message) static_assert(condition, message)
#define co__storage_type(x) typename co__storage<co__value_type(x)>::type
#define co__value_at(x, pointer) co__storage<co__value_type(x)>::read(pointer)

#endif

#define co__require_kind(x, tag, message) co__require(co__is_kind(x, tag), message)

#endif
