/* poller.h: where a thread sleeps, and how it asks the kernel about descriptors.
 *
 * A poller belongs to the thread that opened it; other threads may only wake it, send it mail, or,
 * if it is shared, park a read. It has one of two back ends, io_uring or epoll, and nothing above
 * this file asks which.
 *
 * The kernel holds nothing of ours between requests: it reads no data ahead, and a request can be
 * withdrawn on the spot. So a descriptor can move to another thread or process at any time, and a
 * buffer can be freed as soon as its request is withdrawn. */
#ifndef CO_LOOP_POLLER_H
#define CO_LOOP_POLLER_H

#include "loop/links.h"
#include <cawait/guard.h>
#include <errno.h>
#include <sys/socket.h>

/* In place of an answer: it will come later. No errno value or count is this low. */
enum { CO__PENDING = -0x10000 };

/* One transfer moves at most this much, so that its count fits an int. */
enum { CO__MOST_BYTES = 1 << 30 };

enum co__verb {
    CO__POLL, /* answers with those of `events` that hold, or POLLERR or POLLHUP */
    CO__RECV, /* recv on a stream socket; if `data` is null, into a block from malloc */
    CO__SEND  /* send on a stream socket, perhaps of only a part */
};

/* For these kinds of stream socket, a short read can show that there was no more. */
enum co__family { CO__OTHER_FAMILY, CO__TCP, CO__UNIX };

struct co__request {
    struct co__links links; /* the poller's */
    void (*done)(struct co__request *, int answer);
    void *data;
    /* Names the open file behind `fd` for as long as the process lives, which lets a back end
     * remember it. A poll that has one must directly follow an EAGAIN on the same thread; or
     * else have the family CO__TCP and follow a short read.
     * 0 is for a descriptor that could be closed behind our back. */
    uint64_t serial;
    int fd;
    unsigned size;
    int answer;    /* the poller's */
    unsigned slot; /* the back end's, as is `stage` */
    uint8_t stage;
    uint16_t events;
    uint8_t verb;
    uint8_t family;
};

static inline bool co__follows_short_read(const struct co__request *request)
{
    return request->verb == CO__POLL && request->family == CO__TCP && request->serial;
}

/* A call that another thread asks for. */
struct co__mail {
    struct co__links links; /* under the poller's guard */
    void (*deliver)(struct co__mail *);
};

struct co__poller {
    const struct co__backend *backend; /* null once closed */
    size_t pending;                    /* I/O waits that this poller will finish */
    size_t helping;     /* those of them that are on a helper thread, and will end by themselves */
    const void *thread; /* its owner's co__thread */
    struct co__links *answered; /* requests whose `done` is yet to be called */
    unsigned last_answers;      /* how many the last poll had */
    int doorbell;               /* an eventfd that the back end watches for edges; never read */
    bool rung;                  /* set by the back end */
    bool is_shared;             /* set before any other thread has it */
    bool is_forced;             /* CAWAIT_BACKEND named the back end */
    bool batches; /* set by the back end while a send is cheaper as a request than at once */
    co_guard guard;
    struct co__links *mail;
    bool
        is_looking; /* for mail, so a sender clears this and need not ring; changed under `guard` */
    bool expects_mail; /* from a thread that is running now, so the next poll looks before it sleeps
                        */
};

struct co__backend {
    const char *name;
    size_t size; /* of its state, which starts with the poller */
    int (*open)(struct co__poller *);
    /* Gives the answer, or CO__PENDING and later passes it to co__poller_answer. */
    int (*start)(struct co__poller *, struct co__request *);
    bool (*park)(struct co__poller *, struct co__request *);
    /* Sees to it that a pending request is answered now, with -ECANCELED if it has done nothing. */
    void (*withdraw)(struct co__poller *, struct co__request *);
    void (*wait)(struct co__poller *, int64_t timeout_ns);
    int (*descriptor)(struct co__poller *);
    /* Changes nothing that the parent of a fork can see. */
    void (*close)(struct co__poller *);
};

extern const struct co__backend co__uring, co__epoll;

/* Opens the back end that CAWAIT_BACKEND names, or else the first that works. */
int co__poller_open(struct co__poller **poller);

/* Both free the poller. The second is for the child of a fork. Waits that are still pending never
 * finish, but any thread may then withdraw them. */
void co__poller_close(struct co__poller *poller);
void co__poller_forget(struct co__poller *poller);

static inline bool co__poller_is_closed(const struct co__poller *poller)
{
    return !__atomic_load_n(&poller->backend, __ATOMIC_ACQUIRE);
}

/* Sleeps until something happens or the time is up (negative: never), then calls back for every
 * request that has been answered and delivers the mail. */
void co__poller_poll(struct co__poller *poller, int64_t timeout_ns);

/* From any thread: ends the poll in progress, or else the next. */
void co__poller_wake(struct co__poller *poller);

/* For sleeping in another loop: a descriptor that is readable when a poll has work to do.
 * Flush before each sleep. */
int co__poller_fd(struct co__poller *poller);
void co__poller_flush(struct co__poller *poller);

/* Gives the answer, or CO__PENDING, after which a poll calls `done` once. */
static inline int co__poller_start(struct co__poller *poller, struct co__request *request)
{
    request->answer = CO__PENDING;
    return poller->backend->start(poller, request);
}

/* From any thread: starts a read if the poller is sure to hear of its bytes, and so need not be
 * woken. If false, nothing has happened. */
static inline bool co__poller_park(struct co__poller *poller, struct co__request *request)
{
    request->answer = CO__PENDING;
    return poller->is_shared && request->verb == CO__RECV && poller->backend->park(poller, request);
}

/* Ends a pending request without calling `done`. Gives its answer, or -ECANCELED if it had done
 * nothing. */
CO_API int co__poller_withdraw(struct co__poller *poller, struct co__request *request);

/* From any thread. Mail that is already on its way is delivered only once. */
void co__poller_post(struct co__poller *poller, struct co__mail *mail);
/* Takes mail back, if it has not been delivered. */
void co__poller_recall(struct co__poller *poller, struct co__mail *mail);

/* One wait fewer is pending. The last wait on a closed poller frees it. */
CO_API void co__poller_count_down_closed(struct co__poller *poller);

static inline void co__poller_count_down(struct co__poller *poller)
{
    if (co__unlikely(co__poller_is_closed(poller)))
        co__poller_count_down_closed(poller);
    else
        poller->pending--;
}

/* Transfers that never block. As answers, they give CO__PENDING in place of -EAGAIN. */

static inline int co__transferred(ssize_t count)
{
    if (co__likely(count >= 0))
        return (int)count;
    return errno == EAGAIN ? CO__PENDING : -errno;
}

static inline ssize_t co__send(int fd, const void *data, size_t size)
{
    return send(fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static inline int co__receive(const struct co__request *request, void *buffer)
{
    return co__transferred(recv(request->fd, buffer, request->size, MSG_DONTWAIT));
}

int co__request_receive_anew(struct co__request *request);

CO__INLINE int co__request_try(struct co__request *request)
{
    if (request->verb == CO__SEND)
        return co__transferred(co__send(request->fd, request->data, request->size));
    return request->data ? co__receive(request, request->data) : co__request_receive_anew(request);
}

/* For the back ends. */
static inline void co__poller_answer(struct co__poller *poller, struct co__request *request,
                                     int answer)
{
    request->answer = answer;
    co__links_append(&poller->answered, &request->links);
}

#endif
