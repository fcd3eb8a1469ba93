"""manual.py CC: every program in the README and docs/ builds, runs and prints what is shown.

docs/contributing.md describes the code blocks that this reads.
"""

import re
import sys
import tempfile
from pathlib import Path

from harness import CAWAIT, CFLAGS, SOURCE, STRICT, check_each, expect_text, run

CC = sys.argv[1]
CXX = "clang++" if "clang" in run(CC, "--version") else "g++"
SUPPORT = SOURCE / "tests/support"
AS_TEST = ["-D_GNU_SOURCE", f"-I{SUPPORT}", *(SUPPORT / name for name in
                                              ["main.c", "aborts.c", "run_plain.c"])]
BLOCK = re.compile(
    r"^```(?P<language>c|cpp|sh(?= setup))(?P<words>(?: [^\n]*)?)\n(?P<code>.*?)^```\n"
    r"(?:\s*^```output\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)


def programs():
    """Each is a list of blocks: any that prepare for it, and then the one with its main."""
    for page in sorted([*SOURCE.glob("README.md"), *SOURCE.glob("docs/*.md")]):
        text, blocks = page.read_text(), []
        for block in BLOCK.finditer(text):
            blocks.append(block)
            if block["language"] != "sh" and not block["words"].endswith(".c"):
                line = text.count("\n", 0, block.start()) + 1
                yield f"{page.relative_to(SOURCE)}:{line}", blocks
                blocks = []
        assert not blocks, f"{page} prepares for a program that does not follow"


def compile_block(block, name, flags, folder):
    Path(folder, name).write_text(block["code"])
    compiler = [CXX, "-std=c++20"] if block["language"] == "cpp" else [CC]
    run(CAWAIT, *compiler, *CFLAGS, *STRICT, name, *flags, cwd=folder)


def works_as_shown(blocks):
    *preparations, main = blocks
    with tempfile.TemporaryDirectory() as folder:
        for block in preparations:
            if block["language"] == "sh":
                run("sh", "-ec", block["code"], cwd=folder)
            else:
                compile_block(block, block["words"].strip(), ["-c"], folder)
        flags = AS_TEST if main["words"] == " test" else main["words"].split()
        compile_block(main, f"main.{main['language']}", [*Path(folder).glob("*.o"), *flags], folder)
        printed = run("./a.out", cwd=folder, input="", timeout=120)
        if main["output"] is not None:
            expect_text(printed, main["output"])


check_each(works_as_shown, dict(programs()))
