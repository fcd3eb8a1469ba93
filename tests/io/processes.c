/* processes.c: signals, children, and what fork and exec do to a live loop. */
#include "fixture.h"
#include "loop/threads.h"
#include <signal.h>
#include <sys/wait.h>

CO_TEST(every_subscriber_gets_a_signal_and_the_last_restores_it)
{
    signal(SIGUSR1, SIG_IGN);
    co_io *both, *one;
    CO_CHECK_EQ(co_signals_open(&both, SIGUSR1, SIGUSR2), 0);
    CO_CHECK_EQ(co_signals_open(&one, SIGUSR1), 0);
    co_job(int) waiter = co_spawn(co_signal_next(one));
    co_await let_them_park();
    raise(SIGUSR2);
    raise(SIGUSR1);
    CO_CHECK_EQ(co_await waiter, SIGUSR1);
    co_close(one);
    raise(SIGUSR1);
    CO_CHECK_EQ(co_await co_signal_next(both), SIGUSR2);
    CO_CHECK_EQ(co_await co_signal_next(both), SIGUSR1);
    CO_CHECK_EQ(co_await co_signal_next(both), SIGUSR1);
    co_close(both);
    CO_CHECK(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
    CO_CHECK_EQ(co_signals_open(&one, SIGUSR1, SIGKILL), -EINVAL);
    CO_CHECK_EQ(co_signals_open(&one, 1000), -EINVAL);
}

static bool has_no_child(void) { return waitpid(-1, NULL, WNOHANG) < 0; }

CO_TEST(a_child_is_fed_and_read_through_pipes)
{
    int before = count_descriptors();
    co_process child;
    co_command command = {.argv =
                              (const char *[]){"sh", "-c", "cat; echo $WORD $PWD >&2; exit 3", 0},
                          .env = (const char *[]){"WORD=hello", "PATH=/bin:/usr/bin", 0},
                          .directory = "/",
                          .pipes = CO_PIPE_STDIN | CO_PIPE_STDOUT | CO_PIPE_STDERR};
    CO_CHECK_EQ(co_process_start(&child, &command), 0);
    co_job(void) feeder = co_spawn(pour(child.in, MEBIBYTE));
    child.in = NULL;
    CO_CHECK_EQ(co_await drain(child.out, 0), MEBIBYTE);
    char said[16] = "";
    CO_CHECK_EQ(co_await co_read(child.err, said, sizeof said), 8);
    CO_CHECK_STR(said, "hello /\n");
    CO_CHECK(co_await co_process_wait(&child) == 3);
    CO_CHECK(co_await co_process_wait(&child) == 3);
    co_await feeder;
    co_process_close(&child);
    CO_CHECK(has_no_child() && count_descriptors() == before);
}

CO_TEST(a_child_can_be_signalled_and_never_outlives_close)
{
    co_process child;
    co_command command = {.argv = (const char *[]){"cat", 0}, .pipes = CO_PIPE_STDIN};
    CO_CHECK_EQ(co_process_start(&child, &command), 0);
    CO_CHECK_EQ(co_await co_timeout(co_ms(2), co_process_wait(&child)), -ETIMEDOUT);
    CO_CHECK_EQ(co_process_signal(&child, SIGTERM), 0);
    CO_CHECK_EQ(co_await co_process_wait(&child), CO_PROCESS_KILLED + SIGTERM);
    co_process_close(&child);

    command.argv = (const char *[]){"sleep", "100", 0};
    CO_CHECK_EQ(co_process_start(&child, &command), 0);
    co_process_close(&child);
    CO_CHECK(has_no_child());
}

CO_PLAIN_TEST(a_missing_program_is_an_error_and_leaks_nothing)
{
    co_test_skip_if_emulated("qemu makes vfork a fork, so posix_spawn cannot report a failure");
    int before = count_descriptors();
    co_process child;
    co_command command = {.argv = (const char *[]){"/no/such/program", 0}, .pipes = CO_PIPE_STDOUT};
    CO_CHECK_EQ(co_process_start(&child, &command), -ENOENT);
    CO_CHECK(!child.out && count_descriptors() == before);
    co_process_close(&child);
}

static int count_inherited(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

CO_PLAIN_TEST(no_descriptor_of_ours_survives_exec)
{
    int before = count_inherited();
    pair ends[] = {co_wait(make_pair(TCP)),
                   co_wait(make_pair(UNIX_SOCKET)),
                   co_wait(make_pair(PIPE)),
                   {co_wait(listen_on_loopback()), NULL}};
    CO_CHECK_EQ(co_signals_open(&ends[3].far, SIGUSR1), 0);
    CO_CHECK_EQ(count_inherited(), before);
    for (int i = 0; i < 4; i++)
        close_pair(ends[i]);
}

static int nothing(void *unused) { return unused != NULL; }

static void use_inherited(pair ends, co_io *listener)
{
    co_io *accepted;
    char byte;
    CO_CHECK_EQ(co_wait(co_blocking(nothing, NULL)), 0);
    CO_CHECK_EQ(co_wait(co_accept(listener, &accepted)), 0);
    CO_CHECK_EQ(co_wait(co_read(accepted, &byte, 1)), 1);
    close_pair(ends);
    _exit(byte);
}

CO_PLAIN_TEST(a_fork_leaves_the_parent_waiting_and_gives_the_child_a_fresh_loop)
{
    co_test_skip_if_emulated("qemu 7.2 aborts on a new thread in the child of a threaded process");
    pair ends = co_wait(make_pair(TCP));
    co_io *listener = co_wait(listen_on_loopback()), *client, *unused;
    char byte = 0;
    co_job(ssize_t) reader = co_spawn(co_read(ends.far, &byte, 1));
    co_job(int) acceptor = co_spawn(co_accept(listener, &unused));
    co_wait(let_them_park());
    if (!__tsan_acquire) /* which forbids new threads in the child of a process that had any */
        CO_CHECK_EQ(co_wait(co_blocking(nothing, NULL)), 0);
    pid_t pid = fork();
    if (pid == 0)
        use_inherited(ends, listener);

    co_cancel(acceptor);
    CO_CHECK_EQ(co_wait(acceptor), -ECANCELED);
    CO_CHECK_EQ(co_wait(co_connect(&client, address_of(listener))), 0);
    CO_CHECK_EQ(co_wait(co_write(client, "c", 1)), 1);
    int status;
    CO_CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == 'c');
    CO_CHECK_EQ(co_wait(co_write(ends.near, "p", 1)), 1);
    CO_CHECK(co_wait(reader) == 1 && byte == 'p');
    close_pair(ends);
    close_pair((pair){listener, client});
}

CO_PLAIN_TEST(a_forked_childs_signals_do_not_reach_its_parent)
{
    co_io *signals;
    CO_CHECK_EQ(co_signals_open(&signals, SIGUSR1), 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(raise(SIGUSR1));
    int status;
    CO_CHECK(waitpid(pid, &status, 0) == pid && WIFSIGNALED(status));
    CO_CHECK_EQ(co_wait(co_timeout(co_ms(1), co_signal_next(signals))), -ETIMEDOUT);
    co_close(signals);
}
