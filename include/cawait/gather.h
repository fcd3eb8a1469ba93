/* cawait/gather.h: waiting for all of several things, or for the first.
 *
 * Each call gives a co_task(int), and takes its branches over. They run as jobs of a scope, so when
 * the await ends they all have. A throw in one cancels the rest, and is thrown on from the await.
 * Cancel: passed on to every branch. */
#ifndef CAWAIT_GATHER_H
#define CAWAIT_GATHER_H

#include "wait.h"

CO_BEGIN_DECLS

/* Runs up to 8 awaitables of any types. Their values are dropped, unless co_into keeps them.
 * Returns: 0. */
#define co_all(...) co__gather_list(co__all, __VA_ARGS__)

/* Runs up to 8 awaitables until one finishes, then cancels and awaits the rest. A loser may have
 * done its work all the same: co_into keeps its value too, so that nothing is lost. A loser that
 * throws -ECANCELED has not failed.
 * Returns: the first one's index, or -ECANCELED if cancellation came before any finished. */
#define co_first(...) co__gather_list(co__first, __VA_ARGS__)

/* A co_task(void) that awaits something and stores its value in `*place`. */
#define co_into(place, ...)                                                                        \
    __extension__({                                                                                \
        co__auto co__source = co_as_task(__VA_ARGS__);                                             \
        co__auto co__place = (place);                                                              \
        co__require(co__same_type(__typeof__(co__place), co__value_type(co__source) *),            \
                    "co_into needs a pointer to the awaitable's value type");                      \
        (co_task(void))co__into(co__place, (co_handle)(void *)co__source, co__layout(co__source)); \
    })

/* The same for an array of `count` co_task(T), which is copied. Each value goes to `values[index]`,
 * unless that is NULL. At most `limit` run at once, in order; 0 is no limit. Those that have not
 * begun by the end are destroyed, and their values left as they were.
 * Returns: as above; co_all_of gives -ECANCELED if any had not begun, and co_first_of gives -EINVAL
 *          for an empty array. */
#define co_all_of(tasks, count, values, limit) co__gather_array(false, tasks, count, values, limit)
#define co_first_of(tasks, count, values, limit) co__gather_array(true, tasks, count, values, limit)

/* The rest is not for users. */

CO_API co_task(int) co__gather(bool first, const void *tasks, size_t count, size_t limit,
                               void *values, size_t size, size_t align);
CO_API co_task(int) co__all(void *const *tasks, size_t count);
CO_API co_task(int) co__first(void *const *tasks, size_t count);
CO_API void *co__into(void *place, co_handle task, size_t size, size_t align);

#define co__gather_array(first, tasks, count, values, limit)                                       \
    __extension__({                                                                                \
        co__auto co__tasks = (tasks) + 0;                                                          \
        co__require_kind(*co__tasks, co_task_tag, "expected an array of tasks");                   \
        co__value_type(*co__tasks) *co__values =                                                   \
            co__pointer_to(co__value_type(*co__tasks), values);                                    \
        co__gather(first, co__tasks, count, limit, co__values, co__layout(*co__tasks));            \
    })

#define co__gather_list(call, ...)                                                                 \
    __extension__({                                                                                \
        void *co__branches[] = {CO__NINTH(__VA_ARGS__, CO__TASKS_8, CO__TASKS_7, CO__TASKS_6,      \
                                          CO__TASKS_5, CO__TASKS_4, CO__TASKS_3, CO__TASKS_2,      \
                                          CO__TASKS_1, 0)(__VA_ARGS__)};                           \
        call(co__branches, sizeof co__branches / sizeof(void *));                                  \
    })

#define CO__NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define CO__TASKS_1(x) (void *)co_as_task(x)
#define CO__TASKS_2(x, ...) CO__TASKS_1(x), CO__TASKS_1(__VA_ARGS__)
#define CO__TASKS_3(x, ...) CO__TASKS_1(x), CO__TASKS_2(__VA_ARGS__)
#define CO__TASKS_4(x, ...) CO__TASKS_1(x), CO__TASKS_3(__VA_ARGS__)
#define CO__TASKS_5(x, ...) CO__TASKS_1(x), CO__TASKS_4(__VA_ARGS__)
#define CO__TASKS_6(x, ...) CO__TASKS_1(x), CO__TASKS_5(__VA_ARGS__)
#define CO__TASKS_7(x, ...) CO__TASKS_1(x), CO__TASKS_6(__VA_ARGS__)
#define CO__TASKS_8(x, ...) CO__TASKS_1(x), CO__TASKS_7(__VA_ARGS__)

CO_END_DECLS

#endif
