/* The cases for pipes and devices, polling, sleeping, children, names and locks. */
#include "table.h"
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { LARGE = 1 << 20, NS_PER_MS = 1000000 };

static char buffer[64], large[LARGE];
static const struct timespec limit = {0, LIMIT_MS *NS_PER_MS}, invalid = {0, -1};

int __poll_chk(struct pollfd *fds, nfds_t count, int ms, size_t room);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *limit,
                const sigset_t *mask, size_t room);

static void drain(void)
{
    static char received[LARGE];
    for (ssize_t total = 0; total < LARGE;)
        total += read(ends[0], received + total, LARGE - (size_t)total);
    CO_CHECK_EQ(memcmp(received, large, LARGE), 0);
}

static void stop_reading(void) { close(ends[0]); }

static void use_pipe(void)
{
    for (size_t i = 0; i < LARGE; i++)
        large[i] = (char)(i % 251);
    later(say_hello);
    NOTE(read(ends[0], buffer, 9));
    later(drain);
    NOTE(write(ends[1], large, LARGE));
    NOTE(read(ends[1], buffer, 1));
    NOTE(write(ends[0], buffer, 1));
    NOTE(fcntl(ends[0], F_GETFL) + fcntl(ends[1], F_GETFL));
    later(stop_reading);
    NOTE(write(ends[1], large, LARGE));
    NOTE(write(ends[1], large, 1));
    finish();
}

CASE(a_pipe_waits_both_ways)
{
    NOTE(pipe(ends));
    use_pipe();
    NOTE(pipe(ends));
    later(hang_up);
    NOTE(read(ends[0], buffer, 9));
    finish();
    NOTE(pipe2(ends, O_NONBLOCK));
    NOTE(read(ends[0], buffer, 9));
    NOTE(write(ends[1], large, LARGE));
}

CASE(a_named_pipe_waits_both_ways)
{
    char folder[] = "/tmp/cawait-XXXXXX", path[64];
    snprintf(path, sizeof path, "%s/fifo", mkdtemp(folder));
    mkfifo(path, 0600);
    ends[0] = open(path, O_RDONLY | O_NONBLOCK);
    fcntl(ends[0], F_SETFL, 0);
    NOTE(read(ends[0], buffer, 9));
    ends[1] = open(path, O_WRONLY);
    unlink(path);
    rmdir(folder);
    use_pipe();
}

static void count_one(void) { eventfd_write(ends[0], 1); }

CASE(files_and_devices_behave_as_ever)
{
    int file = fileno(tmpfile());
    NOTE(write(file, large, LARGE));
    NOTE(read(file, large, LARGE));
    NOTE(read(open("/dev/zero", O_RDONLY), large, LARGE));
    NOTE(write(open("/dev/null", O_WRONLY), large, LARGE));
    NOTE(read(open("/", O_RDONLY), buffer, 1));
    ends[0] = eventfd(0, 0);
    NOTE(read(ends[0], buffer, 1));
    later(count_one);
    NOTE(read(ends[0], buffer, 16));
    NOTE(write(ends[0], "\1\0\0\0\0\0\0", 8));
}

CASE(a_terminal_waits_or_times_out)
{
    ends[1] = posix_openpt(O_RDWR | O_NOCTTY);
    if (ends[1] < 0 || unlockpt(ends[1]) != 0)
        co_test_skip("no terminals");
    ends[0] = open(ptsname(ends[1]), O_RDWR | O_NOCTTY);
    struct termios modes;
    tcgetattr(ends[0], &modes);
    cfmakeraw(&modes);
    tcsetattr(ends[0], TCSANOW, &modes);
    later(say_hello);
    NOTE(read(ends[0], buffer, 9));
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 1;
    tcsetattr(ends[0], TCSANOW, &modes);
    NOTE_AFTER(100, read(ends[0], buffer, 9));
}

CASE(poll_reports_the_same_events)
{
    int quiet[2];
    NOTE(pipe(quiet));
    open_unix(SOCK_STREAM);
    struct pollfd fds[] = {{ends[0], POLLIN, 1}, {-1, POLLIN, 1}, {quiet[0], POLLIN, 1}};
#define POLLED(...)                                                                                \
    (later(say_hello), NOTE(__VA_ARGS__),                                                          \
     NOTE(fds[0].revents * 100 + fds[1].revents + fds[2].revents), NOTE(read(ends[0], buffer, 9)))
    NOTE(poll(fds, 3, 0));
    NOTE_AFTER(LIMIT_MS, poll(fds, 3, LIMIT_MS));
    NOTE_AFTER(LIMIT_MS, poll(NULL, 0, LIMIT_MS));
    NOTE_AFTER(LIMIT_MS, ppoll(fds, 1, &limit, NULL));
    NOTE(ppoll(fds, 1, &invalid, NULL));
    POLLED(poll(fds, 3, -1));
    POLLED(poll(fds, 1, 100000));
    POLLED(ppoll(fds, 3, NULL, NULL));
    POLLED(__poll_chk(fds, 3, -1, sizeof fds));
    POLLED(__ppoll_chk(fds, 3, NULL, NULL, sizeof fds));
    fds[0].events = 0;
    later(hang_up);
    NOTE(poll(fds, 3, -1) + fds[0].revents);
    fds[0].fd = 9999;
    NOTE(poll(fds, 3, -1) + fds[0].revents);
}

CASE(select_reports_the_same_sets)
{
    fd_set in, urgent;
    struct timeval time = {0, LIMIT_MS * 1000};
    open_unix(SOCK_STREAM);
#define SELECTED(...)                                                                              \
    do {                                                                                           \
        FD_ZERO(&in);                                                                              \
        FD_SET(ends[0], &in);                                                                      \
        urgent = in;                                                                               \
        __VA_ARGS__;                                                                               \
        NOTE(FD_ISSET(ends[0], &in) * 2 + FD_ISSET(ends[0], &urgent));                             \
    } while (0)
    SELECTED(NOTE_AFTER(LIMIT_MS, select(ends[0] + 1, &in, NULL, &urgent, &time)));
    NOTE(time.tv_sec + time.tv_usec);
    SELECTED(NOTE_AFTER(LIMIT_MS, pselect(ends[0] + 1, &in, NULL, &urgent, &limit, NULL)));
    SELECTED(NOTE(select(-1, &in, NULL, NULL, NULL)));
    SELECTED(NOTE(select(1, &in, NULL, NULL, &(struct timeval){-1, 0})));
    time.tv_sec = 1000;
    later(say_hello);
    SELECTED(NOTE(select(FD_SETSIZE, &in, NULL, &urgent, &time)));
    NOTE(time.tv_sec > 900 && time.tv_sec < 1000);
    finish();
    close(ends[0]);
    SELECTED(NOTE(select(ends[0] + 1, &in, NULL, &urgent, NULL)));
}

CASE(epoll_reports_the_same_events)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 7}};
    int set = epoll_create1(0);
    open_unix(SOCK_STREAM);
    epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
    NOTE_AFTER(LIMIT_MS, epoll_wait(set, &event, 1, LIMIT_MS));
    later(say_hello);
    NOTE(epoll_wait(set, &event, 1, -1));
    NOTE(event.events + event.data.u64);
    later(say_hello);
    NOTE(epoll_pwait(set, &event, 1, -1, NULL));
    NOTE(epoll_wait(set, &event, 1, 0));
    NOTE(epoll_wait(ends[0], &event, 1, -1));
}

static struct timespec soon(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    long ns = time.tv_nsec + limit.tv_nsec;
    return (struct timespec){time.tv_sec + ns / 1000000000, ns % 1000000000};
}

CASE(sleeps_last_as_long)
{
    struct timespec time;
    NOTE_AFTER(LIMIT_MS, usleep(LIMIT_MS * 1000));
    NOTE_AFTER(LIMIT_MS, nanosleep(&limit, NULL));
    NOTE_AFTER(LIMIT_MS, clock_nanosleep(CLOCK_MONOTONIC, 0, &limit, NULL));
    NOTE_AFTER(LIMIT_MS, (time = soon(CLOCK_REALTIME),
                          clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &time, NULL)));
    NOTE(sleep(0));
    NOTE(nanosleep(&invalid, NULL));
    NOTE(clock_nanosleep(CLOCK_MONOTONIC, 0, &invalid, NULL));
    NOTE(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &limit, NULL));
}

/* The child blocks on a socket that it shares with us, and then stops or exits. */
static pid_t start_child(bool stops)
{
    finish();
    open_unix(SOCK_STREAM);
    pid_t child = fork();
    if (child == 0) {
        int count = (int)read(ends[0], buffer, 9);
        if (stops)
            raise(SIGSTOP);
        _exit(count);
    }
    later(say_hello);
    return child;
}

CASE(waiting_for_a_child_gives_its_status)
{
    int status = 0;
    siginfo_t info;
    pid_t child = start_child(false);
    NOTE(waitpid(child, &status, 0) == child);
    NOTE(status);
    child = start_child(false);
    NOTE(wait(&status) == child);
    child = start_child(false);
    NOTE(wait3(&status, 0, NULL) == child);
    child = start_child(false);
    NOTE(waitid(P_PID, (id_t)child, &info, WEXITED));
    NOTE(info.si_status);
    child = start_child(true);
    NOTE(waitpid(child, &status, WUNTRACED) == child);
    NOTE(status);
    NOTE(waitpid(child, &status, WNOHANG));
    kill(child, SIGKILL);
    NOTE(wait4(child, &status, 0, NULL) == child);
    NOTE(status);
    NOTE(waitpid(child, &status, 0));
    NOTE(waitpid(-1, &status, -1));
}

/* errno means nothing after these. */
#define NOTE_RESULT(...) note_result(__LINE__, (long)(__VA_ARGS__))

static void note_result(int line, long result)
{
    errno = 0;
    note(line, result);
}

CASE(names_resolve_the_same)
{
    struct addrinfo *found, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    NOTE_RESULT(getaddrinfo("localhost", "80", &hints, &found));
    NOTE_RESULT(*(const long *)found->ai_addr);
    freeaddrinfo(found);
    NOTE_RESULT(getaddrinfo("localhost", "no such service", &hints, &found));
    NOTE_RESULT(getaddrinfo(NULL, NULL, NULL, &found));
    struct hostent host, *result = gethostbyname("localhost");
    NOTE_RESULT(strcmp(result->h_name, "localhost") == 0);
    NOTE_RESULT(*(const int *)result->h_addr_list[0]);
    NOTE_RESULT(*(const int *)gethostbyname("127.0.0.9")->h_addr_list[0]);
    int error;
    NOTE_RESULT(gethostbyname_r("localhost", &host, large, 4, &result, &error));
    NOTE_RESULT(gethostbyname_r("localhost", &host, large + 1, 1000, &result, &error));
    NOTE_RESULT(result == &host && host.h_name > large && host.h_name < large + 1000);
    NOTE_RESULT(*(const int *)host.h_addr_list[0]);
}

static pthread_mutex_t mutex;
static pthread_cond_t condition;
static int other_got[3];

static void set_up_mutex(int kind)
{
    pthread_mutexattr_t attributes;
    finish();
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, kind);
    pthread_mutex_init(&mutex, &attributes);
}

static void try_the_mutex(void)
{
    struct timespec time = soon(CLOCK_REALTIME);
    other_got[0] = pthread_mutex_trylock(&mutex);
    other_got[1] = pthread_mutex_timedlock(&mutex, &time);
    other_got[2] = pthread_mutex_timedlock(&mutex, &invalid);
}

CASE(each_kind_of_mutex_excludes_the_other_party)
{
    for (int kind = PTHREAD_MUTEX_NORMAL; kind <= PTHREAD_MUTEX_ERRORCHECK; kind++) {
        set_up_mutex(kind);
        NOTE(pthread_mutex_lock(&mutex));
        later(try_the_mutex);
        finish();
        NOTE(other_got[0] * 1000000 + other_got[1] * 1000 + other_got[2]);
        if (NOTE(pthread_mutex_trylock(&mutex)) == 0)
            NOTE(pthread_mutex_unlock(&mutex));
        if (kind != PTHREAD_MUTEX_NORMAL && NOTE(pthread_mutex_lock(&mutex)) == 0)
            NOTE(pthread_mutex_unlock(&mutex));
        NOTE(pthread_mutex_unlock(&mutex));
        NOTE(pthread_mutex_destroy(&mutex));
    }
}

static void signal_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
}

CASE(a_condition_wakes_or_times_out_on_its_own_clock)
{
    pthread_condattr_t attributes;
    struct timespec time;
    set_up_mutex(PTHREAD_MUTEX_ERRORCHECK);
    for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, clock);
        pthread_cond_init(&condition, &attributes);
        pthread_mutex_lock(&mutex);
        NOTE_AFTER(LIMIT_MS,
                   (time = soon(clock), pthread_cond_timedwait(&condition, &mutex, &time)));
        NOTE_AFTER(LIMIT_MS, (time = soon(CLOCK_MONOTONIC),
                              pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &time)));
        NOTE(pthread_cond_timedwait(&condition, &mutex, &invalid));
        later(signal_condition);
        NOTE(pthread_cond_wait(&condition, &mutex));
        NOTE(pthread_mutex_unlock(&mutex));
        finish();
        NOTE(pthread_cond_destroy(&condition));
    }
}
