"""Fuzzes the translator under ASan and UBSan, starting from the language's own tests.

    fuzz.py LIBFUZZER-ARGUMENTS...

Everything is kept in fuzz/ in the build folder. To try a saved crash again, give its path.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from harness import BUILD, CAWAIT, SOURCE, run

FOLDER = BUILD / "fuzz"
PIECE = 1200  # bytes; short inputs run faster, and a mutation is likelier to matter
WORDS = """__co_await __co_yield __co_yield_from __co_return __co_foreach __co_defer __co_throw __co_try
__co_catch __co_scope __co_self() __typeof__ __auto_type __attribute__((cleanup(f))) __extension__
__label__ __asm__ _Generic _Alignas _Atomic _Static_assert __builtin_choose_expr __builtin_offsetof
typedef struct union enum static extern register const volatile constexpr auto sizeof goto switch case
default: break; continue; return if else while do for ({ }) [[ ]] ... ?: && -> int void""".split()


def preprocess(path):
    """core.h and the file, each on its own. Other headers are left out to keep the input short."""
    text = re.sub(r"(?m)^#include.*", "", path.read_text())
    text = re.sub(r"(?m)^\w*TEST\((\w+)\)", r"co_task(void) \1(void)", text)
    whole = run(CAWAIT, "clang", "-E", "-P", "-w", "-xc", "-", input=f"#include <cawait/core.h>\n@{text}")
    return whole.split("@", 1)


def write_seeds(corpus):
    """Whole test files where they are short, and otherwise a few declarations at a time."""
    corpus.mkdir()
    for path in [*SOURCE.glob("tests/language/*.c"), *SOURCE.glob("tests/cases/*.c")]:
        text = preprocess(path)[1]
        pieces = [text, ""]
        for declaration in re.split(r"(?m)(?<=^}\n)", text):
            pieces[-1] += declaration
            pieces += [""] * (len(pieces[-1]) > PIECE)
        for number, piece in enumerate(pieces):
            (corpus / f"{path.stem}-{number}").write_text(piece)


FOLDER.mkdir(exist_ok=True)
os.chdir(FOLDER)
run("clang", "-g", "-O1", "-D_GNU_SOURCE", "-fsanitize=fuzzer,address,undefined",
    "-fno-sanitize-recover=all", "-fno-sanitize-coverage=trace-cmp",
    f"-I{SOURCE}/src", Path(__file__).with_suffix(".c"),
    *SOURCE.glob("src/translate/*.c"), "-o", "target")
Path("prelude").write_text("".join(preprocess(SOURCE / "tests/language/park.h")))
Path("words").write_text("".join(f'" {word} "\n' for word in WORDS))
shutil.rmtree("corpus", ignore_errors=True)
write_seeds(Path("corpus"))

inputs = ["corpus"] * all(word.startswith("-") for word in sys.argv[1:])
done = subprocess.run(
    ["./target", "-dict=words", "-max_len=6000", "-len_control=0",
     "-timeout=120", "-close_fd_mask=2", "-verbosity=0",
     "-print_final_stats=1", *sys.argv[1:], *inputs],
    env={**os.environ, "FUZZ_PRELUDE": "prelude"},
)
sys.exit(done.returncode)
