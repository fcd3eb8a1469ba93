/* streak.h: what a fiber's receives have lately found. streak.c says what that is for. */
#ifndef CO_HOOK_STREAK_H
#define CO_HOOK_STREAK_H

#include "hook/hook.h"

enum { CO__LONG_STREAK = 8 };

struct co__streak {
    int fd;
    unsigned length;
    unsigned changes; /* co__streak_changes, from before the kernel was last asked */
    bool is_drained, has_time_limit, is_tcp;
    uint64_t identity;
    struct co__watcher *watcher; /* while it waits on a guess */
    struct co__timer timer;
};

/* Counts the calls that may have changed some descriptor's flags or time limit. */
extern unsigned co__streak_changes;

static inline bool co__may_guess(const struct co__streak *streak, int fd, unsigned changes)
{
    return streak && streak->fd == fd && streak->length == CO__LONG_STREAK && streak->is_drained &&
           streak->changes == changes;
}

/* From more.c: a co_task(int) that gives poll's revents. */
co_handle co__streak_task(const struct co__streak *streak);

/* The first gives a task to wait for, or null if the guess is off. */
co_handle co__streak_begin_wait(struct co__streak *streak, uint64_t identity, int64_t *began);
bool co__streak_end_wait(struct co__streak *streak, co_handle task);

/* Waits briefly for something to read. Sets `*began` if the socket has a time limit.
 * False if the socket has been closed meanwhile. */
CO__INLINE bool co__streak_wait(struct co__streak *streak, int64_t *began)
{
    co_handle task = co__streak_begin_wait(streak, co__identity_of(streak->fd), began);
    if (!task)
        return true;
    if (!co__fiber_waited(task))
        co__fiber_wait(task);
    return co__streak_end_wait(streak, task) && co__identity_of(streak->fd) == streak->identity;
}

/* A receive found nothing, and the kernel said that the socket blocks until `deadline`. */
void co__streak_extend(int fd, int64_t deadline, unsigned changes);

#endif
