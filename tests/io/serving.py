"""What the tests of the example servers share. Every server is the test's own, on loopback."""

import contextlib
import os
import resource
import socket
import struct
import subprocess
import threading
import time

from harness import BUILD

EXAMPLES = BUILD / "examples"
PATIENCE = 120  # seconds; only a hang takes this long
REQUEST = b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"
BODY = b"Hello, world!\n"


@contextlib.contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def server(name, *arguments, folder=EXAMPLES):
    """Gives the process, with its `port`."""
    with running(folder / name, 0, *arguments, stdout=subprocess.PIPE, text=True) as process:
        banner = process.stdout.readline()
        assert banner.startswith("listening on 127.0.0.1:"), banner
        process.port = int(banner.rpartition(":")[2])
        yield process
        assert process.poll() in (None, 0), f"{name} died with {process.returncode}"


def connect(process):
    client = socket.create_connection(("127.0.0.1", process.port), PATIENCE)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return client


def reset(client):
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def read_until(client, ending, times=1):
    data = b""
    while data.count(ending) < times:
        more = client.recv(1 << 16)
        assert more, f"the stream ended after {data[-200:]!r}"
        data += more
    return data


def read_all(client):
    return b"".join(iter(lambda: client.recv(1 << 20), b""))


def round_trip(process, data):
    """Sends everything, half closes, and gives all that comes back."""
    with connect(process) as client:
        def send():
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)

        sender = threading.Thread(target=send)
        sender.start()
        answer = read_all(client)
        sender.join()
        return answer


def flood(client, data):
    """Sends until the other side has stopped reading, and gives the count."""
    client.settimeout(0.2)
    total = 0
    with contextlib.suppress(TimeoutError):
        while total < 1 << 30:
            total += client.send(data[total % len(data):])
    client.settimeout(PATIENCE)
    return total


def most_connections():
    """10,000, or as many as the descriptor limit allows."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    if hard < 10100:
        print(f"the descriptor limit allows only {hard - 100} connections")
    return min(10000, hard - 100)


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def sockets(process):
    """Beyond the standard streams, which may be anything."""
    count = 0
    for name in os.listdir(f"/proc/{process.pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            count += int(name) > 2 and "socket:" in os.readlink(f"/proc/{process.pid}/fd/{name}")
    return count


def resident_kib(process):
    with open(f"/proc/{process.pid}/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize() // 1024


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def skip_without_backend():
    """A forced back end that is missing makes a server abort before it listens."""
    with running(EXAMPLES / "echo", 0, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as probe:
        if not probe.stdout.readline() and b"CAWAIT_BACKEND" in probe.stderr.read():
            raise SystemExit(77)


def tests_in(names):
    return {name: test for name, test in names.items() if name.startswith("test_")}
