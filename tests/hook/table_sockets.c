/* The cases for sockets. */
#include "table.h"
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

enum { LARGE = 3 << 20 };

static char buffer[64], large[LARGE], received[LARGE];
static struct sockaddr_in address;

ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __recv_chk(int fd, void *data, size_t size, size_t room, int flags);
ssize_t __recvfrom_chk(int fd, void *data, size_t size, size_t room, int flags,
                       struct sockaddr *from, socklen_t *length);

static void limit(int fd, int option)
{
    struct timeval time = {0, LIMIT_MS * 1000};
    setsockopt(fd, SOL_SOCKET, option, &time, sizeof time);
}

CASE(each_receive_waits_for_data)
{
    struct iovec parts[] = {{buffer, 2}, {buffer + 2, 20}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2, .msg_flags = -1};
    socklen_t length = sizeof address;
    open_tcp();
#define AWAITED(...)                                                                               \
    (later(say_hello), NOTE(__VA_ARGS__), NOTE(memcmp(buffer, "hello", 5)), *buffer = 0)
    AWAITED(read(ends[0], buffer, 9));
    AWAITED(readv(ends[0], parts, 2));
    AWAITED(preadv2(ends[0], parts, 2, -1, 0));
    AWAITED(recv(ends[0], buffer, 9, 0));
    AWAITED(recvfrom(ends[0], buffer, 9, 0, &address, &length));
    AWAITED(recvmsg(ends[0], &message, 0));
    AWAITED(__read_chk(ends[0], buffer, 9, 9));
    AWAITED(__recv_chk(ends[0], buffer, 9, 9, 0));
    AWAITED(__recvfrom_chk(ends[0], buffer, 9, 9, 0, NULL, NULL));
    NOTE(length);
    NOTE(message.msg_flags);
    later(hang_up);
    NOTE(read(ends[0], buffer, 9));
}

CASE(what_must_not_wait_does_not)
{
    open_tcp();
    NOTE(recv(ends[0], buffer, 9, MSG_DONTWAIT));
    NOTE(recv(ends[0], buffer, 9, MSG_ERRQUEUE));
    NOTE(recv(ends[0], buffer, 9, MSG_OOB));
    NOTE(read(ends[0], buffer, 0));
    NOTE(readv(ends[0], &(struct iovec){buffer, 0}, 1));
    NOTE(write(ends[0], buffer, 0));
    int copy = dup(ends[0]);
    fcntl(copy, F_SETFL, O_NONBLOCK);
    NOTE(read(ends[0], buffer, 9));
    say_hello();
    poll(&(struct pollfd){copy, POLLIN, 0}, 1, -1);
    NOTE(recv(copy, buffer, 9, MSG_WAITALL));
    open_unix(SOCK_STREAM | SOCK_NONBLOCK);
    NOTE(write(ends[0], large, LARGE));
    NOTE(write(ends[0], large, LARGE));
    open_unix(SOCK_STREAM);
    NOTE(send(ends[0], large, LARGE, MSG_DONTWAIT));
    NOTE(send(ends[0], large, LARGE, MSG_DONTWAIT));
}

CASE(bad_arguments_give_the_same_errors)
{
    static void *volatile nowhere = (void *)8;
    static volatile int negative = -1;
    int file = open("/dev/null", O_RDONLY), unconnected = socket(AF_INET, SOCK_STREAM, 0);
    open_unix(SOCK_STREAM);
    say_hello();
    NOTE(read(-1, buffer, 1));
    NOTE(write(9999, buffer, 1));
    NOTE(recv(file, buffer, 1, 0));
    NOTE(send(file, buffer, 1, 0));
    NOTE(write(file, buffer, 1));
    NOTE(read(unconnected, buffer, 1));
    NOTE(write(unconnected, buffer, 1));
    NOTE(read(ends[0], nowhere, 1));
    NOTE(readv(ends[0], &(struct iovec){buffer, 1}, negative));
    NOTE(accept(unconnected, NULL, NULL));
    NOTE(accept(file, NULL, NULL));
    NOTE(accept(-1, NULL, NULL));
    NOTE(connect(file, &address, sizeof address));
    NOTE(connect(-1, &address, sizeof address));
    NOTE(connect(unconnected, &address, 1));
}

CASE(socket_timeouts_end_a_wait)
{
    open_unix(SOCK_STREAM);
    limit(ends[0], SO_RCVTIMEO);
    limit(ends[0], SO_SNDTIMEO);
    NOTE_AFTER(LIMIT_MS, read(ends[0], buffer, 9));
    say_hello();
    NOTE_AFTER(LIMIT_MS, recv(ends[0], buffer, 9, MSG_WAITALL));
    NOTE_AFTER(LIMIT_MS, write(ends[0], large, LARGE));
    NOTE_AFTER(LIMIT_MS, write(ends[0], large, LARGE));
    int listener = bind_any(SOCK_STREAM, &address);
    listen(listener, 0);
    limit(listener, SO_RCVTIMEO);
    NOTE_AFTER(LIMIT_MS, accept(listener, NULL, NULL));
}

static void say_hello_twice(void)
{
    say_hello();
    usleep(DELAY_MS * 1000);
    say_hello();
}

static void reset(void)
{
    setsockopt(ends[1], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    hang_up();
}

CASE(waitall_waits_for_all_or_for_the_end)
{
    struct iovec parts[] = {{buffer, 3}, {buffer + 3, 0}, {buffer + 3, 4}, {buffer + 7, 3}};
    open_tcp();
    later(say_hello_twice);
    NOTE(recv(ends[0], buffer, 10, MSG_WAITALL | MSG_PEEK));
    NOTE(recv(ends[0], buffer, 10, MSG_WAITALL));
    later(say_hello_twice);
    memset(buffer, 0, sizeof buffer);
    NOTE(recvmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 4}, MSG_WAITALL));
    NOTE(strcmp(buffer, "hellohello"));
    NOTE(parts[2].iov_len);
    say_hello();
    later(hang_up);
    NOTE(recv(ends[0], buffer, 10, MSG_WAITALL));
    finish();
    open_tcp();
    say_hello();
    later(reset);
    NOTE(recv(ends[0], buffer, 10, MSG_WAITALL));
    NOTE(recv(ends[0], buffer, 10, MSG_WAITALL));
}

static void receive_large(void)
{
    memset(received, 0, LARGE);
    CO_CHECK_EQ(recv(ends[1], received, LARGE, MSG_WAITALL), LARGE);
    CO_CHECK_EQ(memcmp(received, large, LARGE), 0);
}

static void fill_large(void)
{
    for (size_t i = 0; i < LARGE; i++)
        large[i] = (char)(i % 251);
}

CASE(each_send_delivers_everything)
{
    struct iovec parts[] = {{large, 1000001}, {large, 0}, {large + 1000001, LARGE - 1000001}};
    fill_large();
    open_unix(SOCK_STREAM);
#define DELIVERED(...) (later(receive_large), NOTE(__VA_ARGS__))
    DELIVERED(write(ends[0], large, LARGE));
    DELIVERED(writev(ends[0], parts, 3));
    DELIVERED(pwritev2(ends[0], parts, 3, -1, 0));
    DELIVERED(send(ends[0], large, LARGE, 0));
    DELIVERED(sendto(ends[0], large, LARGE, 0, NULL, 0));
    DELIVERED(sendmsg(ends[0], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 3}, 0));
    NOTE(fcntl(ends[0], F_GETFL));
}

CASE(sendfile_delivers_everything_and_moves_the_right_offset)
{
    int file = fileno(tmpfile());
    off_t offset = 3;
    fill_large();
    NOTE(write(file, "abc", 3) + write(file, large, LARGE));
    open_unix(SOCK_STREAM);
    DELIVERED(sendfile(ends[0], file, &offset, LARGE + 100));
    NOTE(offset + lseek(file, 0, SEEK_CUR));
    lseek(file, 3, SEEK_SET);
    DELIVERED(sendfile(ends[0], file, NULL, LARGE));
    NOTE(lseek(file, 0, SEEK_CUR));
    NOTE(sendfile(ends[0], file, NULL, 1));
    NOTE(sendfile(ends[0], -1, NULL, 1));
}

static volatile sig_atomic_t broken_pipes;
static void count_broken_pipe(int number) { broken_pipes += number == SIGPIPE; }

CASE(a_peer_that_leaves_gives_a_short_count_and_then_an_error)
{
    broken_pipes = 0;
    signal(SIGPIPE, count_broken_pipe);
    open_unix(SOCK_STREAM);
    later(hang_up);
    NOTE(write(ends[0], large, LARGE) > 0);
    NOTE(broken_pipes);
    NOTE(write(ends[0], large, LARGE));
    NOTE(broken_pipes);
    NOTE(send(ends[0], large, 1, MSG_NOSIGNAL));
    NOTE(broken_pipes);
    finish();
    open_tcp();
    later(reset);
    NOTE(read(ends[0], buffer, 1));
}

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static void send_descriptor(void)
{
    union control control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){large, LARGE},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    memcpy(CMSG_DATA(&control.header), &ends[1], sizeof(int));
    CO_CHECK_EQ(sendmsg(ends[1], &message, 0), LARGE);
}

CASE(a_descriptor_is_passed_once)
{
    int descriptors = 0;
    open_unix(SOCK_STREAM);
    say_hello();
    later(send_descriptor);
    for (size_t total = 0; total < LARGE + 5;) {
        union control control;
        struct iovec part = {received, total > 5 ? LARGE + 5 - total : LARGE};
        struct msghdr message = {.msg_iov = &part,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        total += (size_t)recvmsg(ends[0], &message, MSG_WAITALL);
        descriptors += CMSG_FIRSTHDR(&message) != NULL;
    }
    NOTE(descriptors);
}

static void send_datagram(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    CO_CHECK_EQ(sendto(fd, "hello", 5, 0, &address, sizeof address), 5);
    close(fd);
}

static void shut_down(void) { shutdown(ends[0], SHUT_RD); }

CASE(datagrams_keep_their_bounds)
{
    struct sockaddr_in from = {0};
    socklen_t length = 100;
    ends[0] = bind_any(SOCK_DGRAM, &address);
    later(send_datagram);
    NOTE(recvfrom(ends[0], buffer, 9, MSG_WAITALL, &from, &length));
    NOTE(length + from.sin_addr.s_addr);
    later(send_datagram);
    NOTE(recv(ends[0], buffer, 2, MSG_TRUNC));
    later(shut_down);
    NOTE(recv(ends[0], buffer, 9, 0));
}

static void receive_many(void)
{
    for (int i = 0; i < 40; i++)
        CO_CHECK_EQ(read(ends[1], received, LARGE), 50000);
}

CASE(many_messages_move_in_one_call)
{
    struct iovec part = {large, 50000};
    struct mmsghdr messages[40];
    for (int i = 0; i < 40; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &part, .msg_iovlen = 1}};
    open_unix(SOCK_DGRAM);
    later(receive_many);
    NOTE(sendmmsg(ends[0], messages, 40, 0));
    NOTE(messages[39].msg_len);
    later(say_hello_twice);
    NOTE(recvmmsg(ends[0], messages, 2, 0, NULL));
    later(say_hello);
    NOTE(recvmmsg(ends[0], messages, 9, MSG_WAITFORONE, NULL));
    NOTE(messages[0].msg_len);
}

static void dial(void)
{
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    CO_CHECK_EQ(connect(ends[1], &address, sizeof address), 0);
}

CASE(accept_waits_for_a_connection)
{
    struct sockaddr_in from;
    socklen_t length = sizeof from;
    int listener = bind_any(SOCK_STREAM, &address);
    listen(listener, 5);
    later(dial);
    NOTE(fcntl(accept(listener, &from, &length), F_GETFL));
    NOTE(length);
    later(dial);
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    NOTE(fcntl(fd, F_GETFL) + fcntl(fd, F_GETFD));
    NOTE(fcntl(listener, F_GETFL));
    NOTE(accept4(listener, NULL, NULL, 1));
    ends[0] = listener;
    later(shut_down);
    NOTE(accept(listener, NULL, NULL));
    listener = bind_any(SOCK_STREAM | SOCK_NONBLOCK, &address);
    listen(listener, 5);
    NOTE(accept(listener, NULL, NULL));
}

CASE(connect_reports_how_it_went)
{
    int listener = bind_any(SOCK_STREAM, &address), fd = socket(AF_INET, SOCK_STREAM, 0);
    NOTE(connect(fd, &address, sizeof address));
    listen(listener, 0);
    NOTE(connect(fd, &address, sizeof address));
    NOTE(connect(fd, &address, sizeof address));
    NOTE(fcntl(fd, F_GETFL));
    poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1); /* its backlog is now full */
    fd = socket(AF_INET, SOCK_STREAM, 0);
    limit(fd, SO_SNDTIMEO);
    NOTE_AFTER(LIMIT_MS, connect(fd, &address, sizeof address));
    NOTE_AFTER(LIMIT_MS, connect(fd, &address, sizeof address));
    NOTE(connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), &address, sizeof address));
}

static void accept_one(void) { CO_CHECK(accept(ends[1], NULL, NULL) >= 0); }

CASE(connect_waits_for_room_at_a_unix_socket)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    socklen_t length = sizeof name;
    ends[1] = socket(AF_UNIX, SOCK_STREAM, 0);
    NOTE(bind(ends[1], &name, sizeof name.sun_family)); /* the kernel picks a name */
    getsockname(ends[1], &name, &length);
    listen(ends[1], 0);
    NOTE(connect(socket(AF_UNIX, SOCK_STREAM, 0), &name, length));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    limit(fd, SO_SNDTIMEO);
    NOTE_AFTER(LIMIT_MS, connect(fd, &name, length));
    later(accept_one);
    NOTE(connect(socket(AF_UNIX, SOCK_STREAM, 0), &name, length));
}

CASE(a_high_descriptor_works)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max < 20000 ? files.rlim_max : 20000;
    setrlimit(RLIMIT_NOFILE, &files);
    open_unix(SOCK_STREAM);
    int high = dup2(ends[0], (int)files.rlim_cur - 1);
    later(say_hello);
    NOTE(read(high, buffer, 9));
}

CASE(a_number_that_is_closed_unseen_and_reused_carries_nothing_over)
{
    open_unix(SOCK_STREAM);
    limit(ends[0], SO_RCVTIMEO);
    NOTE(read(ends[0], buffer, 9));
    int number = ends[0], keeps_it_open = dup(ends[0]), old_peer = ends[1];
    fclose(fdopen(ends[0], "r"));
    NOTE(pipe(ends) == 0 && ends[0] == number);
    NOTE(write(old_peer, "old", 3));
    later(say_hello_twice);
    NOTE(read(ends[0], buffer, 5));
    NOTE(read(ends[0], buffer, 5));
    close(keeps_it_open);
}

enum { STREAK = 30 };

static void answer_many(void)
{
    char byte;
    for (int i = 0; i < STREAK; i++)
        CO_CHECK(read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1);
}

/* Enough for the hooks to start guessing. */
static void ask_many(void)
{
    open_unix(SOCK_STREAM);
    later(answer_many);
    for (int i = 0; i < STREAK; i++)
        CO_CHECK(write(ends[0], "?", 1) == 1 && read(ends[0], buffer, 9) == 1);
    finish();
}

CASE(a_change_after_a_long_exchange_takes_effect)
{
    ask_many();
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    NOTE(read(ends[0], buffer, 9));
    ask_many();
    syscall(SYS_fcntl, ends[0], F_SETFL, O_NONBLOCK);
    NOTE(read(ends[0], buffer, 9));
    ask_many();
    limit(ends[0], SO_RCVTIMEO);
    NOTE_AFTER(LIMIT_MS, read(ends[0], buffer, 9));
    ask_many();
    dup2(open("/dev/zero", O_RDONLY), ends[0]);
    NOTE(read(ends[0], buffer, 9));
    ask_many();
    later(shut_down);
    NOTE(read(ends[0], buffer, 9));
}
