/* op.c: runs the steps of I/O waits.
 *
 * An op takes its first steps on the thread that awaits it. If it has to park, it does so on one
 * poller: that of its own loop, or, on a pool or a user's executor, that of the service thread.
 * From then on only that poller's thread steps it. Any other thread that has news for it (it is
 * cancelled, its co_io is closed, its turn has come, its helper is done) leaves the news under the
 * guard and sends mail. So a co_io belongs to no thread, and nobody needs an idle loop's help. */
#include "core/as_task.h"
#include "io/stream.h"
#include "loop/loop.h"
#include <cawait/reader.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

enum state {
    RESERVED,    /* holds the turn of a write that await_ready began; `call` may have moved */
    IN_LINE,     /* behind another op in its lane */
    HANDED_OVER, /* has asked for something that its poller's thread has yet to start */
    IN_POLLER,
    BLOCKING, /* its waiter's thread is making the call */
    ON_HELPER,
    ABANDONED_ON_HELPER, /* the thread that destroys its waiter is blocked on the helper */
    HELPED,              /* that thread has left the answer */
    FINISHED
};

static co_guard *guard_of(struct co__op *op, co_io *io) { return io ? &io->guard : &op->guard; }

/* The op may be gone by now, since its waiter may have been woken on another thread. */
CO__INLINE void leave(co_io *io, co_guard *guard, co_guard_pass pass)
{
    if (io)
        co__io_leave(io, pass);
    else
        co_guard_leave(guard, pass);
}

/* Its thread has ended, or was left behind in the parent of a fork. */
static bool is_stranded(const struct co__op *op)
{
    return op->forks != co__forks || (op->state != FINISHED && co__poller_is_closed(op->poller));
}

static bool is_ours(const struct co__op *op)
{
    return is_stranded(op) || op->poller->thread == &co__thread;
}

static bool has_turn(struct co__op *op)
{
    return op->lane >= CO__UNORDERED || op->call->io->lanes[op->lane] == &op->turn;
}

static bool is_transfer(const struct co__op *op)
{
    return op->asked == CO__TRANSFER || op->asked == CO__INTAKE;
}

static void post(struct co__op *op)
{
    op->has_mail = true;
    co__poller_post(op->poller, &op->mail);
}

/* The plain read. It is here so that the functions that are given an op's type can be compiled for
 * it. */

static inline int64_t step_read(struct co__op *op, int answer)
{
    if (co__unlikely(!op->call->size || !op->call->data))
        return answer < 0 || !op->call->size ? answer : -EFAULT;
    return co__read_step(op, answer, op->call->data, op->call->size);
}

static void undo_read(struct co__op *op)
{
    struct co__io_call *call = op->call;
    if (call->result <= 0)
        return;
    if (call->io->kind != &co__file_kind || lseek(call->io->fd, -call->result, SEEK_CUR) < 0)
        co__io_unread(call->io, call->data, (size_t)call->result);
}

const struct co__op_type co__read_type = {.name = "co_read",
                                          .lane = CO__READING,
                                          .size = sizeof(struct co__op),
                                          .step = step_read,
                                          .undo = undo_read};

/* Helpers */

static void call_helped(void *argument)
{
    struct co__op *op = argument;
    op->helper_answer = op->helped(op);
}

int64_t co__ask_helper_or_discard(struct co__op *op, void (*function)(void *), void *argument,
                                  void (*discard)(void *))
{
    op->asked = CO__HELP;
    op->errand = (struct co__errand){function, argument, discard};
    op->helper_answer = 0;
    return CO__ASKED;
}

int64_t co__ask_helper(struct co__op *op, int (*function)(struct co__op *))
{
    op->helped = function;
    return co__ask_helper_or_discard(op, call_helped, op, NULL);
}

/* Is the running job all that this loop has, with no way for another thread to send it more? A
 * watchdog would take the wait for the job's own time. */
static bool is_alone(const co_loop *loop)
{
    const struct co__context *job = co__thread.context;
    bool is_only_job =
        job && job->kind == CO__JOB && loop->executor.jobs == &job->member && !job->member.next;
    bool has_timers = loop->wheel.levels || loop->fresh.next != &loop->fresh;
    return is_only_job && !has_timers && !loop->poller->pending && !co__loop_has_ready(loop) &&
           !loop->is_known && !loop->observe && !loop->received &&
           !__atomic_load_n(&loop->inbox, __ATOMIC_RELAXED);
}

/* An op that has parked counts as pending, so only co__io_suspend ever sees CO__BLOCKING. */
int64_t co__ask_disk(struct co__op *op, int (*function)(struct co__op *))
{
    if (op->is_remote || op->reason || !is_alone(co__thread.loop))
        return co__ask_helper(op, function);
    op->asked = CO__BLOCKING;
    op->helped = function;
    return CO__ASKED;
}

static int refuse(struct co__op *op, int error)
{
    if (op->asked == CO__HELP && op->errand.discard)
        op->errand.discard(op->errand.argument);
    return error;
}

static int start_work(struct co__op *op)
{
    int error = co__work_start(&op->work, &op->errand, op->poller, &op->mail);
    if (error)
        return refuse(op, error);
    op->state = ON_HELPER;
    op->has_mail = true;
    if (!op->is_remote)
        op->poller->helping++;
    return CO__PENDING;
}

static int end_work(struct co__op *op, enum co__patience patience)
{
    int outcome = co__work_end(op->work, patience);
    if (outcome == CO__PENDING)
        return CO__PENDING;
    if (!op->is_remote && !is_stranded(op))
        op->poller->helping--;
    return outcome ? op->reason : op->helper_answer;
}

/* Stepping */

static void on_answer(struct co__request *request, int answer);

CO__INLINE int start_request(struct co__op *op, const struct co__op_type *type)
{
    op->state = IN_POLLER;
    op->request.done = on_answer;
    return co__unlikely(type->start) ? type->start(op) : co__poller_start(op->poller, &op->request);
}

/* A pool's workers make their own system calls when they can, and so share that load. A poll loses
 * its serial because the edge that it is waiting for may pass before the mail arrives. */
static int hand_over(struct co__op *op)
{
    op->state = IN_POLLER;
    op->request.done = on_answer;
    if (co__poller_park(op->poller, &op->request))
        return CO__PENDING;
    int answer = is_transfer(op) ? co__request_try(&op->request) : CO__PENDING;
    if (answer != CO__PENDING)
        return answer;
    if (op->asked == CO__READINESS)
        op->request.serial = 0;
    op->state = HANDED_OVER;
    post(op);
    return CO__PENDING;
}

/* Starts what the step asked for. */
static int issue(struct co__op *op)
{
    if (op->reason)
        return refuse(op, op->reason);
    if (op->asked == CO__HELP)
        return start_work(op);
    if (op->asked == CO__BLOCKING) {
        op->state = BLOCKING;
        return CO__PENDING;
    }
    /* Otherwise a job with a very short timeout could be stopped before the kernel every time. */
    if (is_transfer(op) && op->call->io->was_stopped) {
        op->call->io->was_stopped = false;
        int answer = co__request_try(&op->request);
        if (answer != CO__PENDING)
            return answer;
    }
    return op->poller->thread == &co__thread ? start_request(op, op->call->type) : hand_over(op);
}

CO__INLINE bool is_plain_transfer(const struct co__op *op)
{
    return op->asked == CO__TRANSFER && !op->reason && !op->is_remote && !op->call->io->was_stopped;
}

static int take_in(struct co__op *op, int answer)
{
    op->asked = CO__READINESS;
    if (answer < 0 && (answer == op->reason || answer == -ENOMEM))
        return answer;
    op->call->io->kind->take_in(op->call->io, op->request.data, answer);
    return 0;
}

CO__INLINE void finish(struct co__op *op, int64_t result)
{
    op->call->result = (ssize_t)result;
    op->state = FINISHED;
}

/* Steps the op until it parks, or, giving true, finishes. */
CO__INLINE bool advance_as(struct co__op *op, int answer, const struct co__op_type *type)
{
    do {
        if (co__unlikely(op->asked == CO__INTAKE))
            answer = take_in(op, answer);
        int64_t result = type->step(op, answer);
        if (result != CO__ASKED) {
            finish(op, result);
            return true;
        }
        answer = co__likely(is_plain_transfer(op)) ? start_request(op, type) : issue(op);
    } while (answer != CO__PENDING);
    return false;
}

static bool advance(struct co__op *op, int answer)
{
    return advance_as(op, answer, op->call->type);
}

/* For an op that had parked, on its poller's thread. */
CO__INLINE void wake(struct co__op *op)
{
    if (co__unlikely(op->has_mail) && op->forks == co__forks)
        co__poller_recall(op->poller, &op->mail);
    if (!op->is_remote)
        co__poller_count_down(op->poller);
    if (op->waiter)
        co_wake(op->waiter);
}

static void carry_on(struct co__op *op, int answer)
{
    if (answer != CO__PENDING && advance(op, answer))
        wake(op);
}

static void on_answer(struct co__request *request, int answer)
{
    struct co__op *op = co__holder(request, struct co__op, request);
    co_io *io = op->call->io;
    co_guard *guard = guard_of(op, io);
    co_guard_pass pass = co_guard_enter(guard);
    if (co__likely(op->call->type == &co__read_type && op->asked == CO__TRANSFER)) {
        finish(op, answer);
        wake(op);
    } else {
        carry_on(op, answer);
    }
    leave(io, guard, pass);
}

static int withdraw(struct co__op *op)
{
    const struct co__op_type *type = op->call->type;
    if (op->forks != co__forks)
        return op->reason;
    if (is_transfer(op))
        op->call->io->was_stopped = true;
    int answer =
        type->withdraw ? type->withdraw(op) : co__poller_withdraw(op->poller, &op->request);
    /* Readiness takes nothing, so it is not worth acting on. */
    return answer == -ECANCELED || op->asked == CO__READINESS ? op->reason : answer;
}

/* Acts on whatever has changed for the op, on its poller's thread. */
static void settle(struct co__op *op)
{
    switch (op->state) {
    case IN_LINE:
        if (op->reason || has_turn(op))
            carry_on(op, op->reason);
        break;
    case HANDED_OVER: carry_on(op, issue(op)); break;
    case IN_POLLER:
        if (op->reason)
            carry_on(op, withdraw(op));
        break;
    case ON_HELPER:
        carry_on(op, end_work(op, op->reason ? CO__STOP_IF_ABLE : CO__LET_IT_RUN));
        break;
    case HELPED: carry_on(op, op->helper_answer); break;
    default: break;
    }
}

static void on_mail(struct co__mail *mail)
{
    struct co__op *op = co__holder(mail, struct co__op, mail);
    co_io *io = op->call->io;
    co_guard *guard = guard_of(op, io);
    co_guard_pass pass = co_guard_enter(guard);
    settle(op);
    leave(io, guard, pass);
}

static void tell(struct co__op *op)
{
    if (op->state == FINISHED || op->state == RESERVED || op->state == BLOCKING)
        return;
    if (is_ours(op))
        settle(op);
    else
        post(op);
}

bool co__op_is_at_work(const struct co__op *op)
{
    return op->state != FINISHED && !is_stranded(op);
}

void co__op_stop(struct co__op *op, int reason)
{
    if (!op->reason)
        op->reason = (int16_t)reason;
    tell(op);
}

/* Lanes */

/* A stranded op will never give up its turn, so it is moved aside. */
static void pass_turn(co_io *io, enum co__lane lane)
{
    while (io->lanes[lane] && is_stranded(co__op_at(io->lanes[lane]))) {
        struct co__links *stranded = co__links_take(&io->lanes[lane]);
        co__links_append(&io->lanes[CO__UNORDERED], stranded);
        co__op_at(stranded)->lane = CO__UNORDERED;
    }
    if (io->lanes[lane] && co__op_at(io->lanes[lane])->state == IN_LINE)
        tell(co__op_at(io->lanes[lane]));
}

static inline void join_lane(struct co__op *op, co_io *io)
{
    struct co__links *first = io->lanes[op->lane];
    if (co__unlikely(first) && op->lane != CO__UNORDERED && is_stranded(co__op_at(first)))
        pass_turn(io, op->lane);
    co__links_append(&io->lanes[op->lane], &op->turn);
}

static inline void leave_lane(struct co__op *op, co_io *io)
{
    bool was_first = io->lanes[op->lane] == &op->turn;
    co__links_remove(&io->lanes[op->lane], &op->turn);
    if (co__unlikely(io->lanes[op->lane]) && was_first && op->lane != CO__UNORDERED)
        pass_turn(io, op->lane);
}

/* The awaiter's hooks */

static inline int find_poller(struct co__poller **poller, bool *is_remote)
{
    co_loop *loop = co__loop_here();
    *is_remote = !loop;
    if (co__unlikely(!loop) && !(loop = co__loop_service()))
        return -EAGAIN;
    return co__loop_poller(loop, poller);
}

const char *co_io_backend(void)
{
    struct co__poller *poller;
    bool is_remote;
    return find_poller(&poller, &is_remote) == 0 ? poller->backend->name : NULL;
}

CO__INLINE void free_op(struct co__op *op, const struct co__op_type *type)
{
    if (co__unlikely(type->clean_up))
        type->clean_up(op);
    if (co__unlikely(op->is_remote))
        co__service_count_waits(-1);
    co__frame_free(op, type->size, CO__GRAIN);
}

CO__INLINE int new_op(struct co__io_call *call, const struct co__op_type *type)
{
    if (co_cancelled())
        return -ECANCELED;
    if (co__unlikely(!call->io && type->lane != CO__NO_IO))
        return -EBADF;
    struct co__poller *poller;
    bool is_remote;
    int error = find_poller(&poller, &is_remote);
    if (co__unlikely(error))
        return error;
    struct co__op *op = co__frame_alloc(type->size, CO__GRAIN);
    if (co__unlikely(!op))
        return -ENOMEM;

    op->mail = (struct co__mail){.deliver = on_mail};
    op->guard = (co_guard){0};
    op->call = call;
    op->poller = poller;
    op->progress = 0;
    op->reason = 0;
    op->state = IN_LINE;
    op->lane = (uint8_t)type->lane;
    op->asked = CO__NOTHING;
    op->forks = co__forks;
    op->is_remote = is_remote;
    op->has_mail = false;
    if (co__unlikely(type->size > sizeof *op))
        memset(op + 1, 0, type->size - sizeof *op);
    if (co__unlikely(type->prepare) && (error = type->prepare(op))) {
        co__frame_free(op, type->size, CO__GRAIN);
        return error;
    }
    if (co__unlikely(is_remote))
        co__service_count_waits(1);
    call->op = op;
    return 0;
}

/* No other write may come between the part that is sent and the rest. */
__attribute__((noinline)) static bool reserve_turn(struct co__io_call *call, size_t sent)
{
    if (new_op(call, &co__write_type) != 0)
        return false;
    call->op->state = RESERVED;
    call->op->progress = sent;
    join_lane(call->op, call->io);
    return true;
}

/* The most common wait of all needs no op. Unless it gives CO__UNTRIED, it stays in the guard. */
ssize_t co__io_write_begin(struct co__io_call *call)
{
    const co_loop *loop = co__thread.loop;
    co_io *io = call->io;
    if (!io || !call->size || call->size > CO__MOST_BYTES || co__thread.budget < CO__COST_SYSCALL ||
        (loop && loop->poller && loop->poller->batches) || co_cancelled())
        return CO__UNTRIED;
    co_guard_pass pass = co_guard_enter(&io->guard);
    if (io->kind != &co__socket_kind || io->lanes[CO__WRITING] || io->is_closed) {
        co_guard_leave(&io->guard, pass);
        return CO__UNTRIED;
    }
    co__thread.budget -= CO__COST_SYSCALL;
    call->number = pass;
    return co__send(io->fd, call->data, call->size);
}

bool co__io_write_end(struct co__io_call *call, ssize_t count)
{
    int sent = co__transferred(count);
    bool is_over = sent != CO__PENDING;
    if (co__unlikely(sent > 0 && (size_t)sent < call->size))
        is_over = !reserve_turn(call, (size_t)sent);
    co_guard_leave(&call->io->guard, (co_guard_pass)call->number);
    call->result = (ssize_t)co__written(sent, call->size);
    return is_over;
}

static bool refuse_call(struct co__io_call *call, co_handle waiter, int error)
{
    co__io_drop(call);
    call->result = error;
    if (error == -ECANCELED || !co__must_yield(CO__COST_SYSCALL))
        return false;
    co_wake(waiter); /* so that a loop that only tries again lets others free something */
    return true;
}

/* Any other result would invite the waiter to go on using a co_io that is about to be freed. */
static void tell_of_close(struct co__op *op)
{
    if (op->state != FINISHED || op->reason == -ECANCELED)
        return;
    if (op->call->type->undo)
        op->call->type->undo(op);
    op->call->result = -EBADF;
}

/* Makes the calls that the op asks of this thread. Called and returns inside the guard. */
__attribute__((noinline)) static co_guard_pass block(struct co__op *op, co_guard *guard,
                                                     co_guard_pass pass)
{
    while (op->state == BLOCKING) {
        co_guard_leave(guard, pass);
        int answer;
        do
            answer = op->helped(op);
        while (answer == -EINTR);
        pass = co_guard_enter(guard);
        advance(op, answer);
    }
    if (op->call->io && op->call->io->is_closed)
        tell_of_close(op);
    return pass;
}

CO__INLINE bool suspend_as(struct co__io_call *call, co_handle waiter,
                           const struct co__op_type *type)
{
    int error = call->op ? 0 : new_op(call, type);
    if (co__unlikely(error))
        return refuse_call(call, waiter, error);
    struct co__op *op = call->op;
    co_io *io = call->io;
    co_guard *guard = guard_of(op, io);
    co_guard_pass pass = co_guard_enter(guard);
    if (io && co__likely(op->state != RESERVED))
        join_lane(op, io);
    if (io && co__unlikely(io->is_closed))
        op->reason = -EBADF;
    op->state = IN_LINE;
    op->call = call;
    op->waiter = waiter;
    if (has_turn(op) || op->reason)
        advance_as(op, op->reason, type);
    if (co__unlikely(op->state == BLOCKING))
        pass = block(op, guard, pass);
    if (op->state != FINISHED) {
        if (!op->is_remote)
            op->poller->pending++;
        leave(io, guard, pass);
        return true;
    }
    if (co__must_yield(CO__COST_SYSCALL)) {
        leave(io, guard, pass);
        co_wake(waiter);
        return true;
    }
    if (io)
        leave_lane(op, io);
    leave(io, guard, pass);
    free_op(op, type);
    call->op = NULL;
    return false;
}

__attribute__((noinline)) static bool suspend_any(struct co__io_call *call, co_handle waiter)
{
    return suspend_as(call, waiter, call->type);
}

bool co__io_suspend(struct co__io_call *call, co_handle waiter)
{
    if (call->type == &co__read_type && call->io && !call->op)
        return suspend_as(call, waiter, &co__read_type);
    return suspend_any(call, waiter);
}

/* Is it a plain read that has ended with nobody else on its co_io? */
CO__INLINE bool release_quickly(struct co__io_call *call)
{
    struct co__op *op = call->op;
    co_io *io = call->io;
    if (call->type != &co__read_type || !co__guard_enter_biased(&io->guard))
        return false;
    bool is_alone = !io->is_closed && op->turn.next == &op->turn && op->lane == CO__READING;
    if (co__likely(is_alone))
        io->lanes[CO__READING] = NULL;
    co_guard_leave(&io->guard, CO__GUARD_BIASED);
    if (co__likely(is_alone)) {
        call->op = NULL;
        free_op(op, &co__read_type);
    }
    return is_alone;
}

__attribute__((noinline)) static void release_any(struct co__io_call *call)
{
    struct co__op *op = call->op;
    co_io *io = call->io;
    co_guard *guard = guard_of(op, io);
    co_guard_pass pass = co_guard_enter(guard); /* also waits for whoever woke us to let go */
    if (io && co__unlikely(io->is_closed))
        tell_of_close(op);
    if (io)
        leave_lane(op, io);
    leave(io, guard, pass);
    free_op(op, call->type);
    call->op = NULL;
}

void co__io_release(struct co__io_call *call)
{
    if (!release_quickly(call))
        release_any(call);
}

void co__io_cancel(struct co__io_call *call)
{
    if (!call->op)
        return;
    co_io *io = call->io;
    co_guard *guard = guard_of(call->op, io);
    co_guard_pass pass = co_guard_enter(guard);
    co__op_stop(call->op, -ECANCELED);
    leave(io, guard, pass);
}

struct receipt {
    struct co__mail mail;
    sem_t delivered;
};

static void sign(struct co__mail *mail) { sem_post(&((struct receipt *)mail)->delivered); }

/* Returns once the poller's thread has dealt with all the mail sent so far. */
static void await_delivery(struct co__poller *poller)
{
    struct receipt receipt = {.mail.deliver = sign};
    sem_init(&receipt.delivered, 0, 0);
    co__poller_post(poller, &receipt.mail);
    while (sem_wait(&receipt.delivered) != 0)
        continue;
    sem_destroy(&receipt.delivered);
}

void co__io_abandon(struct co__io_call *call)
{
    struct co__op *op = call->op;
    if (!op)
        return;
    co_guard *guard = guard_of(op, call->io);
    co_guard_pass pass = co_guard_enter(guard);
    if (op->state != FINISHED && !op->is_remote && !is_ours(op))
        co__fatal("destroyed a coroutine that waits for I/O on another thread's loop");
    op->waiter = NULL;
    op->reason = -ECANCELED;
    if (op->state == ON_HELPER && !op->errand.discard) {
        op->state = ABANDONED_ON_HELPER;
        leave(call->io, guard, pass); /* nobody else should have to block too */
        op->helper_answer = end_work(op, CO__STOP_OR_BLOCK);
        pass = co_guard_enter(guard);
        op->state = HELPED;
    }
    tell(op);
    if (op->state != FINISHED) {
        leave(call->io, guard, pass);
        await_delivery(op->poller);
        pass = co_guard_enter(guard);
    }
    if (call->type->undo)
        call->type->undo(op);
    leave(call->io, guard, pass);
    co__io_release(call);
}

void co__io_drop(struct co__io_call *call)
{
    if (call->op)
        co__io_release(call);
    else if (call->type->refuse)
        call->type->refuse(call);
}

CO__DEFINE_OWNING_AS_TASK(co__io_wait_as_task, co_io_wait, int, co_io_wait_await_cancel,
                          co_io_wait_await_abandon, NULL, co_io_wait_await_discard);
CO__DEFINE_OWNING_AS_TASK(co__io_transfer_as_task, co_io_transfer, ssize_t,
                          co_io_transfer_await_cancel, co_io_transfer_await_abandon, NULL,
                          co_io_transfer_await_discard);
CO__DEFINE_AS_TASK(co__reader_as_task, co_reader_wait, ssize_t, co_reader_wait_await_cancel,
                   co_reader_wait_await_abandon, NULL);
