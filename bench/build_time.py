"""build_time.py WORKLOAD: the CPU time of one compile, in the benchmarks' usual output.

coroutines      cawait and $CC on a file of coroutines
twin            the same compiler's C++ driver on that file's C++20 twin
plain           cawait and $CC on a real file of the project's that has no keywords
compiler_alone  $CC by itself on that file
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CC, CAWAIT = os.environ["CC"], os.environ["CAWAIT"]
CXX = CC.replace("gcc", "g++").replace("clang", "clang++")
PLAIN = [f"-I{ROOT}/include", f"-I{ROOT}/src", "-D_GNU_SOURCE", f"{ROOT}/src/loop/epoll.c"]

COMMANDS = {
    "coroutines": [CAWAIT, CC, f"{ROOT}/bench/build_time/session.c"],
    "twin": [CXX, "-std=c++20", f"{ROOT}/bench/build_time/session.cpp"],
    "plain": [CAWAIT, CC, *PLAIN],
    "compiler_alone": [CC, *PLAIN],
}
REPEATS = 2


def main(workload: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(REPEATS):
            subprocess.run([*COMMANDS[workload], "-O2", "-c"], cwd=folder, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{workload} {1000 * (used.ru_utime + used.ru_stime) / REPEATS:.1f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
