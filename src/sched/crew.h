/* crew.h: hand-written tasks that open a scope, start some runners in it, and wait for them.
 *
 * The runners share out the work among themselves. co_all, co_first and co_parallel_for are such.
 */
#ifndef CO_SCHED_CREW_H
#define CO_SCHED_CREW_H

#include "sched/scope.h"

/* The start of a co_task(int)'s frame. */
struct co__crew {
    struct co__frame frame;
    int result;
    co_scope_state scope;
    co_scope_wait wait;
};

struct co__runner {
    struct co__frame frame;
    struct co__crew *crew;
    size_t index; /* at first, its own number */
};

/* A crew's step begins with co__scope_open, and ends with co__scope_end. What its jobs threw is
 * then in `scope.error`. These come between. */
void co__crew_add_runner(struct co__crew *crew, const struct co__type *type, size_t index);

extern const struct co__awaiter co__crew_hooks;

/* For a crew with jobs, on its own loop and in the tree. Nothing else could resume it, so it need
 * not leave parking to the trampoline. The step must return null. */
CO__INLINE void co__crew_park(struct co__crew *crew)
{
    crew->frame.link.hooks = &co__crew_hooks;
    crew->frame.point = 1;
    crew->frame.status = CO__SUSPENDED;
    crew->frame.context = &crew->scope.group.context;
    crew->scope.waiter = &crew->frame;
}

/* True if there are jobs to wait for. The step must then return `*event`, and is next at point 1.
 */
bool co__crew_waits(struct co__crew *crew, co_handle *event);

/* The crew's unwind. */
co_handle co__crew_unwind(co_handle frame);

#endif
