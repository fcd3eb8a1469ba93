"""manual.py CC: every C program in the README and docs/ builds, runs and prints what is shown.

docs/contributing.md describes the code blocks that this reads.
"""

import re
import sys
import tempfile
from pathlib import Path

from harness import CAWAIT, CFLAGS, SOURCE, STRICT, check_each, expect_text, run

BLOCK = re.compile(
    r"^```c(?P<words>(?: [^\n]*)?)\n(?P<code>.*?)^```\n(?:\s*^```output\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)


def blocks():
    for page in sorted([*SOURCE.glob("README.md"), *SOURCE.glob("docs/*.md")]):
        text = page.read_text()
        for block in BLOCK.finditer(text):
            if "fragment" not in block["words"].split():
                line = text.count("\n", 0, block.start()) + 1
                yield f"{page.relative_to(SOURCE)}:{line}", block


def works_as_shown(block):
    words = block["words"].split()
    flags = [word for word in words if word != "server"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(block["code"])
        run(CAWAIT, sys.argv[1], *CFLAGS, *STRICT, "main.c", *flags, cwd=folder)
        if "server" not in words:
            printed = run("./a.out", cwd=folder, input="", timeout=120)
            if block["output"] is not None:
                expect_text(printed, block["output"])


check_each(works_as_shown, dict(blocks()))
