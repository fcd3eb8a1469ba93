/* What hooks do that a thread cannot be compared with: cancellation, fairness, turning them off. */
#include "test.h"
#include <cawait.h>
#include <cawait/hook.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2], listener;
static struct sockaddr_in address;
static char buffer[1 << 20];

static void open_ends(void) { CO_CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0); }

static void open_listener(void)
{
    listener = socket(AF_INET, SOCK_STREAM, 0);
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CO_CHECK(bind(listener, &address, sizeof address) == 0 && listen(listener, 100) == 0);
    getsockname(listener, &address, &(socklen_t){sizeof address});
}

static co_job(void *) start(void *(*fn)(void *), intptr_t arg)
{
    co_job(void *) job = co_spawn_fiber(fn, (void *)arg, 0);
    co_wait(co_pause());
    return job;
}

static void *failure(long result) { return (void *)(result < 0 ? -(long)errno : result); }

enum { BLOCKING_CALLS = 9 };
static pid_t child;

static void *block_in(void *call)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    switch ((intptr_t)call) {
    case 0: return failure(read(ends[0], buffer, 1));
    case 1: return failure(accept(listener, NULL, NULL));
    case 2: return failure(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1));
    case 3: return failure(select(0, NULL, NULL, NULL, NULL));
    case 4: return failure(epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1));
    case 5: return failure(nanosleep(&(struct timespec){INT64_MAX, 0}, NULL));
    case 6: return failure(sleep(1000) > 900 ? -1 : 0);
    case 7: return failure(waitpid(child, NULL, 0));
    default:
        pthread_mutex_lock(&mutex);
        long result = -pthread_cond_wait(&never, &mutex);
        CO_CHECK_EQ(pthread_mutex_trylock(&mutex), EBUSY);
        pthread_mutex_unlock(&mutex);
        return (void *)result;
    }
}

static co_fiber *blocked;

static void *block_where_seen(void *call)
{
    blocked = co_fiber_self();
    return block_in(call);
}

static void end_each_blocked_call(bool by_destroying)
{
    open_ends();
    open_listener();
    if (!(child = fork())) {
        close(ends[0]);
        _exit((int)read(ends[1], buffer, 1));
    }
    for (int call = 0; call < BLOCKING_CALLS; call++) {
        co_job(void *) job = start(block_where_seen, call);
        if (by_destroying)
            co_destroy(blocked);
        else
            co_cancel(job);
        CO_CHECK_EQ(co_wait(job), by_destroying ? 0 : -ECANCELED);
    }
    close(ends[0]);
    close(listener);
    CO_CHECK_EQ(waitpid(child, NULL, 0), child);
}

CO_PLAIN_TEST(cancelling_a_fiber_fails_its_blocked_call) { end_each_blocked_call(false); }
CO_PLAIN_TEST(a_blocked_fiber_can_be_destroyed) { end_each_blocked_call(true); }

static void *write_much(void *unused)
{
    ssize_t first = write(ends[0], buffer, sizeof buffer);
    CO_CHECK_EQ(failure(write(ends[0], buffer, 1)), -ECANCELED);
    CO_CHECK_EQ(write(ends[1], "still works", 1), 1);
    return (char *)unused + first;
}

CO_PLAIN_TEST(a_cancelled_write_reports_what_it_sent)
{
    open_ends();
    co_job(void *) job = start(write_much, 0);
    co_cancel(job);
    intptr_t sent = (intptr_t)co_wait(job);
    CO_CHECK(sent > 0);
    CO_CHECK_EQ(recv(ends[1], buffer, sizeof buffer, MSG_DONTWAIT), sent);
}

static bool stop;

static void *spin_in(void *call)
{
    while (!stop) {
        if (call == (void *)1)
            usleep(1000);
        else if (call == (void *)2)
            poll(&(struct pollfd){ends[0], POLLOUT, 0}, 1, -1);
        else
            CO_CHECK(write(ends[0], "x", 1) == 1 && read(ends[1], buffer, 1) == 1);
    }
    return NULL;
}

CO_PLAIN_TEST(a_fiber_that_never_has_to_wait_still_gives_way)
{
    open_ends();
    for (int call = 0; call < 3; call++) {
        stop = false;
        co_job(void *) job = start(spin_in, call);
        co_cancel(job);
        co_wait(co_ms(2));
        stop = true;
        co_wait(job);
    }
}

enum { BY_CLOSE, BY_FCLOSE, BY_DUP2, BY_RAW_CALL };

static void close_and_reuse(int way)
{
    int old[2] = {ends[0], ends[1]};
    if (way == BY_CLOSE)
        close(ends[0]);
    else if (way == BY_FCLOSE)
        fclose(fdopen(ends[0], "r"));
    else if (way == BY_RAW_CALL)
        syscall(SYS_close, ends[0]);
    open_ends();
    if (way == BY_DUP2)
        ends[0] = dup2(ends[0], old[0]);
    CO_CHECK_EQ(ends[0], old[0]);
    close(old[1]);
}

CO_PLAIN_TEST(a_waiter_never_reads_the_next_file_to_get_its_number)
{
    for (int way = BY_CLOSE; way <= BY_RAW_CALL; way++) {
        open_ends();
        co_job(void *) first = start(block_in, 0);
        co_job(void *) second = start(block_in, 0);
        co_wait(co_ms(1));
        close_and_reuse(way);
        co_job(void *) rightful = start(block_in, 0);
        CO_CHECK_EQ(write(ends[1], "x", 1), 1);
        CO_CHECK_EQ(co_wait(first), -EBADF);
        CO_CHECK_EQ(co_wait(second), -EBADF);
        CO_CHECK_EQ(co_wait(rightful), 1);
    }
}

static void *read_until_error(void *unused)
{
    ssize_t got;
    while ((got = read(ends[0], buffer, 100)) > 0)
        CO_CHECK(*buffer == 'x' && write(ends[0], "y", 1) == 1);
    return (void)unused, failure(got);
}

static void open_tcp_ends(void)
{
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    CO_CHECK_EQ(connect(ends[0], &address, sizeof address), 0);
    ends[1] = accept(listener, NULL, NULL);
}

/* Long enough for the reader's hook to take its short cut. */
static void exchange_busily(int peer)
{
    for (int i = 0; i < 30; i++) {
        CO_CHECK_EQ(write(peer, "x", 1), 1);
        CO_CHECK_EQ(co_wait(co_ready(peer, POLLIN)), POLLIN);
        CO_CHECK_EQ(read(peer, buffer, 1), 1);
    }
}

CO_PLAIN_TEST(nor_does_one_whose_busy_socket_is_closed_unseen)
{
    open_listener();
    for (int variant = 0; variant < 4; variant++) {
        void (*open_pair)(void) = variant & 1 ? open_ends : open_tcp_ends;
        open_pair();
        co_job(void *) reader = start(read_until_error, 0);
        exchange_busily(ends[1]);
        int old[2] = {ends[0], ends[1]}, copy = variant & 2 ? dup(ends[0]) : -1;
        syscall(SYS_close, ends[0]);
        open_pair();
        CO_CHECK_EQ(ends[0], old[0]);
        CO_CHECK_EQ(write(ends[1], "z", 1), 1);
        CO_CHECK_EQ(co_wait(co_ready(ends[0], POLLIN)), POLLIN);
        send(old[1], "x", 1, MSG_NOSIGNAL);
        CO_CHECK_EQ(co_wait(reader), -EBADF);
        CO_CHECK(recv(ends[0], buffer, 9, MSG_DONTWAIT) == 1 && *buffer == 'z');
        if (copy >= 0)
            close(copy);
    }
}

static void *read_where_seen(void *unused)
{
    blocked = co_fiber_self();
    return read_until_error(unused);
}

CO_PLAIN_TEST(a_wait_on_a_busy_socket_ends_in_each_way_that_others_do)
{
    enum { CANCEL, DESTROY, CLOSE, HANG_UP, WAYS };
    static const int results[WAYS] = {-ECANCELED, 0, -EBADF, 0};
    open_listener();
    for (int way = 0; way < WAYS; way++) {
        open_tcp_ends();
        co_job(void *) reader = start(read_where_seen, 0);
        exchange_busily(ends[1]);
        if (way == CANCEL)
            co_cancel(reader);
        else if (way == DESTROY)
            co_destroy(blocked);
        else
            close(ends[way == HANG_UP]);
        CO_CHECK_EQ(co_wait(reader), results[way]);
    }
}

CO_PLAIN_TEST(a_busy_socket_that_falls_silent_is_still_heard)
{
    open_listener();
    open_tcp_ends();
    co_virtual_clock();
    co_job(void *) reader = start(read_until_error, 0);
    for (int i = 0; i < 3; i++) {
        exchange_busily(ends[1]);
        co_wait(co_seconds(10));
    }
    close(ends[1]);
    CO_CHECK_EQ(co_wait(reader), 0);
}

static void *change_socket_unseen(void *unused)
{
    for (int i = 0; i < 30; i++)
        CO_CHECK(read(ends[0], buffer, 100) == 1 && write(ends[0], "y", 1) == 1);
    int old = ends[0];
    syscall(SYS_close, old);
    CO_CHECK(pipe(ends) == 0 && ends[0] == old && write(ends[1], "new", 3) == 3);
    return (void)unused, failure(read(old, buffer, 100));
}

CO_PLAIN_TEST(a_call_that_begins_after_an_unseen_close_reads_the_new_file)
{
    open_listener();
    open_tcp_ends();
    int peer = ends[1];
    co_job(void *) reader = start(change_socket_unseen, 0);
    exchange_busily(peer);
    CO_CHECK_EQ(co_wait(reader), 3);
}

/* Under a virtual clock, a wake-up that was missed would show as time passing. */
static void *count_bytes(void *unused)
{
    char data[4];
    intptr_t total = 0;
    for (ssize_t got; (got = read(ends[0], data, sizeof data)) > 0; total += got)
        if (write(ends[0], "y", 1) == 1 && data[got - 1] == 'p')
            co_wait(co_ms(1));
    return (char *)unused + total;
}

CO_PLAIN_TEST(a_busy_socket_misses_nothing_that_comes_between_its_calls)
{
    open_listener();
    open_tcp_ends();
    co_virtual_clock();
    int64_t began = co_now();
    co_job(void *) reader = start(count_bytes, 0);
    exchange_busily(ends[1]);
    CO_CHECK_EQ(write(ends[1], "p", 1), 1);
    CO_CHECK(co_wait(co_ready(ends[1], POLLIN)) == POLLIN && read(ends[1], buffer, 1) == 1);
    exchange_busily(ends[1]);
    CO_CHECK(write(ends[1], "xxxxxx", 6) == 6 && shutdown(ends[1], SHUT_WR) == 0);
    CO_CHECK_EQ(co_wait(reader), 67);
    CO_CHECK(co_now() - began < co_ms(50).ns);
}

static void *read_count(void *fd) { return failure(read((int)(intptr_t)fd, buffer, 8)); }

CO_PLAIN_TEST(nor_does_one_whose_file_has_no_inode_of_its_own)
{
    int fd = eventfd(0, 0), copy = dup(fd);
    co_job(void *) reader = start(read_count, fd);
    co_wait(co_ms(1));
    syscall(SYS_close, fd);
    CO_CHECK_EQ(eventfd(7, 0), fd);
    eventfd_write(copy, 1);
    CO_CHECK_EQ(co_wait(reader), -EBADF);
    eventfd_t count = 0;
    CO_CHECK(eventfd_read(fd, &count) == 0 && count == 7);
}

static void *wait_for_events(void *set)
{
    return failure(epoll_wait((int)(intptr_t)set, &(struct epoll_event){0}, 1, -1));
}

CO_PLAIN_TEST(nor_does_epoll_wait_take_the_events_of_the_next_set)
{
    int ready = eventfd(1, 0), set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    co_job(void *) waiter = start(wait_for_events, set);
    close(set);
    CO_CHECK_EQ(epoll_create1(0), set);
    epoll_ctl(set, EPOLL_CTL_ADD, ready, &event);
    CO_CHECK_EQ(co_wait(waiter), -EBADF);
    CO_CHECK_EQ(epoll_wait(set, &event, 1, 0), 1);
}

static int file_of(char byte)
{
    int fd = fileno(tmpfile());
    memset(buffer, byte, sizeof buffer);
    CO_CHECK(write(fd, buffer, sizeof buffer) == sizeof buffer && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

static void *send_file(void *file)
{
    void *sent = failure(sendfile(ends[0], (int)(intptr_t)file, NULL, sizeof buffer));
    close(ends[0]);
    return sent;
}

CO_PLAIN_TEST(nor_does_sendfile_send_the_next_file)
{
    open_ends();
    int file = file_of('x');
    co_job(void *) sender = start(send_file, file);
    co_wait(co_ms(1));
    CO_CHECK_EQ(dup2(file_of('z'), file), file);
    intptr_t total = 0;
    for (ssize_t got = 1; got > 0; total += got) {
        co_wait(co_ready(ends[1], POLLIN));
        got = read(ends[1], buffer, sizeof buffer);
        CO_CHECK(got >= 0 && !memchr(buffer, 'z', (size_t)got));
    }
    CO_CHECK_EQ(co_wait(sender), total);
    CO_CHECK_EQ(lseek(file, 0, SEEK_CUR), 0);
}

static int turns;

static void *count_turn(void *unused)
{
    turns++;
    return unused;
}

static void *log_often(void *unused)
{
    co_detach(co_spawn_fiber(count_turn, NULL, 0));
    for (int i = 0; i < 1000; i++)
        CO_CHECK(write(ends[1], "x", 1) == 1 && syscall(SYS_read, ends[0], buffer, 1) == 1);
    CO_CHECK_EQ(turns, 0);
    return unused;
}

CO_PLAIN_TEST(a_short_write_that_has_room_never_suspends)
{
    open_ends();
    co_run(co_spawn_fiber(log_often, NULL, 0));
    turns = 0;
    CO_CHECK_EQ(pipe(ends), 0);
    co_run(co_spawn_fiber(log_often, NULL, 0));
}

static void *sleep_both_ways(void *unused)
{
    co_detach(co_spawn_fiber(count_turn, NULL, 0));
    co_hooks_off();
    co_hooks_off();
    co_hooks_on();
    usleep(1000);
    CO_CHECK(!co_hooks_active() && turns == 0);
    co_hooks_on();
    usleep(1000);
    CO_CHECK(co_hooks_active() && turns == 1);
    CO_CHECK_ABORTS("without co_hooks_off", co_hooks_on(), co_hooks_on());
    return unused;
}

static void *report_active(void *unused) { return (char *)unused + co_hooks_active(); }

static void *ask_a_raw_fiber(void *unused)
{
    co_fiber *fiber = co_fiber_new(report_active, unused, 0);
    co_fiber_resume(fiber, NULL);
    return co_fiber_close(fiber);
}

CO_PLAIN_TEST(hooks_act_only_under_a_scheduled_fiber_that_has_them_on)
{
    CO_CHECK(!co_hooks_active() && !ask_a_raw_fiber(NULL));
    CO_CHECK(co_run(co_spawn_fiber(ask_a_raw_fiber, NULL, 0)));
    co_run(co_spawn_fiber(sleep_both_ways, NULL, 0));
}

static void *fork_and_sleep(void *unused)
{
    co_detach(co_spawn_fiber(count_turn, NULL, 0));
    pid_t pid = fork();
    if (pid == 0) {
        usleep(2000);
        _exit(turns);
    }
    int status = -1;
    CO_CHECK(waitpid(pid, &status, 0) == pid && status == 0);
    return unused;
}

CO_PLAIN_TEST(a_forked_child_blocks_and_runs_none_of_the_other_fibers)
{
    co_run(co_spawn_fiber(fork_and_sleep, NULL, 0));
}

static void *resolve(void *name)
{
    struct hostent *host = gethostbyname(name);
    usleep(1000);
    CO_CHECK_STR(host->h_name, name);
    return NULL;
}

static void *look_up(void *unused)
{
    struct addrinfo *found;
    int result = getaddrinfo("localhost", NULL, NULL, &found);
    if (result == 0)
        freeaddrinfo(found);
    return result == EAI_SYSTEM ? failure(-1) : (char *)unused + turns;
}

CO_PLAIN_TEST(each_fiber_has_its_own_look_up_and_the_others_run_meanwhile)
{
    co_job(void *) first = start(resolve, (intptr_t) "127.0.0.2");
    co_wait(start(resolve, (intptr_t) "localhost"));
    co_wait(first);

    co_job(void *) job = co_spawn_fiber(look_up, NULL, 0);
    co_detach(co_spawn_fiber(count_turn, NULL, 0));
    CO_CHECK_EQ(co_wait(job), 1);
    job = co_spawn_fiber(look_up, NULL, 0);
    co_cancel(job);
    CO_CHECK_EQ(co_wait(job), -ECANCELED);
}

static void *answer_late(void *unused)
{
    sleep(2);
    return (char *)unused + write(ends[1], "x", 1);
}

CO_PLAIN_TEST(we_add_no_timeout_of_our_own)
{
    open_ends();
    co_virtual_clock();
    co_job(void *) reader = start(block_in, 0);
    co_wait(co_seconds(100000));
    co_wait(start(answer_late, 0));
    CO_CHECK_EQ(co_wait(reader), 1);
}

enum { CLIENTS = 60, ROUNDS = 20 };

static void *serve(void *unused)
{
    int fd = accept(listener, NULL, NULL);
    for (char byte; read(fd, &byte, 1) == 1;)
        CO_CHECK_EQ(write(fd, &byte, 1), 1);
    close(fd);
    return unused;
}

static void *call(void *unused)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CO_CHECK_EQ(connect(fd, &address, sizeof address), 0);
    for (char sent = ROUNDS, got; sent; sent--)
        CO_CHECK(write(fd, &sent, 1) == 1 && read(fd, &got, 1) == 1 && got == sent);
    close(fd);
    return unused;
}

CO_PLAIN_TEST(acceptors_and_clients_share_a_pool)
{
    co_job(void *) jobs[2 * CLIENTS];
    co_pool *pool = co_pool_new(3);
    open_listener();
    for (int i = 0; i < 2 * CLIENTS; i++)
        jobs[i] = co_spawn_on(pool, co_fiber_task(i % 2 ? call : serve, NULL, NULL));
    for (int i = 0; i < 2 * CLIENTS; i++)
        co_wait(jobs[i]);
    co_pool_free(pool);
}
