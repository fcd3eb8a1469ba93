/* cawait/hook.h: control of the hooks, which make blocking calls suspend only their fiber.
 * Link with -lcawait-hook, which is all that turning them on takes. docs/hooks.md is the guide. */
#ifndef CAWAIT_HOOK_H
#define CAWAIT_HOOK_H

#include "fiber_job.h"

CO_BEGIN_DECLS

/* From co_hooks_off until the matching co_hooks_on, this scheduled fiber's calls are the C
 * library's own, and so block the thread. Pairs nest. Other fibers are not affected, and outside a
 * scheduled fiber both do nothing. co_hooks_on aborts if there is no co_hooks_off to match. */
CO_API void co_hooks_off(void);
CO_API void co_hooks_on(void);

/* Would a blocking call made here suspend a fiber? */
CO_API bool co_hooks_active(void);

CO_END_DECLS

#endif
