"""prints.py FILE COMMAND...: the command must succeed, and print exactly what is in FILE."""

import sys
from pathlib import Path

from harness import expect_text, run

expect_text(run(*sys.argv[2:]), Path(sys.argv[1]).read_text())
