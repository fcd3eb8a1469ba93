/* signal.c: signals as a stream. A handler writes each signal's number to its subscribers' pipes.
 *
 * signalfd would need the signal blocked in every thread, including those made before us or by
 * other libraries, and children would inherit the mask. */
#include "io/stream.h"
#include <cawait/process.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

struct subscriber {
    struct subscriber *next; /* handlers read the list with no lock */
    sigset_t signals;
    co_io *writer;
};

static co_guard guard; /* over all changes to what follows */
static struct subscriber *subscribers;
static struct {
    int count;
    struct sigaction before;
} caught[NSIG];
static int handlers_running;

bool co__signal_is_streamed(int number)
{
    return __atomic_load_n(&caught[number].count, __ATOMIC_RELAXED);
}

static void on_signal(int number)
{
    int saved_errno = errno;
    unsigned char byte = (unsigned char)number;
    __atomic_fetch_add(&handlers_running, 1, __ATOMIC_SEQ_CST);
    for (struct subscriber *at = __atomic_load_n(&subscribers, __ATOMIC_SEQ_CST); at;
         at = __atomic_load_n(&at->next, __ATOMIC_SEQ_CST))
        if (sigismember(&at->signals, number) && write(at->writer->fd, &byte, 1) < 0)
            continue; /* the pipe is full of signals that nobody has asked for */
    __atomic_fetch_sub(&handlers_running, 1, __ATOMIC_SEQ_CST);
    errno = saved_errno;
}

static void forget_parent(void)
{
    for (int number = 1; number < NSIG; number++) {
        if (caught[number].count)
            sigaction(number, &caught[number].before, NULL);
        caught[number].count = 0;
    }
    for (; subscribers; subscribers = subscribers->next)
        sigemptyset(&subscribers->signals);
    guard = (co_guard){0};
    handlers_running = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

static void subscribe(struct subscriber *self)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    co_guard_pass pass = co_guard_enter(&guard);
    self->next = subscribers;
    __atomic_store_n(&subscribers, self, __ATOMIC_SEQ_CST);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&self->signals, number) == 1 &&
            __atomic_fetch_add(&caught[number].count, 1, __ATOMIC_RELAXED) == 0)
            sigaction(number, &action, &caught[number].before);
    co_guard_leave(&guard, pass);
}

static void unsubscribe(co_io *io)
{
    struct subscriber *self = io->state, **link = &subscribers;
    co_guard_pass pass = co_guard_enter(&guard);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&self->signals, number) == 1 &&
            __atomic_sub_fetch(&caught[number].count, 1, __ATOMIC_RELAXED) == 0)
            sigaction(number, &caught[number].before, NULL);
    while (*link && *link != self)
        link = &(*link)->next;
    if (*link)
        __atomic_store_n(link, self->next, __ATOMIC_SEQ_CST);
    co_guard_leave(&guard, pass);
    while (__atomic_load_n(&handlers_running, __ATOMIC_SEQ_CST))
        sched_yield();
    co_close(self->writer);
    free(self);
}

static int64_t read_signals(struct co__op *op, void *buffer, size_t size)
{
    return co__pipe_kind.read(op, buffer, size);
}

static int64_t refuse_write(struct co__op *op, const void *data, size_t size)
{
    (void)op, (void)data, (void)size;
    return -EBADF;
}

static const struct co__kind signal_kind = {
    .read = read_signals, .write = refuse_write, .close = unsubscribe};

/* Returning from the handler of a fault would only repeat it. */
static bool can_catch(int number)
{
    return number != SIGKILL && number != SIGSTOP && number != SIGSEGV && number != SIGBUS &&
           number != SIGFPE && number != SIGILL;
}

int co__signals_open(co_io **signals, ...)
{
    *signals = NULL;
    sigset_t set;
    sigemptyset(&set);
    bool is_valid = true;
    va_list numbers;
    va_start(numbers, signals);
    for (int number; (number = va_arg(numbers, int));)
        is_valid = is_valid && can_catch(number) && sigaddset(&set, number) == 0;
    va_end(numbers);
    if (!is_valid)
        return -EINVAL;

    struct subscriber *self = malloc(sizeof *self);
    int error = self ? co_pipe(signals, &self->writer) : -ENOMEM;
    if (error) {
        free(self);
        return error;
    }
    self->signals = set;
    (*signals)->kind = &signal_kind;
    (*signals)->state = self;
    subscribe(self);
    return 0;
}

static int64_t step(struct co__op *op, int answer)
{
    if (op->call->io->kind != &signal_kind)
        return -EINVAL;
    unsigned char byte = 0;
    int64_t count = co__read_step(op, answer, &byte, 1);
    return count == 1 ? byte : count;
}

static void undo(struct co__op *op)
{
    if (op->call->result > 0)
        co__io_unread(op->call->io, &(unsigned char){(unsigned char)op->call->result}, 1);
}

const struct co__op_type co__signal_type = {.name = "co_signal_next",
                                            .lane = CO__READING,
                                            .size = sizeof(struct co__op),
                                            .step = step,
                                            .undo = undo};
