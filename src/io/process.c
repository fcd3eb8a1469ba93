/* process.c: child processes. A pidfd tells when one ends, so SIGCHLD is left alone. The child is
 * reaped only by co_process_close, which keeps its number from being reused until then. */
#include "io/stream.h"
#include <cawait/process.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STREAMS = 3, BY_PIDFD = 3 /* P_PIDFD, which older C libraries lack */ };

/* The child's end blocks, as programs expect. It must not have the number of a standard stream,
 * where setting up another could overwrite it. */
static int make_pipe(int stream, co_io **ours, co_io **theirs)
{
    co_io *end;
    int error = stream == STDIN_FILENO ? co_pipe(&end, ours) : co_pipe(ours, &end);
    if (error)
        return error;
    fcntl(end->fd, F_SETFL, 0);
    error = co_io_dup(theirs, end->fd);
    co_close(end);
    return error;
}

static int plan(posix_spawn_file_actions_t *actions, const co_command *command, co_io **theirs)
{
    int error = 0;
    for (int stream = 0; stream < STREAMS && !error; stream++)
        if (theirs[stream])
            error = posix_spawn_file_actions_adddup2(actions, theirs[stream]->fd, stream);
    if (command->directory && !error)
        error = posix_spawn_file_actions_addchdir_np(actions, command->directory);
    return error;
}

static int spawn(pid_t *pid, const co_command *command, co_io **theirs)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = plan(&actions, command, theirs);
    if (!error)
        error =
            posix_spawnp(pid, command->argv[0], &actions, &attributes, (char *const *)command->argv,
                         command->env ? (char *const *)command->env : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

/* A raw system call, so that libcawait-hook cannot make a suspension of it. */
static int look_at_child(int how, int id, siginfo_t *info, int options)
{
    long result;
    do
        result = syscall(SYS_waitid, how, id, info, WEXITED | options, NULL);
    while (result < 0 && errno == EINTR);
    return co__answer(result);
}

int co_process_start(co_process *process, const co_command *command)
{
    *process = (co_process){0};
    if (!command->argv || !command->argv[0])
        return -EINVAL;
    co_io **ours[STREAMS] = {&process->in, &process->out, &process->err}, *theirs[STREAMS] = {0};
    int error = 0;
    for (int stream = 0; stream < STREAMS && !error; stream++)
        if (command->pipes & 1 << stream)
            error = make_pipe(stream, ours[stream], &theirs[stream]);
    /* What watching the child will need is set aside first, so that none is started in vain. */
    int spare = error ? -1 : open("/", O_PATH | O_CLOEXEC);
    if (!error)
        error = co__io_wrap(&process->exit, spare, &co__pipe_kind);
    pid_t pid = 0;
    if (!error)
        error = spawn(&pid, command, theirs);
    for (int stream = 0; stream < STREAMS; stream++)
        co_close(theirs[stream]);

    if (!error) {
        close(process->exit->fd);
        process->exit->fd = (int)syscall(SYS_pidfd_open, pid, 0);
        error = process->exit->fd < 0 ? -errno : 0;
        if (error && error != -ESRCH && kill(pid, SIGKILL) == 0)
            look_at_child(P_PID, pid, &(siginfo_t){0}, 0);
    }
    if (error)
        co_process_close(process);
    else
        process->pid = pid;
    return error;
}

int co_process_signal(co_process *process, int number)
{
    return co__answer(syscall(SYS_pidfd_send_signal, co_io_fd(process->exit), number, NULL, 0));
}

/* A child that we may not kill, as one that changed its user, is reaped only if it has ended. */
void co_process_close(co_process *process)
{
    co_close(process->in);
    co_close(process->out);
    co_close(process->err);
    if (process->pid) {
        int options = co_process_signal(process, SIGKILL) == 0 ? 0 : WNOHANG;
        look_at_child(BY_PIDFD, process->exit->fd, &(siginfo_t){0}, options);
    }
    co_close(process->exit);
    *process = (co_process){0};
}

static int64_t step(struct co__op *op, int answer)
{
    if (answer < 0)
        return answer;
    siginfo_t info = {0};
    int error = look_at_child(BY_PIDFD, op->call->io->fd, &info, WNOHANG | WNOWAIT);
    if (error)
        return error;
    if (!info.si_pid)
        return co__ask_ready(op, POLLIN);
    return info.si_code == CLD_EXITED ? info.si_status : CO_PROCESS_KILLED + info.si_status;
}

const struct co__op_type co__process_type = {
    .name = "co_process_wait", .lane = CO__READING, .size = sizeof(struct co__op), .step = step};
