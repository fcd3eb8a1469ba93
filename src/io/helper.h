/* helper.h: the threads that make blocking calls for the waits. */
#ifndef CO_IO_HELPER_H
#define CO_IO_HELPER_H

#include "loop/poller.h"

struct co__errand {
    void (*function)(void *argument);
    void *argument;
    void (*discard)(void *argument); /* null if the function must be waited for */
};

struct co__work;

/* Starts an errand, and posts `mail` to `poller` when it has run. Gives 0, -ENOMEM or -EAGAIN. */
int co__work_start(struct co__work **work, const struct co__errand *errand,
                   struct co__poller *poller, struct co__mail *mail);

enum co__patience {
    CO__LET_IT_RUN,
    CO__STOP_IF_ABLE, /* if it has not begun, or can be discarded */
    CO__STOP_OR_BLOCK
};

/* Gives 0 if the errand has run, -ECANCELED if it was stopped and discarded, or CO__PENDING. Unless
 * it is pending, `work` is gone, and posts no more mail. */
int co__work_end(struct co__work *work, enum co__patience patience);

/* Counts up in the child of a fork, which has no helpers and must pass over its parent's waits. */
CO_API extern uint8_t co__forks;

#endif
