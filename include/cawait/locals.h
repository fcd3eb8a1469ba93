/* cawait/locals.h: what a job carries with it: local values, a name and a priority. */
#ifndef CAWAIT_LOCALS_H
#define CAWAIT_LOCALS_H

#include "frame.h"

CO_BEGIN_DECLS

/* Job-local values. A key is any address of yours. A job starts with the values that its spawner
 * had, and what it sets is seen only by itself and the jobs that it then spawns. Nothing is freed
 * for you.
 * Returns: co_local_get, the value or null; co_local_set, 0, -ENOMEM, or -ESRCH outside a job. */
CO_API void *co_local_get(const void *key);
CO_API int co_local_set(const void *key, void *value);

/* A job-local that reports use. The string is not copied. */
CO_API int co_set_name(const char *name);
CO_API const char *co_name(void);

/* Higher jobs run first, but each level keeps a share of the turns, so none starves. */
typedef enum co_priority { CO_BACKGROUND = -1, CO_NORMAL, CO_URGENT } co_priority;

/* For the running job from its next wait on, and the jobs that it then spawns. */
CO_API void co_set_priority(co_priority priority);
CO_API co_priority co_get_priority(void);

CO_END_DECLS

#endif
