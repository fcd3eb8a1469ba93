/* system.h: what fibers need from the operating system. posix.c and windows.c provide it. */
#ifndef CO_FIBER_SYSTEM_H
#define CO_FIBER_SYSTEM_H

#include "fiber/fiber.h"

/* Over what all threads share. Nothing may call a user's code while holding it. */
void co__fibers_lock(void);
void co__fibers_unlock(void);

size_t co__page_size(void);

/* Address space for stacks, or null. `mappings` is what co__pages_guard counted in it. */
char *co__pages_reserve(size_t size);
void co__pages_release(char *pages, size_t size, unsigned mappings);

/* Makes CO__GUARD_SIZE reserved bytes a guard, and the `usable` bytes above them a stack. Adds to
 * `*mappings` what that took from the process's supply. Call it with the lock held. */
bool co__pages_guard(char *guard, size_t usable, unsigned *mappings);

/* Gives pages' memory back. They stay usable, and read as zeros. */
void co__pages_discard(char *pages, size_t size);

/* A count that is the same twice only if no page got memory in between; 0 if there is none. */
uint64_t co__page_faults(void);

/* Arranges for co__fiber_thread_free(thread) when this thread ends. */
bool co__fibers_free_at_exit(struct co__fiber_thread *thread);

/* Makes an overflow on this thread die with a message, and undoes that. */
bool co__overflow_watch(struct co__fiber_thread *thread);
void co__overflow_unwatch(struct co__fiber_thread *thread);

#endif
