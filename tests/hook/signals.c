/* Which of a thread's many fibers a signal interrupts. The table has the rules for each call. */
#include "test.h"
#include <cawait.h>
#include <cawait/hook.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_THREAD__)
#define THREAD_SANITIZED 1
#elif defined(__has_feature)
#define THREAD_SANITIZED __has_feature(thread_sanitizer)
#else
#define THREAD_SANITIZED 0
#endif

enum { FIBERS = 20 };

static int ends[2];
static _Atomic int caught;

static void count(int number) { caught += number > 0; }

static void handle(int number, void (*handler)(int), int flags)
{
    CO_CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

static void mask(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, NULL);
}

static void *failure(long result) { return (void *)(result < 0 ? -(long)errno : result); }
static void *read_byte(void *unused) { return (void)unused, failure(read(ends[0], &(char){0}, 1)); }
static void *sleep_long(void *unused) { return (void)unused, failure(usleep(1000000000)); }

static void *poll_for_byte(void *unused)
{
    return (void)unused, failure(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1));
}

static co_job(void *) start(void *(*fn)(void *))
{
    co_job(void *) job = co_spawn_fiber(fn, NULL, 0);
    co_wait(co_pause());
    return job;
}

static void check_undisturbed(co_job(void *) poller)
{
    co_wait(co_ms(2));
    CO_CHECK_EQ(write(ends[1], "x", 1), 1);
    CO_CHECK_EQ(co_wait(poller), 1);
}

CO_PLAIN_TEST(a_signal_interrupts_every_blocked_fiber_of_its_thread_once)
{
    handle(SIGINT, count, 0);
    co_job(void *) jobs[FIBERS];
    for (int i = 0; i < FIBERS; i++)
        jobs[i] = start(i % 2 ? read_byte : sleep_long);
    kill(getpid(), SIGINT);
    co_job(void *) latecomer = start(poll_for_byte);
    for (int i = 0; i < FIBERS; i++)
        CO_CHECK_EQ(co_wait(jobs[i]), -EINTR);
    check_undisturbed(latecomer);
    CO_CHECK_EQ(caught, 1);
}

static void *read_under_alarm(void *unused)
{
    ualarm(5000, 5000);
    void *result = read_byte(unused);
    alarm(0);
    return result;
}

CO_PLAIN_TEST(an_alarm_interrupts_only_the_fiber_that_set_it)
{
    handle(SIGALRM, count, 0);
    co_job(void *) bystander = start(poll_for_byte);
    CO_CHECK_EQ(co_wait(start(read_under_alarm)), -EINTR);
    check_undisturbed(bystander);
}

static void *set_alarm(void *job)
{
    ualarm(5000, 5000);
    return job ? co_wait((co_job(void *))job) : NULL;
}

CO_PLAIN_TEST(an_alarm_whose_setter_has_ended_or_is_joining_interrupts_all)
{
    handle(SIGALRM, count, 0);
    co_wait(start(set_alarm));
    CO_CHECK_EQ(co_wait(start(read_byte)), -EINTR);
    CO_CHECK_EQ(co_wait(co_spawn_fiber(set_alarm, co_spawn_fiber(read_byte, NULL, 0), 0)), -EINTR);
    alarm(0);
}

static void set_alarm_again(int number)
{
    if (++caught == 1 && number == SIGALRM)
        ualarm(5000, 5000);
}

static void *read_under_two_alarms(void *unused)
{
    ualarm(5000, 5000);
    while (caught < 3)
        CO_CHECK_EQ(read_byte(unused), -EINTR);
    alarm(0);
    return unused;
}

CO_PLAIN_TEST(an_alarm_that_its_handler_sets_again_is_for_the_same_fiber)
{
    handle(SIGALRM, set_alarm_again, 0);
    co_job(void *) bystander = start(poll_for_byte);
    co_wait(start(read_under_two_alarms));
    check_undisturbed(bystander);
}

static void *write_to_nobody(void *unused)
{
    int broken[2];
    CO_CHECK(pipe(broken) == 0 && close(broken[0]) == 0);
    return (void)unused, failure(write(broken[1], "x", 1));
}

CO_PLAIN_TEST(one_fibers_sigpipe_interrupts_no_other)
{
    handle(SIGPIPE, count, 0);
    co_job(void *) bystander = start(poll_for_byte);
    CO_CHECK_EQ(co_wait(start(write_to_nobody)), -EPIPE);
    check_undisturbed(bystander);
    CO_CHECK_EQ(caught, 1);
}

CO_PLAIN_TEST(a_signal_that_a_stream_takes_interrupts_nobody)
{
    handle(SIGHUP, SIG_DFL, 0);
    co_io *signals;
    CO_CHECK_EQ(co_signals_open(&signals, SIGHUP), 0);
    co_job(void *) bystander = start(poll_for_byte);
    raise(SIGHUP);
    check_undisturbed(bystander);
    co_close(signals);
}

static void *suspend(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    return (void)unused, failure(ppoll(NULL, 0, NULL, &none));
}

CO_PLAIN_TEST(a_signal_that_one_calls_mask_lets_in_interrupts_no_other)
{
    handle(SIGUSR1, count, 0);
    mask(SIG_BLOCK, SIGUSR1);
    co_job(void *) bystander = start(poll_for_byte);
    co_job(void *) suspended = start(suspend);
    raise(SIGUSR1);
    CO_CHECK_EQ(co_wait(suspended), -EINTR);
    check_undisturbed(bystander);
}

static void close_socket(int number) { caught += number > 0 && close(ends[0]) == 0; }

CO_PLAIN_TEST(a_handler_may_close_what_a_fiber_waits_for)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        handle(SIGTERM, close_socket, restarts ? SA_RESTART : 0);
        co_job(void *) reader = start(read_byte);
        raise(SIGTERM);
        CO_CHECK_EQ(co_wait(reader), restarts ? -EBADF : -EINTR);
    }
}

static void *note_turn(void *unused)
{
    caught += 100;
    return unused;
}

/* The code that it interrupts could be inside malloc. */
static void sleep_in_handler(int number)
{
    if (number == SIGUSR1)
        raise(SIGUSR2);
    poll(NULL, 0, 1);
    caught++;
}

static void *raise_signal(void *unused)
{
    co_detach(co_spawn_fiber(note_turn, NULL, 0));
    raise(SIGUSR1);
    CO_CHECK_EQ(caught, 2);
    CO_CHECK(co_hooks_active());
    return unused;
}

CO_PLAIN_TEST(a_handler_never_suspends_the_fiber_that_it_interrupts)
{
    handle(SIGUSR1, sleep_in_handler, 0);
    handle(SIGUSR2, sleep_in_handler, 0);
    co_wait(start(raise_signal));
}

static sigjmp_buf escape;

static void jump_out(int number) { siglongjmp(escape, number); }

static void *escape_from_handlers(void *unused)
{
    if (!sigsetjmp(escape, true))
        raise(SIGPIPE);
    CO_CHECK(co_hooks_active());
    if (!sigsetjmp(escape, true))
        write_to_nobody(NULL);
    CO_CHECK(co_hooks_active());

    sigset_t none;
    sigemptyset(&none);
    mask(SIG_BLOCK, SIGPIPE);
    raise(SIGPIPE);
    if (!sigsetjmp(escape, true))
        pselect(0, NULL, NULL, NULL, NULL, &none);
    CO_CHECK(co_hooks_active());
    /* The abandoned call's memory would be too small for this one. */
    fd_set out;
    FD_ZERO(&out);
    for (int i = 0; i < FIBERS; i++) {
        int copy = dup(ends[0]);
        FD_SET(copy, &out);
    }
    CO_CHECK_EQ(select(FD_SETSIZE, NULL, &out, NULL, NULL), FIBERS);

    co_hooks_off();
    mask(SIG_UNBLOCK, SIGPIPE);
    if (!sigsetjmp(escape, true))
        raise(SIGPIPE);
    CO_CHECK(!co_hooks_active());
    co_hooks_on();
    return unused;
}

CO_PLAIN_TEST(a_jump_out_of_a_handler_leaves_the_hooks_as_the_fiber_had_them)
{
    handle(SIGPIPE, jump_out, 0);
    co_wait(start(escape_from_handlers));
}

/* In the child of a fork, ThreadSanitizer takes each switch between fibers for a race. */
#if !THREAD_SANITIZED
static void *fork_and_be_interrupted(void *unused)
{
    usleep(1);
    pid_t child = fork();
    if (child == 0) {
        co_hooks_on();
        _exit(read_under_alarm(unused) != (void *)-EINTR);
    }
    int status = -1;
    CO_CHECK(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

CO_PLAIN_TEST(a_forked_child_that_turns_the_hooks_on_is_interrupted_too)
{
    handle(SIGALRM, count, 0);
    co_wait(start(fork_and_be_interrupted));
}
#endif

enum { ROUNDS = 200 };
static pthread_t target;
static _Atomic int round_begun, rounds_ended;

/* It runs only once the fiber that spawned it has suspended in its call. */
static void *announce(void *unused)
{
    round_begun++;
    return unused;
}

static void *be_interrupted(void *unused)
{
    mask(SIG_UNBLOCK, SIGUSR1);
    target = pthread_self();
    for (int i = 0; i < ROUNDS; i++) {
        co_detach(co_spawn_fiber(announce, NULL, 0));
        CO_CHECK_EQ(i % 2 ? read_byte(NULL) : sleep_long(NULL), -EINTR);
        rounds_ended++;
    }
    return unused;
}

static void *signal_each_round(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        while (round_begun == i)
            sched_yield();
        pthread_kill(target, SIGUSR1);
        /* ThreadSanitizer puts a handler off, and does not know that the loop then sleeps. */
        while (THREAD_SANITIZED && usleep(500) == 0 && rounds_ended <= i)
            pthread_kill(target, SIGUSR1);
    }
    return unused;
}

static void interrupt_often(co_job(void *) job)
{
    pthread_t sender;
    CO_CHECK_EQ(pthread_create(&sender, NULL, signal_each_round, NULL), 0);
    co_wait(job);
    pthread_join(sender, NULL);
}

CO_PLAIN_TEST(no_signal_is_lost_as_the_loop_goes_to_sleep)
{
    handle(SIGUSR1, count, 0);
    interrupt_often(co_spawn_fiber(be_interrupted, NULL, 0));
}

CO_PLAIN_TEST(nor_on_a_pools_thread_that_lets_the_signal_in)
{
    handle(SIGUSR1, count, 0);
    co_pool *pool = co_pool_new(1);
    interrupt_often(co_spawn_on(pool, co_fiber_task(be_interrupted, NULL, NULL)));
    co_pool_free(pool);
}
