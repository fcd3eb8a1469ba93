/* crew.h: hand-written tasks that open a scope, start some runners in it, and wait for them.
 *
 * The runners share out the work among themselves. co_all, co_first and co_parallel_for are such.
 */
#ifndef CO_SCHED_CREW_H
#define CO_SCHED_CREW_H

#include <cawait/lowered.h>
#include <cawait/scope.h>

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

/* The crew's step: starts `count` runners of `type`. Gives null once they have all ended, with what
 * they threw in `scope.error`; otherwise, what the step must return. */
co_handle co__crew_step(struct co__crew *crew, const struct co__type *type, size_t count);

/* The crew's unwind. */
co_handle co__crew_unwind(co_handle frame);

#endif
