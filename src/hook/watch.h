/* watch.h: co__wait_watched in parts, for a caller on a loop that suspends the fiber itself. */
#ifndef CO_HOOK_WATCH_H
#define CO_HOOK_WATCH_H

#include "hook/hook.h"

/* Null when out of memory. */
struct co__watcher *co__watcher_start(int fd);

/* After the fiber has waited for `task`, which may be null: the wait's result. */
int co__watcher_finish(struct co__watcher *watcher, co_handle task);

/* Makes the wait give `verdict`, unless it has been ended already. */
void co__watcher_end_wait(struct co__watcher *watcher, int verdict);

#endif
