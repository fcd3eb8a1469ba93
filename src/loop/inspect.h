/* inspect.h: describes frames and jobs, even those that another thread is changing or freeing.
 *
 * Every read is a copy that the kernel makes, which fails instead of faulting. What is read may be
 * stale or torn, so it is only ever printed or read through in the same way. */
#ifndef CO_LOOP_INSPECT_H
#define CO_LOOP_INSPECT_H

#include "loop/context.h"

enum { CO__TEXT_SIZE = 128 }; /* longer names are cut */

/* Copies `size` bytes. False, with errno set and `to` zeroed, if they cannot all be read. */
typedef bool co__reader(void *to, const void *from, size_t size);

/* The second is faster, and for what no other thread can touch. */
co__reader co__read_warily, co__read_directly;

/* The call that gives an awaiter type of the library. */
struct co__wait_name {
    const char *awaiter;
    const char *call; /* null if several calls share the type, which is then a co__shared_wait */
};

/* How such a type starts. Its kind, a co__op_type or a co__wait_kind, starts with the call's name.
 */
struct co__shared_wait {
    void (*as_task)(void);
    const char *const *kind;
};

/* How core/as_task.h lays out a task that is made of one. */
struct co__wait_task {
    struct co__frame frame;
    long result; /* or an int */
    struct co__shared_wait wait;
};

/* A frame as people know it. */
struct co__sight {
    struct co__frame frame;
    char name[CO__TEXT_SIZE];
    char file[CO__TEXT_SIZE];    /* "" in the library's own frames */
    unsigned line;               /* 0 if it is running, or has no file */
    char awaiter[CO__TEXT_SIZE]; /* the library's call or the user's type that it waits on, or "" */
};

bool co__see_frame(co__reader *read, co_handle frame, struct co__sight *sight);

/* The library names a frame in parentheses if it stands for no call of the user's. What such a
 * frame awaits is shown in its place. */
static inline bool co__is_go_between(const char *name) { return *name == '('; }

/* The name from co_set_name, or else that of the job's coroutine. */
void co__see_job_name(co__reader *read, const struct co__job *job, char name[CO__TEXT_SIZE]);

/* The same for the job that a queued frame is part of, which is returned. If there is none, gives
 * null and the frame's own name. */
const struct co__job *co__name_queued(co_handle frame, char name[CO__TEXT_SIZE]);

#endif
