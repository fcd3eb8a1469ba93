/* op.h: the machine behind every I/O wait.
 *
 * A kind of wait is one function, its step. A step does what it can without blocking, and either
 * gives the result or asks for one thing: a transfer, readiness, or a call on a helper thread. It
 * is then stepped again with the answer. Cancelling and closing reach it as error answers, so each
 * step cleans up in one place. Queueing, threads and back ends are op.c's business. */
#ifndef CO_IO_OP_H
#define CO_IO_OP_H

#include "io/helper.h"
#include <cawait/io_wait.h>

/* What a step returns when it has asked for something. */
#define CO__ASKED INT64_MIN

/* A co_io's queues. In the first two only the oldest op is at work. */
enum co__lane { CO__READING, CO__WRITING, CO__UNORDERED, CO__LANES, CO__NO_IO = CO__LANES };

/* An intake is a receive for a kind's own use, which the step sees as readiness. */
enum co__asked { CO__NOTHING, CO__READINESS, CO__INTAKE, CO__TRANSFER, CO__HELP, CO__BLOCKING };

struct co__op;

struct co__span {
    void *data;
    size_t size;
};

struct co__op_type {
    const char *name; /* of the public call; first, where loop/inspect.c looks for it */
    enum co__lane lane;
    size_t size; /* of a struct that starts with the op; the rest starts zeroed */
    /* Runs under the op's guard, on any thread. The first answer is 0, or an error. After
     * -ECANCELED or -EBADF, whatever it asks for is refused with the same. */
    int64_t (*step)(struct co__op *op, int answer);
    /* Optional, under the guard: nobody will see this result, so give back what it took. */
    void (*undo)(struct co__op *op);
    /* Optional, outside the guard: the first and last things that happen. If `prepare` fails, that
     * is the result, and nothing else is called. */
    int (*prepare)(struct co__op *op);
    void (*clean_up)(struct co__op *op);
    /* Optional: the call gets no op: it is cancelled already, dropped, or there is no memory. */
    void (*refuse)(struct co__io_call *call);
    /* Optional: these stand in for co__poller_start and co__poller_withdraw. */
    int (*start)(struct co__op *op);
    int (*withdraw)(struct co__op *op);
};

struct co__op {
    union {
        struct co__request request;
        struct {
            struct co__errand errand;
            int (*helped)(struct co__op *);
            int helper_answer;
            struct co__work *work;
            struct co__span span; /* for `helped`, if it needs one */
        };
    };
    struct co__mail mail;
    union {
        struct co__links turn; /* in a lane of its co_io, whose guard is the op's */
        co_guard guard;        /* if it has no co_io */
    };
    struct co__io_call *call;
    co_handle waiter;          /* null: wake nobody */
    struct co__poller *poller; /* once the op is parked, only this one's thread finishes it */
    size_t progress;           /* the step's */
    int16_t reason;            /* why it must stop: -ECANCELED, -EBADF, or 0 */
    uint8_t state, lane, asked;
    uint8_t forks;  /* co__forks when it began */
    bool is_remote; /* its waiter does not run on the poller's thread */
    bool has_mail;
};

static inline size_t co__at_most(size_t size, size_t most) { return size < most ? size : most; }

/* The result of a transfer that stops here: its count so far, or else the error. */
static inline int64_t co__progress_or(const struct co__op *op, int64_t error)
{
    return op->progress && error != CO__ASKED ? (int64_t)op->progress : error;
}

/* Asks for readiness. `serial` is as in struct co__request. */
static inline int64_t co__ask_poll(struct co__op *op, int fd, uint64_t serial, int events)
{
    op->asked = CO__READINESS;
    op->request.verb = CO__POLL;
    op->request.fd = fd;
    op->request.serial = serial;
    op->request.events = (uint16_t)events;
    op->request.family = CO__OTHER_FAMILY;
    return CO__ASKED;
}

/* Asks a helper thread for function(op), which may use the op and its call, and gives the answer.
 */
int64_t co__ask_helper(struct co__op *op, int (*function)(struct co__op *));

/* The same for a call that is usually quick, but may wait for a disk. If this thread has nothing
 * else to do, it makes the call itself, outside the guard, and with its own signal mask. */
int64_t co__ask_disk(struct co__op *op, int (*function)(struct co__op *));

/* co__ask_helper for function(argument), which need not be waited for. The answer is 0; or an
 * error, and then discard(argument) is called once the function is not running. */
int64_t co__ask_helper_or_discard(struct co__op *op, void (*function)(void *), void *argument,
                                  void (*discard)(void *));

/* Asks for a delay of under a second, where the kernel offers no event to wait for. */
int64_t co__ask_pause(struct co__op *op, int ms);

/* For co_close, under the guard of the op's co_io. */
void co__op_stop(struct co__op *op, int reason);
bool co__op_is_at_work(const struct co__op *op);

static inline struct co__op *co__op_at(struct co__links *turn)
{
    return co__holder(turn, struct co__op, turn);
}

#endif
