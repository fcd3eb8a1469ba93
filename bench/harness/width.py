"""Runs bench/width.c in each kind of build, and lays its figures out side by side."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import report
from build import build
from measure import CORES, figures_of
from table import BENCH, OUT, Command

CALLERS = ["task", "fiber", "thread"]


def builds(compilers: list[str]) -> list[list[str]]:
    first = compilers[0]
    return [[cc, "-O2"] for cc in compilers] + [[first, "-O2", "-shared-libcawait"], [first, "-O0"]]


def compile_with(words: list[str], source: Path, *more: str) -> Path:
    output = OUT / "".join([source.stem, *words, *more])
    command = [str(OUT / words[0] / "cawait"), *words, *more, f"-I{BENCH / 'peers'}"]
    subprocess.run([*command, str(source), "-o", str(output)], check=True)
    return output


def code_bytes(words: list[str]) -> str:
    """Of the eight coroutines that the build-time row compiles."""
    compiling = [word for word in words if word != "-shared-libcawait"]
    compiled = compile_with(compiling, BENCH / "build_time" / "session.c", "-c")
    return f"{int(subprocess.check_output(['size', compiled], text=True).split()[6]):,}"


def table(compilers: list[str]) -> str:
    build({Command.parse("width", compiler) for compiler in compilers})
    rows: dict[tuple[str, str], list[str]] = defaultdict(list)
    for words in builds(compilers):
        print(f"Timing {' '.join(words)}", file=sys.stderr)
        program = compile_with(words, BENCH / "width.c")
        figures = figures_of(["taskset", "-c", ",".join(map(str, CORES[:2])), str(program)])
        for feature, size in dict.fromkeys(tuple(name.split("/")[:2]) for name in figures):
            times = (figures[f"{feature}/{size}/{caller}"].value for caller in CALLERS)
            rows[f"`{feature}`", f"{int(size):,}"].append(" / ".join(map(report.number, times)))
        rows["bytes of code", ""].append(code_bytes(words))
    head = ["Feature", "Size", *(" ".join(words) for words in builds(compilers))]
    return report.markdown(head, [[*key, *cells] for key, cells in rows.items()])
