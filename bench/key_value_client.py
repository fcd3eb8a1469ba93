"""key_value_client.py PORT PID PIPELINE: a server's CPU time per request of redis-benchmark."""

import socket
import subprocess
import sys
from pathlib import Path


def cpu_ns(pid: str) -> int:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def check_round_trip(port: int) -> None:
    with socket.create_connection(("127.0.0.1", port), timeout=10) as server:
        server.sendall(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$2\r\nhi\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n")
        expected = b"+OK\r\n$2\r\nhi\r\n"
        assert server.makefile("rb").read(len(expected)) == expected


def main(port: str, pid: str, pipeline: str) -> None:
    check_round_trip(int(port))
    requests = 40_000 if pipeline == "1" else 480_000
    before = cpu_ns(pid)
    subprocess.run(
        ["redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "set,get", "-c", "50", "-q"]
        + ["-r", "100000", "-d", "32", "-n", str(requests), "-P", pipeline],
        check=True,
        capture_output=True,
        timeout=60,
    )
    print(f"key_value {(cpu_ns(pid) - before) / (2 * requests):.1f} ns")


if __name__ == "__main__":
    main(*sys.argv[1:])
