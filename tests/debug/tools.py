"""AddressSanitizer and Valgrind catch the use of a destroyed frame. They and perf name its user."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import CAWAIT, CFLAGS, STRICT, check_each, run

TEXT = (Path(__file__).parent / "programs/faulty.c.in").read_text()
FAULTS = [("local", "borrower", "reads"), ("handle", "main", "resumes"),
          ("twice", "main", "destroys")]
FOLDER = tempfile.TemporaryDirectory()


def line_of(mark):
    return TEXT[: TEXT.index(f"// {mark}")].count("\n") + 1


def build(command):
    source = Path(tempfile.mkdtemp(dir=FOLDER.name)) / "faulty.c"
    source.write_text(TEXT)
    run(CAWAIT, *command.split(), *STRICT, source, "-o", source.with_suffix(""))
    return source.with_suffix("")


def catches(command, complaint):
    def attempt(fault):
        return subprocess.run([*command, fault], capture_output=True, text=True, timeout=300)

    clean = attempt("nothing")
    assert (clean.returncode, clean.stdout, clean.stderr) == (0, "7\n", ""), clean
    for fault, function, mark in FAULTS:
        done = attempt(fault)
        assert done.returncode != 0 and complaint in done.stderr, f"{fault}: {done}"
        place = rf"\b{function} \S*faulty\.c:{line_of(mark)}\b"
        assert re.search(place, done.stderr), f"no {place} in\n{done.stderr}"


def asan(command):
    catches([build(f"{command} -g -fsanitize=address")], "heap-use-after-free")


def valgrind(command):
    # Valgrind 3.19 cannot read clang's DWARF 5.
    catches(["valgrind", "-q", "--error-exitcode=9", build(f"{command} -gdwarf-4")], "free'd")


def symbols(command):
    """Profilers take their names from here."""
    names = [line.split()[-1] for line in run("nm", "--defined-only", build(command)).splitlines()]
    assert "spinner" in names and not re.search("__co_(step|body)", " ".join(names)), names


def perf(command):
    program = build(command)
    data = program.with_suffix(".data")
    record = [*"perf record -N -e cpu-clock:u -o".split(), data, program]
    if not shutil.which("perf") or subprocess.run(record, capture_output=True).returncode:
        print("skipped: perf cannot record here")
        return
    report = run("perf", "report", "-i", data, "--stdio", "-q", "--sort", "symbol")
    assert report.split("\n")[0].split()[2] == "spinner", report


TIERS = {
    "quick": [(asan, "gcc -O2"), (valgrind, "gcc -O2"), (symbols, "gcc -O2")],
    "slow": [(asan, "gcc -O0"), (asan, "clang -O0"), (asan, "clang -O2"), (valgrind, "clang -O0"),
             (symbols, "clang -O2"), (perf, "gcc -O2")],
}
if CFLAGS:
    sys.exit(77)  # this build's library already has a sanitizer
check_each(lambda check: check[0](check[1]),
           {f"{tool.__name__} ({flags})": (tool, flags) for tool, flags in TIERS[sys.argv[1]]})
