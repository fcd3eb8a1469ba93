"""What the differential tests share: making a program suspend everywhere, and building it."""

import itertools
import os
import resource
import subprocess
import sys

from harness import CAWAIT, CFLAGS, SOURCE, run

FRAMELESS = ["-fco-frameless", "-fno-co-frameless"]
LEVELS = ["-O0", "-O1", "-O2", "-O3"]
COMPILERS = ["gcc"] if CFLAGS else ["gcc", "clang"]  # sanitizer runtimes do not mix
CONFIGURATIONS = [words[::-1] for words in itertools.product(FRAMELESS, LEVELS, COMPILERS)]

# Sparse suspensions leave more variables in registers; dense ones try every place.
DENSITIES = [0.5, 0.1, 0.25]


def seeds():
    """The range on the command line: FIRST LAST."""
    return range(int(sys.argv[1]), int(sys.argv[2]) + 1)


def configuration(number):
    return CONFIGURATIONS[number % len(CONFIGURATIONS)]


def coroutinize(source, target, seed, *flags):
    density = DENSITIES[seed % len(DENSITIES)]
    tool = SOURCE / "tools/coroutinize"
    text = run(tool, "--seed", seed, "--density", density, source, *flags, encoding="latin-1")
    assert "co_return" in text.split("#endif\n", 1)[1], "no function became a coroutine"
    target.write_text(text, encoding="latin-1")


def build(source, program, words, *flags):
    run(CAWAIT, *words, *CFLAGS, "-w", source, "-o", program, *flags)


def observe(command, seconds, **options):
    """A program's status and output. The limit is on CPU time, so that load does not matter."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
        **options,
    )
    return done.returncode, done.stdout, done.stderr
