/* net.c: addresses, listening, connecting, accepting and datagrams. */
#include "fixture.h"
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

static co_task(void) check_reaches(co_io *listener, const char *address)
{
    pair ends;
    CO_CHECK_EQ(co_await co_connect(&ends.near, address), 0);
    CO_CHECK_EQ(co_await co_accept(listener, &ends.far), 0);
    co_await pour(ends.near, 100);
    CO_CHECK_EQ(co_await drain(ends.far, 0), 100);
    co_close(ends.far);
}

CO_TEST(ipv6_works_and_its_address_reads_back)
{
    co_io *listener;
    if (co_await co_listen(&listener, "[::1]:0") != 0)
        co_test_skip("no IPv6 loopback");
    char address[32];
    snprintf(address, sizeof address, "[::1]:%d", co_io_port(listener));
    CO_CHECK_STR(address_of(listener), address);
    co_await check_reaches(listener, address);
    co_close(listener);
}

CO_TEST(a_second_listener_serves_the_address_once_the_first_is_closed)
{
    co_io *first, *second;
    CO_CHECK_EQ(co_await co_listen(&first, "127.0.0.1:0"), 0);
    CO_CHECK_EQ(co_listen_again(&second, first), 0);
    CO_CHECK_EQ(co_io_port(second), co_io_port(first));
    co_close(first);
    co_await check_reaches(second, address_of(second));
    co_close(second);
}

CO_TEST(unix_sockets_work_by_path_and_by_abstract_name)
{
    char folder[] = "/tmp/cawait-XXXXXX", addresses[2][64];
    CO_CHECK(mkdtemp(folder));
    snprintf(addresses[0], sizeof addresses[0], "unix:%s/socket", folder);
    snprintf(addresses[1], sizeof addresses[1], "unix:@%s", folder);
    for (int i = 0; i < 2; i++) {
        co_io *listener, *second;
        CO_CHECK_EQ(co_await co_listen(&listener, addresses[i]), 0);
        CO_CHECK_EQ(co_await co_listen(&second, addresses[i]), -EADDRINUSE);
        CO_CHECK_STR(address_of(listener), addresses[i]);
        CO_CHECK_EQ(co_io_port(listener), -EAFNOSUPPORT);
        co_await check_reaches(listener, addresses[i]);
        co_close(listener);
    }
    CO_CHECK(unlink(addresses[0] + strlen("unix:")) == 0 && rmdir(folder) == 0);
}

CO_TEST(connecting_to_a_full_unix_backlog_waits_for_room)
{
    char address[64];
    snprintf(address, sizeof address, "unix:@cawait-backlog-%d", getpid());
    co_io *listener, *first, *second, *accepted;
    CO_CHECK_EQ(co_await co_listen(&listener, address), 0);
    CO_CHECK_EQ(listen(co_io_fd(listener), 0), 0);
    CO_CHECK_EQ(co_await co_connect(&first, address), 0);
    CO_CHECK_EQ(co_await co_timeout(co_ms(5), co_connect(&second, address)), -ETIMEDOUT);
    co_job(int) dialer = co_spawn(co_connect(&second, address));
    co_await co_pause();
    CO_CHECK_EQ(co_await co_accept(listener, &accepted), 0);
    CO_CHECK_EQ(co_await dialer, 0);
    close_pair((pair){first, second});
    close_pair((pair){listener, accepted});
}

CO_TEST(a_bad_address_is_an_error_and_leaks_nothing)
{
    static const char *const malformed[] = {"",
                                            "127.0.0.1",
                                            "127.0.0.1:",
                                            "127.0.0.1:65536",
                                            "127.0.0.1:-1",
                                            "127.0.0.1:1x",
                                            "::1:80",
                                            "[::1:80",
                                            "[]:80",
                                            "[::1]80",
                                            "unix:",
                                            "unix:@",
                                            "127.0.0.1: 1",
                                            "127.0.0.1:4294967376",
                                            NULL};
    int before = count_descriptors();
    co_io *io;
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++) {
        CO_CHECK_EQ(co_await co_listen(&io, malformed[i]), -EINVAL);
        CO_CHECK_EQ(co_await co_connect(&io, malformed[i]), -EINVAL);
        CO_CHECK(!io);
    }
    char long_one[400];
    snprintf(long_one, sizeof long_one, "unix:%0108d", 0);
    CO_CHECK_EQ(co_await co_listen(&io, long_one), -ENAMETOOLONG);
    snprintf(long_one, sizeof long_one, "%0300d:1", 0);
    CO_CHECK_EQ(co_await co_listen(&io, long_one), -ENAMETOOLONG);
    CO_CHECK_EQ(count_descriptors(), before);
}

CO_TEST(a_port_that_does_not_listen_refuses)
{
    co_io *bound, *io; /* holds the port, so that nobody else can listen on it */
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    CO_CHECK(bind(fd, (struct sockaddr *)&any, sizeof any) == 0 && !co_io_from_fd(&bound, fd));
    int before = count_descriptors();
    CO_CHECK_EQ(co_await co_connect(&io, address_of(bound)), -ECONNREFUSED);
    CO_CHECK(!io && count_descriptors() == before);
    co_close(bound);
}

CO_TEST(tcp_starts_without_delay_and_options_can_be_changed)
{
    pair ends = co_await make_pair(TCP);
    int value = 0;
    CO_CHECK(co_io_get_option(ends.near, IPPROTO_TCP, TCP_NODELAY, &value) == 0 && value);
    CO_CHECK(co_io_get_option(ends.far, IPPROTO_TCP, TCP_NODELAY, &value) == 0 && value);
    CO_CHECK_EQ(co_io_set_option(ends.far, IPPROTO_TCP, TCP_NODELAY, 0), 0);
    CO_CHECK(co_io_get_option(ends.far, IPPROTO_TCP, TCP_NODELAY, &value) == 0 && !value);
    CO_CHECK_EQ(co_io_set_option(ends.far, SOL_SOCKET, -1, 0), -ENOPROTOOPT);

    co_address peer;
    char text[CO_ADDRESS_TEXT];
    CO_CHECK_EQ(co_io_peer_address(ends.far, &peer), 0);
    CO_CHECK_STR(co_address_text(&peer, text), address_of(ends.near));
    close_pair(ends);
}

CO_TEST(a_listener_cannot_be_read_and_a_stream_cannot_accept)
{
    co_io *listener = co_await listen_on_loopback(), *io;
    pair ends = co_await make_pair(TCP);
    char byte;
    CO_CHECK_EQ(co_await co_read(listener, &byte, 1), -ENOTCONN);
    CO_CHECK_EQ(co_await co_accept(ends.far, &io), -EINVAL);
    close_pair(ends);
    co_close(listener);
}

CO_TEST(two_acceptors_each_get_a_connection)
{
    co_io *listener = co_await listen_on_loopback();
    pair ends[2];
    co_job(int) first = co_spawn(co_accept(listener, &ends[0].far));
    co_job(int) second = co_spawn(co_accept(listener, &ends[1].far));
    co_await let_them_park();
    for (int i = 0; i < 2; i++)
        CO_CHECK_EQ(co_await co_connect(&ends[i].near, address_of(listener)), 0);
    CO_CHECK(co_await first == 0 && co_await second == 0);
    close_pair(ends[0]);
    close_pair(ends[1]);
    co_close(listener);
}

/* Gives the limit to put back. */
static struct rlimit use_up_descriptors(void)
{
    struct rlimit before;
    CO_CHECK_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
    int lowest = open("/", O_PATH);
    close(lowest);
    CO_CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){lowest, before.rlim_max}), 0);
    return before;
}

static co_task(int) count_failed_accepts(co_io *listener, co_io **io)
{
    int failures = 0, error;
    while ((error = co_await co_accept(listener, io)) == -EMFILE)
        failures++;
    CO_CHECK_EQ(error, 0);
    co_return failures;
}

CO_TEST(accepting_without_descriptors_does_not_spin_and_recovers)
{
    pair served = co_await make_pair(TCP), late;
    co_io *listener = co_await listen_on_loopback();
    CO_CHECK_EQ(co_await co_connect(&late.near, address_of(listener)), 0);
    struct rlimit before = use_up_descriptors();

    int64_t start = co_now();
    co_job(int) acceptor = co_spawn(count_failed_accepts(listener, &late.far));
    co_await co_sleep(co_ms(120));
    char byte;
    CO_CHECK_EQ(co_await co_write(served.near, "x", 1), 1);
    CO_CHECK_EQ(co_await co_read(served.far, &byte, 1), 1);
    CO_CHECK_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
    int failures = co_await acceptor;
    CO_CHECK(failures >= 1 && failures <= 2 + (co_now() - start) / co_ms(40).ns);
    close_pair(served);
    close_pair(late);
    co_close(listener);
}

CO_TEST(a_half_closed_client_is_served_without_descriptors)
{
    enum { SIZE = 2 * MEBIBYTE };
    pair ends = co_await make_pair(UNIX_SOCKET);
    CO_CHECK_EQ(co_await co_shutdown(ends.far), 0);
    struct rlimit before = use_up_descriptors();
    co_job(void) writer = co_spawn(pour(ends.near, SIZE));
    co_await let_them_park();
    CO_CHECK_EQ(co_await drain(ends.far, 0), SIZE);
    co_await writer;
    CO_CHECK_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
    co_close(ends.far);
}

CO_TEST(datagrams_keep_their_bounds_and_their_sender)
{
    co_io *server, *client;
    CO_CHECK_EQ(co_await co_udp_bind(&server, "127.0.0.1:0"), 0);
    CO_CHECK_EQ(co_await co_udp_connect(&client, address_of(server)), 0);
    char text[CO_ADDRESS_TEXT];
    co_address from;
    co_job(ssize_t) first = co_spawn(co_recv_from(server, text, 4, &from));
    co_await let_them_park();
    CO_CHECK_EQ(co_await co_write(client, "one", 3), 3);
    CO_CHECK_EQ(co_await co_write(client, "too long", 8), 8);
    CO_CHECK_EQ(co_await co_send_to(client, "", 0, NULL), 0);
    CO_CHECK_EQ(co_await first, 3);
    CO_CHECK_EQ(co_await co_recv_from(server, text, 4, NULL), -EMSGSIZE);
    CO_CHECK_EQ(co_await co_recv_from(server, text, 4, NULL), 0);
    CO_CHECK_STR(co_address_text(&from, text), address_of(client));

    CO_CHECK_EQ(co_await co_send_to(server, "back", 4, &from), 4);
    CO_CHECK(co_await co_read(client, text, sizeof text) == 4 && memcmp(text, "back", 4) == 0);
    static char huge[70000];
    CO_CHECK_EQ(co_await co_send_to(server, huge, sizeof huge, &from), -EMSGSIZE);
    close_pair((pair){server, client});
}
