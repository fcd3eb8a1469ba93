"""Checks the tree's C and Python. `lint.py [--fix] [CHECK...] [PATH...]`

The checks are format, tidy, types and layers; by default all run, on everything. tidy reads
build/compile_commands.json. --fix makes the format check rewrite the files.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Each folder of src/ may include those named for it, and whatever they may include.
BELOW: dict[str, list[str]] = {
    "core": [],
    "fiber": ["core"],
    "loop": ["fiber"],
    "sched": ["loop"],
    "sync": ["sched"],
    "io": ["sched"],
    "tls": ["io", "sync"],
    "interpose": [],
    "hook": ["io", "sync", "interpose"],
    "ucontext": ["fiber", "interpose"],
    "translate": [],
    "driver": ["translate"],
}
# The layer of each header in include/cawait.
HEADERS = {
    "core": "bridge context core editor frame generic lowered sequence types",
    "fiber": "fiber jump",
    "loop": "debug duration executor guard locals loop",
    "sched": "fiber_job fork gather job pool scope testing timers wait",
    "sync": "channel event future gate locks select sync waiter",
    "io": "file foreign io io_wait lobby net process reader serve",
    "tls": "tls",
    "hook": "hook",
}

KEYWORD = re.compile(
    r"\b(co_(await|yield|yield_from|return|foreach|defer|throw|try|catch|scope|self)|CO_TEST|CO_TRACKED_TEST)\b"
)
# A file with one of these words in its path is read as for that target.
TARGETS = {"windows": "x86_64-w64-mingw32", "bare_metal": "thumbv7m-none-eabi"}
# The one error that cawait/editor.h makes on purpose.
STAND_IN_ERROR = "invalid type 'struct co__opaque' to __real operator"
# These test what only the translator accepts; docs/editors.md says what that is.
BEYOND_STAND_INS = ("tests/language/", "tests/sched/awaiters.c")


def having(files: list[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.suffix in suffixes]


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command).returncode == 0


def check_format(files: list[Path]) -> bool:
    mode = ["-i"] if "--fix" in sys.argv else ["--dry-run", "--Werror"]
    sources = having(files, ".c", ".h", ".cpp", ".hpp")
    return not sources or succeeds("clang-format", *mode, *sources)


def uses_keywords(file: Path) -> bool:
    """In itself or a header of its own, comments aside."""
    text = re.sub(r"/\*.*?\*/", "", file.read_text(errors="replace"), flags=re.DOTALL)
    names = re.findall(r'#include "(.*)"', text)
    headers = [folder / name for name in names for folder in (file.parent, Path("bench/peers"))]
    own = [header for header in headers if header.exists() and header.name != "test.h"]
    return bool(KEYWORD.search(text)) or any(map(uses_keywords, own))


def tidy_findings(file: Path) -> list[str]:
    """A file that only a test script compiles borrows the flags of a neighbour, plus these."""
    folders = ["include", "src", "tests/support", "bench/peers"]
    flags = [f"-I{Path(folder).resolve()}" for folder in folders]
    command = ["clang-tidy", "--quiet", "-p=build", str(file)]
    if uses_keywords(file):
        flags.append("-DCAWAIT_EDITOR")
        command.append("--checks=-bugprone-infinite-loop")  # blind to assignments from awaits
    flags.append("-Qunused-arguments")  # another target has no use for some of the build's flags
    flags += [f"--target={target}" for word, target in TARGETS.items() if word in str(file)]
    command += [f"--extra-arg={flag}" for flag in flags]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    found = re.findall(r"^.*\b(?:error|warning): .*", run.stdout, re.MULTILINE)
    if run.returncode and not found:
        return [f"{file}: clang-tidy failed: {run.stderr}"]
    is_beyond = str(file).startswith(BEYOND_STAND_INS)
    expected = "[clang-diagnostic-error]" if is_beyond else STAND_IN_ERROR
    return [line for line in found if expected not in line]


def check_tidy(files: list[Path]) -> bool:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = {line for lines in pool.map(tidy_findings, having(files, ".c")) for line in lines}
    for line in sorted(findings):
        print(line)
    return not findings


def check_types(files: list[Path]) -> bool:
    """A folder at a time, since each is a program of its own. Tests need no annotations."""
    sources = [file for file in having(files, ".py") if file.parts[0] != "tests"]
    folders = [[file for file in sources if file.parent == f] for f in {s.parent for s in sources}]
    return all([succeeds("mypy", "--strict", "--no-error-summary", *group) for group in folders])


def reachable(layer: str) -> set[str]:
    return {layer}.union(*map(reachable, BELOW[layer]))


def layer_of(name: str) -> str | None:
    """From a path under src/ or include/. None for anybody else's header."""
    folder, _, rest = name.partition("/")
    if folder != "cawait":
        return folder if folder in BELOW else None
    return next((layer for layer in HEADERS if Path(rest).stem in HEADERS[layer].split()), None)


def layer_faults(file: Path) -> Iterator[str]:
    layer = layer_of("/".join(file.parts[1:]))
    if not layer:
        yield "has no layer; give it one in tools/lint.py"
        return
    for name in re.findall(r'^#\s*include\s*["<](?:\.\./)*(.*?)[">]', file.read_text(), re.MULTILINE):
        is_sibling = (file.parent / name).exists() and "/" not in name
        included = layer_of(f"{file.parent.name}/{name}" if is_sibling else name)
        needed = {"io", "sync"} if name == "cawait.h" else {included or layer}
        if not needed <= reachable(layer):
            yield f"includes {name}, which is not in or below the {layer} layer"


def check_layers(files: list[Path]) -> bool:
    layered = [file for file in files if str(file).startswith(("src/", "include/cawait/"))]
    sources = having(layered, ".c", ".h", ".hpp", ".S")
    faults = [f"{file}: {fault}" for file in sources for fault in layer_faults(file)]
    for fault in faults:
        print(fault)
    return not faults


CHECKS: dict[str, Callable[[list[Path]], bool]] = {
    "format": check_format,
    "layers": check_layers,
    "types": check_types,
    "tidy": check_tidy,
}


def main() -> int:
    os.chdir(Path(__file__).resolve().parent.parent)
    words = [word for word in sys.argv[1:] if word != "--fix"]
    paths = [word for word in words if word not in CHECKS]
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *paths]
    files = [Path(name) for name in subprocess.check_output(listing, text=True).splitlines()]
    files = [file for file in files if file.exists()]
    chosen = [word for word in words if word in CHECKS] or list(CHECKS)
    failed = [name for name in chosen if not CHECKS[name](files)]
    if failed:
        print(f"lint failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
