/* foreign.c: waits for descriptors and blocking functions that belong to other code. */
#include "io/stream.h"
#include <cawait/foreign.h>
#include <stdlib.h>
#include <time.h>

/* What poll(2) reports unasked. */
enum { ALWAYS = POLLERR | POLLHUP | POLLNVAL };

static int64_t step_ready(struct co__op *op, int answer)
{
    if (answer || op->call->number < 0)
        return answer ? answer : -EBADF;
    return co__ask_poll(op, (int)op->call->number, 0, (int)op->call->size & ~ALWAYS);
}

const struct co__op_type co__ready_type = {
    .name = "co_ready", .lane = CO__NO_IO, .size = sizeof(struct co__op), .step = step_ready};

/* co_poll has a request for each descriptor. The first to be answered withdraws the rest. */

struct member {
    struct co__request request;
    struct poll_op *poll;
    bool is_pending;
};

struct poll_op {
    struct co__op op;
    struct member *members;
    int ready, error;
};

static void note(struct member *member, int answer)
{
    struct poll_op *self = member->poll;
    member->is_pending = answer == CO__PENDING;
    if (answer == -EBADF)
        answer = POLLNVAL;
    if (answer > 0) {
        ((struct pollfd *)self->op.call->data)[member - self->members].revents = (short)answer;
        self->ready++;
    } else if (answer != CO__PENDING && answer != -ECANCELED) {
        self->error = answer;
    }
}

static int withdraw_members(struct co__op *op)
{
    struct poll_op *self = (struct poll_op *)op;
    for (struct member *member = self->members; member < self->members + op->call->size; member++)
        if (member->is_pending)
            note(member, co__poller_withdraw(op->poller, &member->request));
    return self->ready ? self->ready : self->error;
}

static void on_answer(struct co__request *request, int answer)
{
    struct member *member = (struct member *)request;
    struct co__op *op = &member->poll->op;
    note(member, answer);
    op->request.done(&op->request, withdraw_members(op));
}

static int start_members(struct co__op *op)
{
    struct poll_op *self = (struct poll_op *)op;
    struct pollfd *fds = op->call->data;
    for (size_t i = 0; i < op->call->size; i++) {
        struct member *member = &self->members[i];
        *member = (struct member){.poll = self,
                                  .request = {.done = on_answer,
                                              .verb = CO__POLL,
                                              .fd = fds[i].fd,
                                              .events = (uint16_t)(fds[i].events & ~ALWAYS)}};
        fds[i].revents = 0;
        if (fds[i].fd >= 0)
            note(member, co__poller_start(op->poller, &member->request));
    }
    return self->ready || self->error ? withdraw_members(op) : CO__PENDING;
}

static int64_t step_poll(struct co__op *op, int answer)
{
    if (op->asked == CO__NOTHING)
        return answer ? answer : co__ask_poll(op, -1, 0, 0);
    /* A back end may hold back news of the other descriptors for its next turn. */
    if (answer > 0 && op->call->size > 1) {
        int count = poll(op->call->data, op->call->size, 0);
        if (count > 0)
            return count;
        ((struct poll_op *)op)->ready = 0;
        return co__ask_poll(op, -1, 0, 0);
    }
    return answer;
}

static int prepare_poll(struct co__op *op)
{
    struct poll_op *self = (struct poll_op *)op;
    self->members = calloc(op->call->size + 1, sizeof *self->members);
    return self->members ? 0 : -ENOMEM;
}

static void clean_up_poll(struct co__op *op) { free(((struct poll_op *)op)->members); }

const struct co__op_type co__poll_type = {.name = "co_poll",
                                          .lane = CO__NO_IO,
                                          .size = sizeof(struct poll_op),
                                          .step = step_poll,
                                          .prepare = prepare_poll,
                                          .clean_up = clean_up_poll,
                                          .start = start_members,
                                          .withdraw = withdraw_members};

/* Blocking functions */

/* The result travels apart from the answer, since it may be any int at all. */
static int call_function(struct co__op *op)
{
    int (*function)(void *) = (int (*)(void *))(intptr_t)op->call->number;
    op->progress = (unsigned)function(op->call->data);
    return 0;
}

static int64_t step_blocking(struct co__op *op, int answer)
{
    if (answer < 0)
        return answer;
    return op->asked ? (int)(unsigned)op->progress : co__ask_helper(op, call_function);
}

const struct co__op_type co__blocking_type = {
    .name = "co_blocking", .lane = CO__NO_IO, .size = sizeof(struct co__op), .step = step_blocking};

typedef void procedure(void *);

static void discard(struct co__io_call *call) { ((procedure *)call->size)(call->data); }

static int64_t step_or_discard(struct co__op *op, int answer)
{
    const struct co__io_call *call = op->call;
    if (op->asked)
        return answer;
    return co__ask_helper_or_discard(op, (procedure *)(intptr_t)call->number, call->data,
                                     (procedure *)call->size);
}

static void undo_or_discard(struct co__op *op)
{
    if (op->call->result == 0)
        discard(op->call);
}

const struct co__op_type co__blocking_or_discard_type = {.name = "co_blocking_or_discard",
                                                         .lane = CO__NO_IO,
                                                         .size = sizeof(struct co__op),
                                                         .step = step_or_discard,
                                                         .undo = undo_or_discard,
                                                         .refuse = discard};

static void sleep_ms(void *ms) { nanosleep(&(struct timespec){0, (intptr_t)ms * 1000000}, NULL); }
static void nothing(void *ms) { (void)ms; }

/* Not a timer: the pause is for the kernel's sake, so a virtual clock must not skip it. */
int64_t co__ask_pause(struct co__op *op, int ms)
{
    return co__ask_helper_or_discard(op, sleep_ms, (void *)(intptr_t)ms, nothing);
}
