/* handlers.h: for a library that must know when a signal handler runs. It links handlers.c, and
 * defines the first four of these. */
#ifndef CO_INTERPOSE_HANDLERS_H
#define CO_INTERPOSE_HANDLERS_H

#include <signal.h>
#include <stdbool.h>

/* Called on the handler's thread, just before it, and just after it if it returns. */
void co__before_handler(int number);
void co__after_handler(void);

/* Called before each longjmp or the like, which is the other way out of a handler. */
void co__before_jump(bool restores_mask);

/* Called after sigset, which also changes the mask, and after signal and the like. */
void co__after_installing(void);

/* sigaction, without the wrapping. Safe in a handler. */
int co__real_sigaction(int number, const struct sigaction *action, struct sigaction *old);

#endif
