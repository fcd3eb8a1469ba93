/* signals.c: which hooked calls a signal interrupts.
 *
 * A handler runs at once, on whatever stack its thread is using. We note the signal and alert the
 * loop, which wakes the fibers whose calls it ends. Each call also looks before every wait, for any
 * signal since it began, so none is missed however it falls.
 *
 * Any of a thread's fibers may be the one that tests the handler's flag, and all have the same
 * pthread_self. So a signal is for all of them, unless we can tell whose it is.
 *
 * Hooks are off in a handler. It may have interrupted malloc or the runtime, so it must not suspend
 * the fiber that it finds itself on. */
#include "hook/hook.h"
#include "interpose/handlers.h"
#include "io/stream.h"
#include <sys/time.h>
#include <unistd.h>

CO__THREAD_LOCAL volatile uint64_t co__signals_caught;
CO__THREAD_LOCAL volatile unsigned co__handlers_running;

/* The last time that each signal was caught on this thread. */
static CO__THREAD_LOCAL volatile struct {
    uint64_t count : 63;              /* co__signals_caught, with it */
    uint64_t restarts : 1;            /* its handler has SA_RESTART */
    const struct co__fiber_job *only; /* the one that it is for, or null */
} caught[NSIG];

/* The fiber that set the process's alarm, or null; it may have ended, so it is only compared. And
 * the last of this thread's to set one, until it ends. */
static const struct co__fiber_job *alarm_setter;
static CO__THREAD_LOCAL const struct co__fiber_job *volatile own_alarm_setter;

/* The signal whose handler began last on this thread. */
static CO__THREAD_LOCAL volatile int last_handled;

bool co__may_interrupt(int number)
{
    switch (number) {
    /* Running code brings these on itself, so no thread that is blocked ever gets one. */
    case SIGPIPE:
    case SIGXFSZ:
    case SIGPROF:
    case SIGVTALRM:
    case SIGSEGV:
    case SIGBUS:
    case SIGFPE:
    case SIGILL:
    case SIGTRAP:
    case SIGSYS:
    /* These have no handler. */
    case SIGKILL:
    case SIGSTOP: return false;
    default: return number <= SIGSYS || number >= SIGRTMIN; /* glibc keeps those between */
    }
}

/* An alarm is a time limit for the fiber that set it, unless that has ended or waits in co_wait,
 * most likely for the fibers that do the work. */
static const struct co__fiber_job *addressee(int number)
{
    const struct co__fiber_job *job = own_alarm_setter;
    bool is_its_alarm =
        number == SIGALRM && job && job == __atomic_load_n(&alarm_setter, __ATOMIC_RELAXED);
    return is_its_alarm && (job->hooks_off || job == co__thread.fiber_job) ? job : NULL;
}

void co__before_handler(int number)
{
    co__handlers_running++;
    last_handled = number;
    if (co__thread.fiber_job)
        co__thread.fiber_job->hooks_off += CO__IN_HANDLER;
    if (!co__thread.serial || !co__may_interrupt(number) || co__signal_is_streamed(number))
        return;
    int errno_before = errno;
    struct sigaction action = {0};
    co__real_sigaction(number, NULL, &action);
    caught[number].only = addressee(number);
    caught[number].restarts = (action.sa_flags & SA_RESTART) != 0;
    caught[number].count = __atomic_add_fetch(&co__signals_caught, 1, __ATOMIC_RELAXED);
    co__watchers_alert();
    errno = errno_before;
}

void co__after_handler(void)
{
    struct co__fiber_job *job = co__thread.fiber_job;
    if (job && job->hooks_off >= CO__IN_HANDLER)
        job->hooks_off -= CO__IN_HANDLER;
    co__handlers_running -= co__handlers_running > 0;
}

/* From a handler, we take it to leave that, and any hook that the signal interrupted. */
void co__before_jump(bool restores_mask)
{
    (void)restores_mask;
    if (co__handlers_running && co__thread.fiber_job)
        co__thread.fiber_job->hooks_off &= CO__TURNED_OFF;
    co__handlers_running = 0;
}

void co__after_installing(void) {}

bool co__signal_ends_call(const struct co__fiber_job *job)
{
    const struct co__hooked_call *call = &job->call;
    for (int number = 1; number < NSIG; number++)
        if (caught[number].count > call->signals_before &&
            (call->never_restarts || !caught[number].restarts) &&
            (!caught[number].only || caught[number].only == job) &&
            !(call->mask && sigismember(call->mask, number) == 1))
            return true;
    return false;
}

/* Signals that it has restarted after are forgotten. One that should end it still does. */
void co__call_has_progress(void)
{
    struct co__fiber_job *job = co__thread.fiber_job;
    uint64_t so_far = co__signals_caught;
    if (!job->call.never_restarts && !co__is_interrupted(job))
        job->call.signals_before = so_far;
    job->call.never_restarts = true;
}

void co__signals_claim(uint64_t since)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (caught[number].count > since && sigismember(&blocked, number) == 1)
            caught[number].only = co__thread.fiber_job;
}

static void forget_setter(struct co__fiber_job *job)
{
    if (own_alarm_setter == job)
        own_alarm_setter = NULL;
}

/* Handlers set alarms too, so this must not allocate. The alarm's own does so for the same fiber.
 */
static void note_alarm(bool is_set)
{
    if (is_set && co__handlers_running && last_handled == SIGALRM)
        return;
    struct co__fiber_job *job = is_set && co__hooked() ? co__thread.fiber_job : NULL;
    if (job)
        job->on_end = forget_setter;
    own_alarm_setter = job;
    __atomic_store_n(&alarm_setter, job, __ATOMIC_RELAXED);
}

CO__DEFINE_NEXT(alarm)
CO__DEFINE_NEXT(ualarm)
CO__DEFINE_NEXT(setitimer)

CO__EXPORT unsigned alarm(unsigned seconds)
{
    note_alarm(seconds);
    return next_alarm()(seconds);
}

CO__EXPORT useconds_t ualarm(useconds_t us, useconds_t interval)
{
    note_alarm(us);
    return next_ualarm()(us, interval);
}

CO__EXPORT int setitimer(__itimer_which_t which, const struct itimerval *time,
                         struct itimerval *old)
{
    if (which == ITIMER_REAL)
        note_alarm(time && timerisset(&time->it_value));
    return next_setitimer()(which, time, old);
}
