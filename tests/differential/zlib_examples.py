"""zlib's example programs do the same when every function suspends.

    zlib_examples.py FIRST LAST

Each seed builds every example once, and sixteen in a row build each in every way.
"""

import gzip
import random
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

from harness import check_each, run
from suspending import build, configuration, coroutinize, observe, seeds

EXAMPLES = Path("/usr/share/doc/zlib1g-dev/examples")
FLAGS = ["-DTEST", f"-I{EXAMPLES}"]

words = random.Random(1).choices(["alpha ", "beta ", "gamma\n", "delta, ", "0123456789"], k=20000)
TEXT = "".join(words).encode()
PACKED = gzip.compress(TEXT, mtime=0)
FILES = {"text": TEXT, "a.gz": PACKED, "b.gz": gzip.compress(TEXT[:999], mtime=0)}

# Each example's runs: its arguments and its input. Damaged input reaches the error paths.
RUNS = {
    "enough": [("30 6 9", b"")],
    "example": [("", b"")],
    "fitblk": [("4000", TEXT)],
    "gun": [("", PACKED + PACKED), ("", PACKED[:-99])],
    "gzappend": [("a.gz text", b"")],
    "gzjoin": [("a.gz b.gz", b""), ("text", b"")],
    "gznorm": [("", PACKED + FILES["b.gz"]), ("", PACKED[:-99])],
    "minigzip": [("", TEXT), ("-d a.gz", b"")],
    "zpipe": [("", TEXT), ("-d", zlib.compress(TEXT)), ("-d", TEXT)],
    "zran": [("a.gz", b"")],
}


def behaviour(program, name):
    """What each run prints, and the files that it leaves."""
    for arguments, data in RUNS[name]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for file, content in FILES.items():
                (folder / file).write_bytes(content)
            command = [name, *arguments.split()]
            printed = observe(command, 300, executable=program, input=data, cwd=folder)
            yield printed, {path.name: path.read_bytes() for path in folder.iterdir()}


def check(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plain, suspending, program = folder / "plain.c", folder / "suspending.c", folder / name
        shutil.copy(EXAMPLES / f"{name}.c", plain)
        run("gcc", "-w", *FLAGS, plain, "-o", program, "-lz")
        expected = list(behaviour(program, name))
        assert expected[0][0][0] == 0, f"the plain program failed: {expected[0][0]}"
        for seed in seeds():
            words = configuration(seed + 3 * list(RUNS).index(name))
            coroutinize(plain, suspending, seed, *FLAGS)
            build(suspending, program, words, *FLAGS, "-lz")
            assert list(behaviour(program, name)) == expected, f"seed {seed} differs under {words}"


if not EXAMPLES.exists():
    print(f"{EXAMPLES} is missing: this system leaves out packages' documentation")
    sys.exit(77)
check_each(check, {name: name for name in RUNS})
