"""Other programs talk to ours: wrk, curl, openssl and nginx, each started here on loopback."""

import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import check_each, run
from serving import *

TLS_SERVER = Path(sys.argv[1])
TEMPORARY = tempfile.TemporaryDirectory()
FOLDER = Path(TEMPORARY.name)
CERTIFICATE, KEY = FOLDER / "certificate.pem", FOLDER / "key.pem"
DATA = random.Random(1).randbytes(8 << 20)
CURL = ["curl", "-sS", "--noproxy", "*", "--cacert", CERTIFICATE]
TRUSTING = {**os.environ, "SSL_CERT_FILE": str(CERTIFICATE)}


def reserve_port():
    """A bound socket holds the port, and SO_REUSEADDR lets the real server listen on it too."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder, holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wrk(port, connections):
    """On a loaded machine wrk can spend a short run just connecting, so then it gets longer."""
    for seconds in 2, 6, 18, 54:
        said = run("wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "120s",
                   f"http://127.0.0.1:{port}/")
        assert "errors" not in said and "Non-2xx" not in said, said
        if int(re.search(r"(\d+) requests in", said)[1]) >= connections:
            return
    raise AssertionError(said)


def test_wrk_gets_no_errors():
    with server("http") as http:
        wrk(http.port, most_connections())
    with server("http", "--threads", 2) as http:
        wrk(http.port, 64)


def test_curl_and_s_client_talk_to_our_tls_server():
    with server(TLS_SERVER.name, CERTIFICATE, KEY, FOLDER / "data", folder=TLS_SERVER.parent) as tls:
        run(*CURL, "-o", FOLDER / "got", f"https://127.0.0.1:{tls.port}/")
        assert (FOLDER / "got").read_bytes() == DATA
        for version in "-tls1_2", "-tls1_3":
            answer = subprocess.run(
                ["openssl", "s_client", "-quiet", version, "-verify_return_error", "-CAfile",
                 CERTIFICATE, "-connect", f"127.0.0.1:{tls.port}"],
                input=REQUEST, capture_output=True, check=True, timeout=PATIENCE)
            assert answer.stdout.endswith(DATA)


def test_our_tls_client_talks_to_s_server_only_if_it_trusts_it():
    for version in "-tls1_2", "-tls1_3":
        holder, port = reserve_port()
        with holder, running("openssl", "s_server", "-quiet", "-WWW", version, "-accept",
                             f"127.0.0.1:{port}", "-cert", CERTIFICATE, "-key", KEY, cwd=FOLDER,
                             stderr=subprocess.DEVNULL):
            wait_for(lambda: is_listening(port))
            url = f"https://127.0.0.1:{port}/data"
            fetch = [EXAMPLES / "fetch", "--timeout-ms", 100000, url]
            assert run(*fetch, env=TRUSTING) == f"{url}: 200, {len(DATA)} bytes\n"
            assert "self" in run(*fetch, status=1)


def test_nginx_serves_through_the_proxy():
    (plain_holder, plain), (secure_holder, secure) = reserve_port(), reserve_port()
    scratch = "".join(f"{kind}_temp_path {FOLDER}/{kind};"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (FOLDER / "index.html").write_text("hello")
    (FOLDER / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {FOLDER}/nginx.pid; events {{}}
        http {{ access_log off; keepalive_requests 1000000000; {scratch}
            server {{ listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl; root {FOLDER};
                      ssl_certificate {CERTIFICATE}; ssl_certificate_key {KEY}; }} }}""")
    nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    with plain_holder, secure_holder, running(nginx, "-e", "stderr", "-c", FOLDER / "nginx.conf"):
        wait_for(lambda: is_listening(secure))
        with server("proxy", f"127.0.0.1:{plain}") as proxy:
            run(*CURL, "-o", FOLDER / "got", f"http://127.0.0.1:{proxy.port}/data")
            assert (FOLDER / "got").read_bytes() == DATA
            wrk(proxy.port, 100)
        with server("proxy", f"127.0.0.1:{secure}") as proxy:
            urls = [f"https://127.0.0.1:{proxy.port}/data"] * 6
            said = run(EXAMPLES / "fetch", "--timeout-ms", 100000, *urls, env=TRUSTING)
            assert said.count(f"200, {len(DATA)} bytes") == 6, said


skip_without_backend()
(FOLDER / "data").write_bytes(DATA)
run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
    "-subj", "/O=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", KEY, "-out", CERTIFICATE)
check_each(lambda test: test(), tests_in(globals()))
