"""Random programs from Csmith give the same checksum when every function suspends.

    csmith.py FIRST LAST

Each seed is built one way, so sixteen in a row cover gcc and clang, -O0 to -O3, and frameless entry
on and off. A failing seed's files are copied to csmith-SEED/ in the current directory.
"""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

from harness import run
from suspending import build, configuration, coroutinize, observe, seeds

INCLUDE = "-I/usr/include/csmith"
# Csmith takes the address of packed members, which optimisers may assume are aligned.
SHAPE = ["--max-funcs", "6", "--max-block-depth", "4", "--no-packed-struct", "--no-argc"]


def check(seed, folder, header):
    """Returns false if the seed cannot be judged."""
    plain, suspending, program = folder / "plain.c", folder / "suspending.c", folder / "program"
    plain.write_text(run("csmith", "--seed", seed, *SHAPE, cwd=folder))
    run("gcc", "-w", INCLUDE, plain, "-o", program)
    expected = observe([program], 1)
    if expected[0] == -signal.SIGKILL:
        return False  # Csmith does not promise that its programs end
    assert expected[1].startswith(b"checksum"), expected

    words = configuration(seed)
    coroutinize(plain, suspending, seed, INCLUDE, "-include-pch", header)
    build(suspending, program, words, INCLUDE)
    actual = observe([program], 300)
    if actual == expected:
        return True
    build(suspending, program, words, INCLUDE, "-DSERIAL")
    if observe([program], 300) != expected:
        print(f"seed {seed}: differs under {' '.join(words)} even with no coroutines")
        return False
    raise AssertionError(f"{' '.join(words)} gave {actual}, not {expected}")


def main():
    matched = failed = 0
    with tempfile.TemporaryDirectory() as name:
        folder, header = Path(name) / "seed", Path(name) / "csmith.pch"
        folder.mkdir()
        # clang leaves a precompiled header out of the syntax tree, which is most of its size.
        run("clang", "-w", INCLUDE, "-x", "c-header", "/usr/include/csmith/csmith.h", "-o", header)
        for seed in seeds():
            try:
                matched += check(seed, folder, header)
            except AssertionError as error:
                failed += 1
                shutil.copytree(folder, f"csmith-{seed}", dirs_exist_ok=True)
                print(f"FAILED seed {seed}: {str(error)[:2000]}", flush=True)
    print(f"{matched} matched, {failed} failed, {len(seeds()) - matched - failed} not judged")
    sys.exit(1 if failed or matched < len(seeds()) / 2 else 0)


main()
