"""cases.py CC FLAG...: every program in tests/cases prints its .out file, and compiles cleanly."""

import sys
import tempfile

from harness import CAWAIT, CFLAGS, SOURCE, STRICT, check_each, expect_text, run


def prints_its_output(source):
    with tempfile.TemporaryDirectory() as folder:
        run(CAWAIT, *sys.argv[1:], *CFLAGS, *STRICT, source, "-o", f"{folder}/program")
        expect_text(run(f"{folder}/program", timeout=120), source.with_suffix(".out").read_text())


check_each(prints_its_output, {path.name: path for path in sorted(SOURCE.glob("tests/cases/*.c"))})
