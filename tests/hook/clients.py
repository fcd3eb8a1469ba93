"""Debian's own hiredis, libpq and libcurl run hundreds of requests at once on one thread.

The servers are private: they live in a temporary folder, and end with the test.
"""

import contextlib
import glob
import os
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import BUILD, CAWAIT, SOURCE, STRICT, check_each, run

COUNT, SECONDS = 200, 0.5
# PostgreSQL refuses to run as root.
USER = {"user": "nobody"} if os.geteuid() == 0 else {}


def is_up(address):
    with socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET) as probe:
        return probe.connect_ex(address) == 0


@contextlib.contextmanager
def server(command, is_ready, stop=signal.SIGKILL, **options):
    """Gives a function that ends the server without a goodbye to its clients."""
    with open("server.log", "w") as log, subprocess.Popen(
        command, stdout=log, stderr=log, **options
    ) as process:
        try:
            while not is_ready():
                assert process.poll() is None, Path("server.log").read_text()
                time.sleep(0.02)
            yield lambda: process.send_signal(stop)
        finally:
            process.send_signal(stop)


@contextlib.contextmanager
def redis():
    path = f"{folder}/redis"
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", "", "--hz", "100"]
    with server(command, lambda: is_up(path)) as kill:
        example = run("./example", path, timeout=120)
        assert example.startswith("200 of 200 "), example
        yield path, kill, {"Server closed the connection", "Connection reset by peer"}


@contextlib.contextmanager
def postgres():
    tools = max(glob.glob("/usr/lib/postgresql/*/bin"))
    run(f"{tools}/initdb", "--no-sync", "-A", "trust", "-U", "test", "data", **USER)
    command = [f"{tools}/postgres", "-D", "data", "-k", folder, "-h", "", "-F", "-N", str(2 * COUNT)]

    def is_ready():
        return not subprocess.run([f"{tools}/pg_isready", "-q", "-h", folder]).returncode

    with server(command, is_ready, signal.SIGQUIT, **USER) as kill:
        errors = {"server closed the connection unexpectedly"}
        yield f"host={folder} user=test dbname=postgres", kill, errors


@contextlib.contextmanager
def nginx(scheme):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    temporary = "".join(f"{kind}_temp_path {folder}/nginx-{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("nginx.conf").write_text(f"""
        load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
        daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr;
        events {{}}
        http {{
            access_log off; {temporary}
            server {{
                listen 127.0.0.1:{address[1]} {"ssl" if scheme == "https" else ""};
                ssl_certificate {folder}/certificate.pem; ssl_certificate_key {folder}/key.pem;
                location / {{ echo wait; echo_flush; echo_sleep $arg_seconds; echo $arg_n; }}
            }}
        }}""")
    command = ["/usr/sbin/nginx", "-e", "stderr", "-p", folder, "-c", f"{folder}/nginx.conf"]
    with server(command, lambda: is_up(address)) as kill:
        errors = {"Transferred a partial file", "Failure when receiving data from the peer"}
        yield f"{scheme}://127.0.0.1:{address[1]}", kill, errors


def serves_at_once_and_fails_cleanly(case):
    kind, start = case
    with start() as (address, kill, usual_errors):
        for on in [[], ["threads"]] if kind == "cold-curl" else [[]]:
            *lines, took = run("./clients", kind, address, COUNT, SECONDS, *on).splitlines()
            outcomes = [line for line in lines if not line.endswith(" waiting")]
            print(kind, *on, f"{COUNT} requests of {SECONDS} s took {took} s")
            assert outcomes == ["ok"] * COUNT, set(outcomes)

        # These outlast the test, so all can be waiting only if they really run at once.
        command = ["./clients", kind, address, str(COUNT), "3000"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as clients:
            first = clients.stdout.readline()
            kill()
            *outcomes, _ = clients.stdout.read().splitlines()
        assert first == f"{COUNT} waiting\n" and clients.returncode == 0, first
        assert len(outcomes) == COUNT and set(outcomes) <= usual_errors, set(outcomes)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    if USER:
        run("chown", USER["user"], folder)
    hooks = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lcawait-hook", "-lhiredis"]
    run(CAWAIT, "gcc", "-O2", *STRICT, SOURCE / "examples/blocking_redis.c", "-o", "example", *hooks)
    Path("clients.c").write_text((SOURCE / "tests/hook/clients.c.in").read_text())
    run(CAWAIT, "gcc", "-O2", *STRICT, "clients.c", "-o", "clients", *hooks, "-lpq", "-lcurl")
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem",
        "-out", "certificate.pem")
    check_each(serves_at_once_and_fails_cleanly, {
        "hiredis": ("redis", redis),
        "libpq": ("postgres", postgres),
        "libcurl": ("curl", lambda: nginx("http")),
        "libcurl over HTTPS": ("curl", lambda: nginx("https")),
        "libcurl with its handshakes": ("cold-curl", lambda: nginx("https")),
    })
