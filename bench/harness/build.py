"""Builds the programs that a run needs, and nothing else."""

import os
import subprocess
import sys

from table import BENCH, OUT, ROOT, Command


def make(*arguments: str) -> bool:
    """Keeps make's chatter out of the report; errors and notices of installs still show."""
    run = subprocess.run(["make", "-s", *arguments], stdout=subprocess.PIPE, text=True)
    for line in run.stdout.splitlines():
        if line.startswith("Installing"):
            print(line, file=sys.stderr)
    return run.returncode == 0


def build(commands: set[Command]) -> None:
    """A peer that does not build is left out, having said why. Our own programs must build."""
    for compiler in sorted({command.compiler for command in commands if command.compiler}):
        print(f"Building cawait with {compiler}", file=sys.stderr)
        ours = {c.program for c in commands if c.compiler == compiler and not c.is_script}
        targets = " ".join(["cawait-command", *(f"bench-{name}" for name in sorted(ours))])
        if not make(f"-C{ROOT}", f"BUILD={OUT / compiler}", f"CC={compiler}", f"TARGETS={targets}"):
            sys.exit(f"cawait did not build with {compiler}")

    peers = sorted({str(c.path) for c in commands if c.compiler is None and not c.is_script})
    if peers:
        print("Building the peers", file=sys.stderr)
        (OUT / "peers").mkdir(parents=True, exist_ok=True)
        make(f"-C{BENCH / 'peers'}", "-k", f"-j{os.cpu_count()}", f"OUT={OUT / 'peers'}", *peers)
