// The workloads of bench/tls.c on Asio, which uses the same OpenSSL; and `embedded` of bench/io.c.
#include "certificate.h"
#include <boost/asio.hpp>
#include <boost/asio/ssl.hpp>
#include <poll.h>
#include <utility>

namespace asio = boost::asio;
using asio::ip::tcp;
using executor = asio::io_context::executor_type;
using local = asio::basic_stream_socket<asio::local::stream_protocol, executor>;
using secure = asio::ssl::stream<asio::basic_stream_socket<tcp, executor>>;
using task = asio::awaitable<void, executor>;

enum { TRIPS = 50000, MESSAGE = 64, CHUNK = 65536, HANDSHAKES = 300, CHUNKS = 4000 };

static constexpr asio::use_awaitable_t<executor> use_task;
static asio::io_context loop(1);

static void spawn(task job)
{
    asio::co_spawn(loop.get_executor(), std::move(job),
                   [](const std::exception_ptr &error) { CHECK(!error); });
}

template <class Stream> static task trade(Stream &stream, bool is_first)
{
    char data[ECHO_BUFFER] = {};
    for (int i = 0; i < TRIPS; i++) {
        if (is_first)
            co_await asio::async_write(stream, asio::buffer(data, MESSAGE), use_task);
        CHECK(co_await stream.async_read_some(asio::buffer(data), use_task) == MESSAGE);
        if (!is_first)
            co_await asio::async_write(stream, asio::buffer(data, MESSAGE), use_task);
    }
}

static task move_chunks(secure &stream, bool is_writer)
{
    std::vector<char> data(CHUNK);
    for (int i = 0; i < CHUNKS; i++) {
        if (is_writer)
            co_await asio::async_write(stream, asio::buffer(data), use_task);
        else
            co_await asio::async_read(stream, asio::buffer(data), use_task);
    }
}

static void run()
{
    loop.run();
    loop.restart();
}

struct settings {
    asio::ssl::context client{asio::ssl::context::tls_client};
    asio::ssl::context server{asio::ssl::context::tls_server};

    settings()
    {
        identity own = new_identity("DNS:localhost", 1);
        client.load_verify_file(own.path);
        client.set_verify_mode(asio::ssl::verify_peer);
        server.use_certificate_chain_file(own.path);
        server.use_private_key_file(own.path, asio::ssl::context::pem);
        CHECK(SSL_CTX_set_num_tickets(server.native_handle(), 0));
        use_benchmark_algorithms(client.native_handle());
    }
};

struct tls_pair {
    secure near, far;

    explicit tls_pair(settings &tls)
        : near(loop.get_executor(), tls.client), far(loop.get_executor(), tls.server)
    {
        tcp::acceptor listener(loop, {asio::ip::address_v4::loopback(), 0});
        near.next_layer().connect(listener.local_endpoint());
        listener.accept(far.next_layer());
        near.next_layer().set_option(tcp::no_delay(true));
        far.next_layer().set_option(tcp::no_delay(true));
        CHECK(SSL_set1_host(near.native_handle(), "localhost") &&
              SSL_set_tlsext_host_name(near.native_handle(), "localhost"));
        spawn(near.async_handshake(secure::client, use_task));
        spawn(far.async_handshake(secure::server, use_task));
        run();
    }
};

static long on_one_pair(settings &tls, task (*work)(secure &, bool), long count)
{
    tls_pair ends(tls);
    spawn(work(ends.near, true));
    spawn(work(ends.far, false));
    run();
    return count;
}

static long handshakes(settings &tls)
{
    for (int i = 0; i < HANDSHAKES; i++)
        tls_pair ends(tls);
    return HANDSHAKES;
}

// Asio hands out no descriptor, so the host watches the sockets themselves.
static long embedded()
{
    local near(loop.get_executor()), far(loop.get_executor());
    asio::local::connect_pair(near, far);
    spawn(trade(near, true));
    spawn(trade(far, false));
    pollfd host[] = {{near.native_handle(), POLLIN, 0}, {far.native_handle(), POLLIN, 0}};
    while (loop.poll(), !loop.stopped())
        CHECK(poll(host, 2, -1) > 0);
    return TRIPS;
}

int main(int argc, char **argv)
try {
    settings tls;
    long start = now_ns();
    long count = wants(argc, argv, "tls")             ? on_one_pair(tls, trade<secure>, TRIPS)
                 : wants(argc, argv, "tls_bulk")      ? on_one_pair(tls, move_chunks, CHUNKS)
                 : wants(argc, argv, "tls_handshake") ? handshakes(tls)
                 : wants(argc, argv, "embedded")      ? embedded()
                                                      : 0;
    if (!count)
        return usage("tls tls_bulk tls_handshake embedded");
    report_ns(argv[1], start, count);
} catch (const std::exception &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}
