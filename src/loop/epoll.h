/* epoll.h: the epoll back end's state, which the io_uring back end builds on. */
#ifndef CO_LOOP_EPOLL_H
#define CO_LOOP_EPOLL_H

#include "loop/poller.h"

struct co__epoll_state {
    struct co__poller poller;
    int fd;
    bool coarse;               /* there is no epoll_pwait2 */
    struct co__watch *watches; /* by descriptor */
    size_t capacity;
    struct co__links *fresh; /* polls that are not registered yet */
    unsigned fresh_count;
    bool is_watched; /* the thread sleeps elsewhere, on `fd`, so nothing may stay fresh */
};

/* Sets is_watched, drops every registration, and gives the pending requests as a queue, unanswered.
 */
struct co__links *co__epoll_hand_over(struct co__poller *poller);

#endif
