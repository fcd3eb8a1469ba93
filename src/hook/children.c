/* children.c: waiting for child processes. */
#include "hook/hook.h"
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

const char co__hook_children_c;

/* A pidfd tells of one child's exit and nothing else. For the rest there is only SIGCHLD, which
 * belongs to the program, so we look from time to time. */
static int wait_for_news(pid_t only_exit_of, unsigned *rounds)
{
    static const co_fiber_key key = {co__close_held};
    int fd = only_exit_of > 0 && !*rounds ? (int)syscall(SYS_pidfd_open, only_exit_of, 0) : -1;
    if (co__job_hold(&key, fd) < 0)
        return co__wait_a_little(-1, rounds, CO__NEVER);
    int result = co__wait_watched(co_as_task(co_ready(fd, POLLIN)), -1);
    co__job_memory_free(&key);
    *rounds += result > 0; /* a tracer may hold it back for a while yet */
    return result;
}

static pid_t wait_for_child(pid_t pid, int *status, int options, struct rusage *usage)
{
    for (unsigned rounds = 0;;) {
        pid_t found = (pid_t)co__result_of(wait4(pid, status, options | WNOHANG, usage));
        if (found != 0 || (options & WNOHANG))
            return found;
        int result = wait_for_news(options & (WUNTRACED | WCONTINUED) ? 0 : pid, &rounds);
        if (result < 0)
            return result;
    }
}

CO__HOOK(pid_t, wait, (int *status), (status)) { return wait_for_child(-1, status, 0, NULL); }

CO__HOOK(pid_t, waitpid, (pid_t pid, int *status, int options), (pid, status, options))
{
    return wait_for_child(pid, status, options, NULL);
}

CO__HOOK(pid_t, wait3, (int *status, int options, struct rusage *usage), (status, options, usage))
{
    return wait_for_child(-1, status, options, usage);
}

CO__HOOK(pid_t, wait4, (pid_t pid, int *status, int options, struct rusage *usage),
         (pid, status, options, usage))
{
    return wait_for_child(pid, status, options, usage);
}

CO__HOOK(int, waitid, (idtype_t kind, id_t id, siginfo_t *info, int options),
         (kind, id, info, options))
{
    siginfo_t unwanted;
    info = info ? info : &unwanted;
    bool is_one_exit = kind == P_PID && !(options & (WSTOPPED | WCONTINUED));
    for (unsigned rounds = 0;;) {
        int result = (int)co__result_of(waitid(kind, id, info, options | WNOHANG));
        if (result != 0 || info->si_pid || (options & WNOHANG))
            return result;
        result = wait_for_news(is_one_exit ? (pid_t)id : 0, &rounds);
        if (result < 0)
            return result;
    }
}
