"""Each public header builds by itself with a plain compiler, as pedantic C11 and as C++."""

import tempfile
from pathlib import Path

from harness import SOURCE, STRICT, check_each, run

INCLUDE = SOURCE / "include"
COMPILERS = {
    "gcc": ["gcc", "-std=c11", "-pedantic", "-x", "c"],
    "clang": ["clang", "-std=c11", "-pedantic", "-x", "c"],
    "g++": ["g++", "-std=c++11", "-x", "c++"],
    "clang++": ["clang++", "-std=c++20", "-x", "c++"],
}
# The stand-ins for editors are not meant to build.
HEADERS = [path.relative_to(INCLUDE) for path in INCLUDE.rglob("*.h") if path.name != "editor.h"]


def builds_each_header(compiler):
    with tempfile.TemporaryDirectory() as folder:
        for header in HEADERS:
            Path(folder, f"{header.stem}.c").write_text(f"#include <{header}>\nint unit;\n")
        run(*compiler, *STRICT, "-fsyntax-only", f"-I{INCLUDE}", *Path(folder).iterdir())


check_each(builds_each_header, COMPILERS)
