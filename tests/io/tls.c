/* tls.c: TLS between two ends of our own. peers.py tries other programs. */
#include "../../bench/peers/certificate.h"
#include "disturb.h"
#include <cawait/tls.h>
#include <sys/wait.h>

static co_tls *client, *server;

static void configure(identity trusted, identity shown)
{
    co_tls_free(client);
    co_tls_free(server);
    CO_CHECK_EQ(co_tls_new_client(&client, trusted.path), 0);
    CO_CHECK_EQ(co_tls_new_server(&server, shown.path, shown.path), 0);
}

static void configure_once(void)
{
    if (client)
        return;
    identity own = new_identity("DNS:localhost,DNS:*.cawait.test,IP:127.0.0.1", 1);
    configure(own, own);
}

/* Gives the client's result. The server's must agree. */
static co_task(int) shake_hands(pair ends, const char *host)
{
    co_job(int) accepting = co_spawn(co_tls_accept(ends.far, server));
    int error = co_await co_tls_connect(ends.near, client, host);
    if (error == -EINVAL)
        co_cancel(accepting);
    CO_CHECK_EQ(co_await accepting == 0, error == 0);
    co_return error;
}

static co_task(pair) make_tls_pair(int unused)
{
    (void)unused;
    configure_once();
    pair ends = co_await make_pair(UNIX_SOCKET);
    CO_CHECK_EQ(co_await shake_hands(ends, "localhost"), 0);
    co_return ends;
}

static co_task(void) check_handshake(const char *host, int expected, const char *complaint)
{
    pair ends = co_await make_pair(TCP);
    CO_CHECK_EQ(co_await shake_hands(ends, host), expected);
    if (complaint)
        CO_CHECK(strstr(co_tls_error(ends.near), complaint));
    CO_CHECK_EQ(co_await co_write(ends.near, "secret", 6), expected ? expected : 6);
    close_pair(ends);
}

CO_TEST(the_certificate_must_be_for_the_host)
{
    configure_once();
    co_await check_handshake("localhost", 0, NULL);
    co_await check_handshake("127.0.0.1", 0, NULL);
    co_await check_handshake("a.cawait.test", 0, NULL);
    co_await check_handshake("a.b.cawait.test", -EKEYREJECTED, "ostname mismatch");
    co_await check_handshake("127.0.0.2", -EKEYREJECTED, "IP address mismatch");
    co_await check_handshake(".cawait.test", -EINVAL, NULL);
    co_await check_handshake("", -EINVAL, NULL);
    co_await check_handshake(NULL, -EINVAL, NULL);
}

CO_TEST(the_certificate_must_be_trusted_and_in_date)
{
    identity stranger = new_identity("DNS:localhost", 1), old = new_identity("DNS:localhost", -1);
    configure(old, old);
    co_await check_handshake("localhost", -EKEYREJECTED, "expired");
    configure(new_identity("DNS:localhost", 1), stranger);
    co_await check_handshake("localhost", -EKEYREJECTED, NULL);
    co_tls_free(client);
    CO_CHECK_EQ(co_tls_new_client(&client, NULL), 0);
    co_await check_handshake("localhost", -EKEYREJECTED, "self");
}

CO_TEST(a_servers_settings_cannot_connect_unverified)
{
    configure_once();
    pair ends = co_await make_pair(TCP);
    CO_CHECK_EQ(co_await co_tls_connect(ends.near, server, "localhost"), -EINVAL);
    close_pair(ends);
}

CO_PLAIN_TEST(bad_files_are_errors)
{
    identity one = new_identity("DNS:one", 1), other = new_identity("DNS:other", 1);
    co_tls *tls;
    CO_CHECK_EQ(co_tls_new_client(&tls, "/no/such/file"), -ENOENT);
    CO_CHECK_EQ(co_tls_new_client(&tls, "/dev/null"), -EINVAL);
    CO_CHECK_EQ(co_tls_new_server(&tls, one.path, "/no/such/file"), -ENOENT);
    CO_CHECK_EQ(co_tls_new_server(&tls, one.path, other.path), -EINVAL);
    CO_CHECK(!tls);
}

static co_task(void) write_and_shut_down(co_io *io, size_t size)
{
    co_io *file = new_file(size);
    CO_CHECK_EQ(co_await co_send_file(io, file, 0, size), size);
    CO_CHECK_EQ(co_await co_shutdown(io), 0);
    CO_CHECK_EQ(co_await co_write(io, "x", 1), -EPIPE);
    co_close(file);
}

CO_TEST(both_directions_flow_at_once_and_end_apart)
{
    enum { SIZE = 3 * MEBIBYTE };
    configure_once();
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        SSL_CTX_set_max_proto_version(co_tls_context(client), version);
        pair ends = co_await make_tls_pair(0);
        CO_CHECK_EQ(SSL_version(co_tls_session(ends.far)), version);
        /* Too small for a record, so that part of each is held back. */
        CO_CHECK_EQ(co_io_set_option(ends.far, SOL_SOCKET, SO_SNDBUF, 1), 0);
        co_job(void) out = co_spawn(write_and_shut_down(ends.near, SIZE / 3));
        co_job(void) back = co_spawn(write_and_shut_down(ends.far, SIZE));
        co_job(size_t) there = co_spawn(drain(ends.far, 0));
        CO_CHECK_EQ(co_await drain(ends.near, 0), SIZE);
        CO_CHECK_EQ(co_await there, SIZE / 3);
        co_await out;
        co_await back;
        close_pair(ends);
    }
}

/* With no back end forced, the loop moves to the ring in the middle of this. */
CO_TEST(a_crowd_of_streams_loses_nothing)
{
    enum { CROWD = 12, SIZE = 300000 };
    pair ends[CROWD];
    co_job(size_t) readers[CROWD];
    co_job(void) writers[CROWD];
    configure_once();
    for (int i = 0; i < CROWD; i++) {
        ends[i] = co_await make_pair(i % 2 ? TCP : UNIX_SOCKET);
        CO_CHECK_EQ(co_await shake_hands(ends[i], "localhost"), 0);
        readers[i] = co_spawn(drain(ends[i].far, 0));
    }
    co_await let_them_park();
    for (int i = 0; i < CROWD; i++)
        writers[i] = co_spawn(write_and_shut_down(ends[i].near, SIZE));
    for (int i = 0; i < CROWD; i++) {
        CO_CHECK_EQ(co_await readers[i], SIZE);
        co_await writers[i];
        close_pair(ends[i]);
    }
}

CO_TEST(all_that_a_cancelled_write_counted_arrives_though_the_writer_closes)
{
    configure_once();
    char *bytes = new_pattern(4 * MEBIBYTE);
    for (int round = 0; round < 4; round++) {
        pair ends = co_await make_pair(round % 2 ? TCP : UNIX_SOCKET);
        CO_CHECK_EQ(co_await shake_hands(ends, "localhost"), 0);
        CO_CHECK_EQ(co_io_set_option(ends.near, SOL_SOCKET, SO_SNDBUF, 200000), 0);
        size_t piece = round < 2 ? 100 : 100000, sent = 0, received = 0;
        ssize_t count;
        do {
            count = co_await co_timeout(co_ms(1), co_write(ends.near, bytes + sent, piece));
            sent += count > 0 ? (size_t)count : 0;
        } while (count == (ssize_t)piece && sent < 3 * MEBIBYTE);
        co_close(ends.near);
        char buffer[50000];
        for (; (count = co_await co_read(ends.far, buffer, sizeof buffer)) > 0; received += count)
            check_pattern(buffer, received, count);
        CO_CHECK_EQ(received, sent);
        co_close(ends.far);
    }
    free(bytes);
}

CO_TEST(a_lobby_takes_a_stream_only_once_its_decrypted_bytes_are_read)
{
    pair ends = co_await make_tls_pair(0);
    co_io *lobby, *woken;
    char byte;
    CO_CHECK_EQ(co_lobby_open(&lobby), 0);
    for (int round = 0; round < 2; round++) {
        CO_CHECK_EQ(co_lobby_put(lobby, ends.far), 0);
        CO_CHECK(co_await co_write(ends.near, "ab", 2) == 2 &&
                 co_await co_write(ends.near, "c", 1) == 1);
        CO_CHECK(co_await co_accept(lobby, &woken) == 0 && woken == ends.far);
        for (const char *expected = "abc"; *expected; expected++) {
            CO_CHECK(co_await co_read(woken, &byte, 1) == 1 && byte == *expected);
            CO_CHECK(!expected[1] || co_lobby_put(lobby, woken) == -EBUSY);
        }
    }
    close_pair(ends);
    co_close(lobby);
}

CO_TEST(a_child_that_only_closes_a_stream_leaves_it_to_its_parent)
{
    pair ends = co_await make_tls_pair(0);
    CO_CHECK_EQ(co_await co_write(ends.near, "a", 1), 1);
    pid_t child = fork();
    if (child == 0) {
        close_pair(ends);
        _exit(0);
    }
    int status;
    char byte;
    CO_CHECK(waitpid(child, &status, 0) == child && status == 0);
    CO_CHECK_EQ(co_await co_write(ends.far, "b", 1), 1);
    CO_CHECK(co_await co_read(ends.near, &byte, 1) == 1 && byte == 'b');
    CO_CHECK(co_await co_read(ends.far, &byte, 1) == 1 && byte == 'a');
    close_pair(ends);
}

CO_TEST(a_stream_that_is_cut_short_is_an_error)
{
    pair ends = co_await make_tls_pair(0);
    char text[8];
    CO_CHECK_EQ(co_await co_write(ends.near, "abc", 3), 3);
    CO_CHECK_EQ(shutdown(co_io_fd(ends.near), SHUT_WR), 0);
    CO_CHECK_EQ(co_await co_read(ends.far, text, sizeof text), 3);
    CO_CHECK_EQ(co_await co_read(ends.far, text, sizeof text), -ECONNABORTED);
    CO_CHECK_EQ(co_await co_read(ends.far, text, sizeof text), -ECONNABORTED);
    close_pair(ends);
}

CO_TEST(rubbish_is_an_error_before_and_after_the_handshake)
{
    static const char rubbish[] = "GET / HTTP/1.1\r\n\r\n";
    pair secure = co_await make_tls_pair(0), plain = co_await make_pair(TCP);
    char byte;
    CO_CHECK_EQ(write(co_io_fd(secure.near), rubbish, sizeof rubbish), sizeof rubbish);
    CO_CHECK_EQ(co_await co_read(secure.far, &byte, 1), -EPROTO);
    CO_CHECK_EQ(co_await co_write(plain.near, rubbish, sizeof rubbish), sizeof rubbish);
    CO_CHECK_EQ(co_await co_tls_accept(plain.far, server), -EPROTO);
    close_pair(secure);
    close_pair(plain);
}

CO_TEST(writing_to_a_peer_that_has_gone_gives_epipe)
{
    pair ends = co_await make_tls_pair(0);
    co_close(ends.far);
    char byte;
    CO_CHECK_EQ(co_await co_write(ends.near, "x", 1), -EPIPE);
    CO_CHECK_EQ(co_await co_read(ends.near, &byte, 1), 0);
    co_close(ends.near);
}

CO_TRACKED_TEST(disturbed_tls_reads_and_writes_add_up)
{
    co_await sweep_reads(make_tls_pair, STREAM_KINDS);
    co_await sweep_writes(make_tls_pair, STREAM_KINDS);
}

CO_TRACKED_TEST(a_disturbed_handshake_leaks_nothing)
{
    configure_once();
    int before = count_descriptors();
    for (int i = rounds(60); i > 0; i--) {
        pair ends = co_await make_pair(UNIX_SOCKET);
        co_io_wait waits[] = {co_tls_accept(ends.far, server),
                              co_tls_connect(ends.near, client, "localhost")};
        co_job(int) other = co_spawn(waits[i % 2]);
        co_await co_pause();
        ssize_t result = co_await disturb(waits[1 - i % 2], NULL, NULL);
        CO_CHECK(result == 0 || did_nothing(result));
        close_pair(ends);
        co_await other;
    }
    CO_CHECK_EQ(count_descriptors(), before);
}
