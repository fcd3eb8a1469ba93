"""The language tests pass under each compiler, optimisation level and way of lowering."""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CAWAIT, CFLAGS, SOURCE, STRICT, check_each, run

SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
MODES = [
    "gcc -O0",
    "gcc -O1 -fno-co-frameless -DALWAYS_FRAMES -fPIC -fopenmp",
    f"gcc -O0 -fco-frameless {SANITIZERS}",
    "clang -O0 -std=gnu2x",
    "clang -O3 -DNDEBUG",
    "clang-19 -O2 -std=gnu23",
]
check_flags = subprocess.getoutput("pkg-config --libs check").split()


def check(item):
    mode, name = item
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, name)
        run(CAWAIT, *mode.split(), *STRICT, *CFLAGS, "-D_GNU_SOURCE", "-I", SOURCE / "tests/support",
            SOURCE / f"tests/language/{name}.c", BUILD / "tests/support/libtest-support.a",
            *check_flags, "-o", program)
        run(program)


check_each(check, {f"{mode} {name}": (mode, name) for mode in MODES for name in sys.argv[1:]})
