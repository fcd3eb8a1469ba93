"""Times the echo servers by connections, message size and pipelining, and prints a table.

usage: echo_sweep.py [SECONDS]     after `make bench ROWS="echo_*"` has built the programs

System calls are counted in a second run, under strace. That slows the server, so its batches are as
large as they can be: read the column as the cost under full load."""

import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

OUT = Path(__file__).resolve().parent.parent / "build-bench"
OURS = [str(OUT / "gcc/bench/echo"), "echo", "0"]
SERVERS = {
    "cawait": ["env", "-u", "CAWAIT_BACKEND", *OURS],
    "cawait, io_uring": ["env", "CAWAIT_BACKEND=uring", *OURS],
    "cawait, epoll": ["env", "CAWAIT_BACKEND=epoll", *OURS],
    "libuv": [str(OUT / "peers/libuv"), "echo", "0"],
    "Tokio": [str(OUT / "peers/tokio"), "echo", "0"],
}
CORES = sorted(os.sched_getaffinity(0))
MOST_IN_FLIGHT = 1 << 27  # bytes; more would measure the kernel's limit on socket memory


def start_tracing(pid: int, log: str) -> "subprocess.Popen[str]":
    tracer = subprocess.Popen(["strace", "-f", "-c", "-o", log, "-p", str(pid)],
                              stderr=subprocess.PIPE, text=True)
    assert tracer.stderr and "attached" in tracer.stderr.readline(), "strace cannot attach"
    return tracer


def count_calls(server: int, client: "subprocess.Popen[str]") -> float:
    """The client pauses after its timed run, then plays again and says how many trips it made."""
    assert client.stderr and client.stdin
    client.stderr.readline()
    with tempfile.NamedTemporaryFile("r") as log:
        with start_tracing(server, log.name) as tracer:
            client.stdin.close()
            trips = int(client.stderr.readline())
            tracer.send_signal(signal.SIGINT)
        total = re.search(r"^\s*(?:\S+\s+){3}(\d+) .*total$", log.read(), re.MULTILINE)
    assert total
    return int(total[1]) / trips


def measure(command: list[str], load: tuple[int, int, int], seconds: str) -> dict[str, float]:
    with subprocess.Popen(["taskset", "-c", str(CORES[0]), *command], stdout=subprocess.PIPE,
                          text=True) as server:
        try:
            assert server.stdout
            port = server.stdout.readline().split()[1]
            words = [CORES[-1], OUT / "peers/echo_client", port, load[0], seconds, server.pid,
                     *load[1:], "again"]
            with subprocess.Popen(["taskset", "-c", *map(str, words)], stdin=subprocess.PIPE,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                  text=True) as client:
                assert client.stdout
                figures = {"calls": count_calls(server.pid, client)}
                for line in client.stdout:
                    figures[line.split()[0]] = float(line.split()[1])
                return figures
        finally:
            server.kill()


def main() -> None:
    seconds = sys.argv[1] if len(sys.argv) > 1 else "1"
    print("| Connections | Bytes | In flight | Server | Requests/s | CPU, ns | p99, us | Calls |")
    print("|---|---|---|---|---|---|---|---|")
    for load in itertools.product((1, 64, 10000), (64, 4096, 65536), (1, 16)):
        if load[0] * load[1] * load[2] > MOST_IN_FLIGHT:
            continue
        for name, command in SERVERS.items():
            got = measure(command, load, seconds)
            print(f"| {load[0]} | {load[1]} | {load[2]} | {name} | {got['echo']:.0f} | "
                  f"{got['echo_cpu']:.0f} | {got['echo_p99'] / 1000:.0f} | {got['calls']:.3f} |",
                  flush=True)


main()
