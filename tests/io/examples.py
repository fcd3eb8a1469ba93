"""The example programs, tried as their users would."""

import contextlib
import random
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import check_each, run
from serving import *


def test_echo_returns_32_mib_whole():
    data = random.Random(1).randbytes(32 << 20)
    with server("echo") as echo:
        assert round_trip(echo, data) == data


def check_crowd(name, request, ending, *options):
    count = most_connections()
    with server(name, *options) as process:
        round_trip(process, request)
        clients = [connect(process) for _ in range(count)]
        for client in clients:
            client.sendall(request)
        for client in clients:
            read_until(client, ending)
        assert sockets(process) > count
        for client in clients:
            reset(client)
        wait_for(lambda: sockets(process) <= 2)


def test_echo_serves_ten_thousand_at_once():
    check_crowd("echo", b"hello\n", b"hello\n", "--threads", 2)


def test_http_serves_ten_thousand_at_once():
    check_crowd("http", REQUEST, BODY, "--idle-ms", 600000)


def test_a_client_that_resets_stalls_or_sends_rubbish_harms_no_other():
    for name, ending in ("echo", REQUEST), ("http", BODY):
        with server(name) as process, connect(process) as good:
            with connect(process) as deaf, connect(process) as halting, connect(process) as mad:
                assert flood(deaf, REQUEST * 999) < 1 << 27
                halting.sendall(REQUEST[:9])
                mad.sendall(random.Random(2).randbytes(5000))
                for size in range(len(REQUEST) * 3):
                    rude = connect(process)
                    rude.sendall((REQUEST * 3)[:size])
                    reset(rude)
                good.sendall(REQUEST)
                read_until(good, ending)
            good.sendall(REQUEST)
            read_until(good, ending)


def test_http_answers_curl_on_one_connection():
    with server("http", "--threads", 2) as http:
        url = f"http://127.0.0.1:{http.port}/"
        said = run("curl", "-sS", "--noproxy", "*", "-w", "%{num_connects}", url, url)
        assert said == f"{BODY.decode()}1{BODY.decode()}0", said


def test_http_takes_requests_split_anywhere_and_pipelined():
    post = b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
    upgrade = b"GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n"
    with server("http") as http, connect(http) as client:
        # The first answer shows that the server has read up to the cut.
        for cut in range(1, len(post)):
            client.sendall(REQUEST + post[:cut])
            assert read_until(client, BODY).count(b"200 OK") == 1
            client.sendall(post[cut:])
            assert read_until(client, BODY).count(b"200 OK") == 1
        answer = round_trip(http, (REQUEST + post + upgrade) * 3000 + b"HEAD / HTTP/1.1\r\n\r\n")
        assert answer.count(b"200 OK") == 9001 and answer.count(BODY) == 9000


def test_http_tells_a_client_that_expects_it_to_send_its_body():
    go_on = b"HTTP/1.1 100 Continue\r\n\r\n"
    head = b"POST / HTTP/1.1\r\nX:\r\neXpect:  100-Continue \r\nContent-Length: 3\r\n\r\n"
    with server("http") as http, connect(http) as client:
        for cut in range(1, len(head)):
            client.sendall(REQUEST + head[:cut])
            assert go_on not in read_until(client, BODY)
            client.sendall(head[cut:])
            assert read_until(client, go_on) == go_on
            client.sendall(b"abc")
            assert read_until(client, BODY).startswith(b"HTTP/1.1 200")
        answer = round_trip(http, (REQUEST + head + b"abc") * 500)
        assert answer.count(go_on) == 500 and answer.count(BODY) == 1000
        for old, new in (b"1.1", b"1.0"), (b"eXpect", b"Expected"), (b"nue", b"nues"):
            assert round_trip(http, head.replace(old, new) + b"abc").startswith(b"HTTP/1.1 200")


def test_http_closes_when_asked_and_after_a_400():
    with server("http") as http:
        for request, statuses in (
            (b"GET / HTTP/1.0\r\n\r\n" + REQUEST, [b"200"]),
            (b"GET / HTTP/1.1\r\nConnection: close\r\n\r\n" + REQUEST, [b"200"]),
            (REQUEST + b"NOT HTTP\r\n" + bytes(100000), [b"200", b"400"]),
            (REQUEST * 64 + b"?", [b"200"] * 64 + [b"400"]),
            (b"GET / HTTP/1.1\r\nX: " + b"x" * 100000, [b"400"]),
        ):
            with connect(http) as client:
                client.sendall(request)
                answers = read_all(client).split(b"HTTP/1.1 ")[1:]
                assert [answer[:3] for answer in answers] == statuses, answers


def test_http_drops_an_idle_client():
    with server("http", "--idle-ms", 20) as http, connect(http) as client:
        assert read_all(client) == b""


def test_http_stops_after_the_requests_in_flight():
    for number, threads in (signal.SIGINT, 1), (signal.SIGTERM, 3):
        with server("http", "--threads", threads, "--idle-ms", 600000) as http:
            with connect(http) as idle, connect(http) as busy:
                for client, data in (idle, REQUEST), (busy, REQUEST + REQUEST[:9]):
                    client.sendall(data)
                    read_until(client, BODY)
                http.send_signal(number)
                assert read_all(idle) == b""
                assert http.poll() is None
                busy.sendall(REQUEST[9:])
                assert read_all(busy).endswith(BODY)
            assert http.wait(PATIENCE) == 0


def test_http_answers_clients_that_are_queued_when_it_stops():
    for threads in 1, 3:
        with server("http", "--threads", threads) as http:
            round_trip(http, REQUEST)
            http.send_signal(signal.SIGSTOP)
            clients = [connect(http) for _ in range(100)]
            for client in clients:
                client.sendall(REQUEST)
            http.send_signal(signal.SIGTERM)
            http.send_signal(signal.SIGCONT)
            for client in clients:
                with client:
                    assert read_all(client).endswith(BODY)
            assert http.wait(PATIENCE) == 0


def test_a_bad_port_is_reported():
    with server("echo") as echo:
        for port in echo.port, "http", 70000:
            run(EXAMPLES / "echo", port, status=1)
    run(EXAMPLES / "http", 0, "--threads", status=2)


def test_proxy_passes_everything_on_and_pushes_back():
    data = random.Random(3).randbytes(8 << 20)
    with server("echo") as echo, server("proxy", f"127.0.0.1:{echo.port}") as proxy:
        with connect(proxy) as deaf:
            assert flood(deaf, data) < 1 << 27
            assert round_trip(proxy, data) == data
        wait_for(lambda: sockets(proxy) == 1)


def test_chat_tells_the_others_and_drops_only_the_deaf():
    with server("chat") as chat, connect(chat) as first, connect(chat) as second:
        assert read_until(first, b"\n") == b"2: (joined)\n"
        second.sendall(b"hel")
        second.sendall(b"lo %s\n")
        assert read_until(first, b"\n") == b"2: hello %s\n"
        first.sendall(b"hi\n")
        assert read_until(second, b"\n") == b"1: hi\n"
        second.setblocking(False)
        heard = b""
        while not heard:
            second.settimeout(PATIENCE)
            second.sendall((b"x" * 499 + b"\n") * 100)
            second.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                heard = second.recv(100)
        assert heard == b"1: (left)\n"


def test_copy_copies_files_and_pipes_and_reports_a_full_disk():
    data = random.Random(4).randbytes(3 << 20)
    copy = EXAMPLES / "copy"
    with tempfile.TemporaryDirectory() as folder:
        first, second = Path(folder, "first"), Path(folder, "second")
        subprocess.run([copy, "-", first], input=data, check=True)
        run(copy, first, second)
        run(copy, second, second, status=1)
        run(copy, folder, second, status=1)
        run(copy, second, "/dev/full", status=1)
        assert subprocess.check_output([copy, second, "-"]) == data


def test_copy_refuses_to_append_a_file_to_itself_but_not_a_device():
    with tempfile.NamedTemporaryFile("ab") as file:
        command = [EXAMPLES / "copy", file.name, "-"]
        appending = subprocess.run(command, stdout=file, stderr=subprocess.PIPE)
        assert appending.returncode == 1 and b"same file" in appending.stderr
    run(EXAMPLES / "copy", "/dev/null", "/dev/null")


def test_fetch_reports_each_url_and_gives_up_on_a_silent_server():
    with server("http") as http, socket.create_server(("127.0.0.1", 0)) as silent:
        good, bad = f"http://127.0.0.1:{http.port}", f"http://127.0.0.1:{silent.getsockname()[1]}/"
        urls = [f"{good}/{i}?q" for i in range(50)] + [good]
        said = run(EXAMPLES / "fetch", "--jobs", 4, "--timeout-ms", 100000, *urls)
        assert sorted(said.splitlines()) == sorted(f"{url}: 200, 14 bytes" for url in urls)
        said = run(EXAMPLES / "fetch", "--timeout-ms", 20, bad, f"{good}/a b", status=1)
        assert "timed out" in said and "Invalid argument" in said, said


skip_without_backend()
check_each(lambda test: test(), tests_in(globals()))
