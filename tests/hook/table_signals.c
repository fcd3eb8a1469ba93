/* The cases for signals, after the rules of signal(7). */
#include "table.h"
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE = 1 << 20, LONG_S = 1000 };

static char buffer[64], large[LARGE];
static const struct timespec long_time = {LONG_S, 0};
static pthread_t target;
static _Atomic int caught;
static _Atomic bool has_returned;

static void count(int number) { caught += number == SIGUSR1; }

static void handle(int flags)
{
    target = pthread_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count, .sa_flags = flags}, NULL);
}

/* More than once, since on a loaded machine a thread may not have begun its call. */
static void pester(void)
{
    while (!has_returned) {
        pthread_kill(target, SIGUSR1);
        usleep(2000);
    }
}

#define INTERRUPTED(...)                                                                           \
    do {                                                                                           \
        finish();                                                                                  \
        has_returned = false;                                                                      \
        later(pester);                                                                             \
        NOTE(__VA_ARGS__);                                                                         \
        has_returned = true;                                                                       \
        finish();                                                                                  \
    } while (0)

static void (*answer)(void);

static void pester_then_answer(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_kill(target, SIGUSR1);
        usleep(1000);
    }
    answer();
}

#define RESTARTED(party, ...)                                                                      \
    (finish(), answer = (party), later(pester_then_answer), NOTE(__VA_ARGS__), finish())

static struct sockaddr_in address;

static int open_listener(void)
{
    int listener = bind_any(SOCK_STREAM, &address);
    listen(listener, 1);
    return listener;
}

static void dial(void)
{
    CO_CHECK_EQ(connect(socket(AF_INET, SOCK_STREAM, 0), &address, sizeof address), 0);
}

static struct sockaddr_un unix_address;
static socklen_t unix_size;

static int dial_unix(int fd) { return connect(fd, &unix_address, unix_size); }

/* Its backlog has no room. */
static void open_full_listener(void)
{
    ends[1] = socket(AF_UNIX, SOCK_STREAM, 0);
    unix_address.sun_family = AF_UNIX;
    unix_size = sizeof unix_address;
    CO_CHECK(bind(ends[1], &unix_address, sizeof(sa_family_t)) == 0 && listen(ends[1], 0) == 0);
    getsockname(ends[1], &unix_address, &unix_size);
    CO_CHECK_EQ(dial_unix(socket(AF_UNIX, SOCK_STREAM, 0)), 0);
}

static void make_room(void) { accept(ends[1], NULL, NULL); }

static void fill(int fd)
{
    while (send(fd, large, LARGE, MSG_DONTWAIT) > 0)
        continue;
}

static void drain(void)
{
    static char received[LARGE];
    while (recv(ends[1], received, LARGE, MSG_DONTWAIT) > 0)
        continue;
}

/* It ends once it has read from ends[0]. */
static pid_t start_child(void)
{
    open_unix(SOCK_STREAM);
    pid_t child = fork();
    if (child == 0)
        _exit((int)read(ends[0], buffer, 9));
    return child;
}

CASE(a_handler_interrupts_each_call_that_waits)
{
    handle(0);
    open_tcp();
    INTERRUPTED(read(ends[0], buffer, 9));
    INTERRUPTED(recv(ends[0], buffer, 9, MSG_WAITALL));
    open_unix(SOCK_STREAM);
    fill(ends[0]);
    INTERRUPTED(write(ends[0], "x", 1));
    NOTE(pipe(ends));
    INTERRUPTED(read(ends[0], buffer, 9));
    INTERRUPTED(accept(open_listener(), NULL, NULL));
    open_full_listener();
    INTERRUPTED(dial_unix(socket(AF_UNIX, SOCK_STREAM, 0)));
    pid_t child = start_child();
    INTERRUPTED(waitpid(child, NULL, 0));
    INTERRUPTED(wait(NULL));
    say_hello();
    NOTE(waitpid(child, NULL, 0) == child);
}

CASE(with_sa_restart_those_calls_go_on)
{
    handle(SA_RESTART);
    open_tcp();
    RESTARTED(say_hello, read(ends[0], buffer, 9));
    open_unix(SOCK_STREAM);
    fill(ends[0]);
    RESTARTED(drain, write(ends[0], "x", 1));
    NOTE(pipe(ends));
    RESTARTED(say_hello, read(ends[0], buffer, 9));
    int listener = open_listener();
    RESTARTED(dial, accept(listener, NULL, NULL) >= 0);
    open_full_listener();
    RESTARTED(make_room, dial_unix(socket(AF_UNIX, SOCK_STREAM, 0)));
    pid_t child = start_child();
    RESTARTED(say_hello, waitpid(child, NULL, 0) == child);
}

CASE(signal_restarts_calls_and_an_ignored_one_does_nothing)
{
    target = pthread_self();
    open_unix(SOCK_STREAM);
    signal(SIGUSR1, count);
    RESTARTED(say_hello, read(ends[0], buffer, 9));
    NOTE(signal(SIGUSR1, SIG_IGN) == count);
    RESTARTED(say_hello, poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1));
}

static bool is_most_of_it(long seconds) { return seconds > LONG_S / 2 && seconds < LONG_S; }

CASE(sleeps_never_restart_and_give_the_time_left)
{
    handle(SA_RESTART);
    struct timespec left = {0}, far = {INT32_MAX * 4L, 0};
    INTERRUPTED(nanosleep(&long_time, &left));
    NOTE(is_most_of_it(left.tv_sec));
    left.tv_sec = 0;
    INTERRUPTED(clock_nanosleep(CLOCK_MONOTONIC, 0, &long_time, &left));
    NOTE(is_most_of_it(left.tv_sec));
    left.tv_sec = 0;
    INTERRUPTED(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &far, &left));
    NOTE(left.tv_sec);
    INTERRUPTED(is_most_of_it(sleep(LONG_S)));
    INTERRUPTED(usleep(LONG_S * 1000000));
    INTERRUPTED(pause());
}

CASE(polls_never_restart)
{
    handle(SA_RESTART);
    open_unix(SOCK_STREAM);
    struct pollfd fds[] = {{ends[0], POLLIN, 1}, {ends[1], POLLIN, 1}};
    INTERRUPTED(poll(fds, 1, -1));
    NOTE(fds[0].revents);
    INTERRUPTED(ppoll(fds, 2, &long_time, NULL));
    fd_set in;
    FD_ZERO(&in);
    FD_SET(ends[0], &in);
    struct timeval time = {LONG_S, 0};
    INTERRUPTED(select(ends[0] + 1, &in, NULL, NULL, &time));
    NOTE(FD_ISSET(ends[0], &in) && is_most_of_it(time.tv_sec));
    INTERRUPTED(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1));
}

static int with_limit(int fd, int option)
{
    setsockopt(fd, SOL_SOCKET, option, &(struct timeval){LONG_S, 0}, sizeof(struct timeval));
    return fd;
}

static void talk_then_pester(void)
{
    for (int i = 0; i < 20; i++) {
        usleep(200);
        CO_CHECK(write(ends[1], "x", 1) == 1 && read(ends[1], &(char){0}, 1) == 1);
    }
    pester();
}

static ssize_t echo_until_error(void)
{
    ssize_t got;
    while ((got = read(ends[0], buffer, 9)) > 0)
        CO_CHECK_EQ(write(ends[0], buffer, (size_t)got), got);
    return got;
}

CASE(sockets_with_time_limits_never_restart)
{
    handle(SA_RESTART);
    open_unix(SOCK_STREAM);
    INTERRUPTED(read(with_limit(ends[0], SO_RCVTIMEO), buffer, 9));
    fill(ends[0]);
    INTERRUPTED(write(with_limit(ends[0], SO_SNDTIMEO), "x", 1));
    INTERRUPTED(accept(with_limit(open_listener(), SO_RCVTIMEO), NULL, NULL));
    open_full_listener();
    INTERRUPTED(dial_unix(with_limit(socket(AF_UNIX, SOCK_STREAM, 0), SO_SNDTIMEO)));
    open_tcp();
    with_limit(ends[0], SO_RCVTIMEO);
    has_returned = false;
    later(talk_then_pester);
    NOTE(echo_until_error());
    has_returned = true;
}

static bool is_part(ssize_t count) { return count > 0 && count < LARGE; }

CASE(a_transfer_that_is_part_done_gives_its_count)
{
    handle(SA_RESTART);
    open_unix(SOCK_STREAM);
    say_hello();
    INTERRUPTED(recv(ends[0], buffer, 9, MSG_WAITALL));
    INTERRUPTED(is_part(write(ends[0], large, LARGE)));
    NOTE(pipe(ends));
    INTERRUPTED(write(ends[1], large, LARGE));
    open_unix(SOCK_DGRAM);
    say_hello();
    struct iovec part = {buffer, 9};
    struct mmsghdr one = {.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    INTERRUPTED(recvmmsg(ends[0], (struct mmsghdr[]){one, one}, 2, 0, NULL));
    int file = fileno(tmpfile());
    NOTE(write(file, large, LARGE));
    open_unix(SOCK_STREAM);
    INTERRUPTED(is_part(sendfile(ends[0], file, &(off_t){0}, LARGE)));
}

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    if (number)
        sigaddset(&set, number);
    return set;
}

static void interrupt(void) { pthread_kill(target, SIGUSR1); }

CASE(a_mask_lets_a_signal_end_the_wait)
{
    sigset_t blocked = only(SIGUSR1), none = only(0);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    handle(SA_RESTART);
    caught = 0;
    later(interrupt);
    NOTE(ppoll(NULL, 0, NULL, &none));
    later(interrupt);
    NOTE(pselect(0, NULL, NULL, NULL, NULL, &none));
    later(interrupt);
    NOTE(epoll_pwait(epoll_create1(0), &(struct epoll_event){0}, 1, -1, &none));
    later(interrupt);
    NOTE(sigsuspend(&none));
    NOTE(caught);
}

CASE(a_mask_keeps_a_signal_from_ending_the_wait)
{
    sigset_t blocked = only(SIGUSR1);
    handle(0);
    open_unix(SOCK_STREAM);
    RESTARTED(say_hello, ppoll(&(struct pollfd){ends[0], POLLIN, 0}, 1, NULL, &blocked));
}

CASE(an_alarm_limits_a_read)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count}, NULL);
    open_unix(SOCK_STREAM);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    NOTE(read(ends[0], buffer, 9));
    alarm(0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;

static void signal_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
}

CASE(a_condition_is_never_interrupted)
{
    handle(0);
    pthread_mutex_lock(&mutex);
    RESTARTED(signal_condition,
              pthread_cond_wait(&condition, &mutex) + pthread_mutex_unlock(&mutex));
}

CASE(the_program_is_shown_its_own_handler)
{
    struct sigaction old;
    handle(SA_RESTART | SA_NODEFER);
    NOTE(sigaction(SIGUSR1, NULL, &old));
    NOTE(old.sa_handler == count);
    NOTE(old.sa_flags & (SA_RESTART | SA_NODEFER | SA_SIGINFO));
    NOTE(sigaction(SIGKILL, &old, NULL));
}
