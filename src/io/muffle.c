/* muffle.c: keeps from this thread the signal that a failing write raises. */
#include "io/stream.h"
#include <signal.h>

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

struct co__muffled co__muffle(int number)
{
    sigset_t set = only(number), before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    struct co__muffled state = {.number = number, .was_blocked = sigismember(&before, number)};
    state.was_pending = state.was_blocked && sigpending(&set) == 0 && sigismember(&set, number);
    return state;
}

/* A call that stops part-way because the reader has gone raises the signal too. */
ssize_t co__unmuffle(struct co__muffled before, ssize_t count, size_t wanted)
{
    int error = errno;
    sigset_t set = only(before.number);
    if ((count < 0 ? error == EPIPE || error == EFBIG : (size_t)count < wanted) &&
        !before.was_pending)
        sigtimedwait(&set, NULL, &(struct timespec){0});
    if (!before.was_blocked)
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    errno = error;
    return count;
}
