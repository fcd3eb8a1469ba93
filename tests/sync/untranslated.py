"""untranslated.c builds cleanly and runs as strict C11 and as C++, and wrong types are refused."""

import subprocess
import tempfile

from harness import CAWAIT, CFLAGS, SOURCE, STRICT, check_each, run

INCLUDE = f"-I{SOURCE}/include"
PROGRAM = SOURCE / "tests/sync/untranslated.c"
MISTAKES = [
    "co_chan_try_recv(numbers, &(int){0})",
    "co_chan_try_send(numbers, (struct { long a; }){0})",
    "co_chan_try_send(answer, 1)",
    "co_future_try_get(answer, &(int){0})",
    "co_chan_try_recv(numbers, (void *)answer)",
    "co_chan_free(&numbers)",
    "long item = 0; co_chan_try_recv(numbers, item)",
    "long item = 0; co_future_try_get(answer, item)",
    "co_select(&(long){0}, co_chan_recv(numbers, NULL))",
    "co_select_ordered(&(char){0}, co_chan_recv(numbers, NULL))",
    "co_task(long) tasks[1] = {0}; co_all_of(tasks, 1, &(int){0}, 0)",
]


def builds_and_runs(compiler):
    with tempfile.TemporaryDirectory() as folder:
        run(*compiler.split(), "-pedantic", "-Wshadow", "-Wconversion", *STRICT, INCLUDE, "-c",
            PROGRAM, "-o", f"{folder}/main.o")
        if not CFLAGS:
            run(CAWAIT, "cc", f"{folder}/main.o", "-o", f"{folder}/main")
            run(f"{folder}/main")


def compiles(statement):
    source = f"""#include <cawait/sync.h>
        #include <cawait/gather.h>
        void f(co_chan(long) numbers, co_future(long) answer) {{ {statement}; }}"""
    command = ["cc", INCLUDE, "-fsyntax-only", "-xc", "-"]
    return subprocess.run(command, input=source, text=True, capture_output=True).returncode == 0


assert compiles("co_chan_try_recv(numbers, &(long){0})")
assert compiles("co_select(&(int){0}, co_chan_recv(numbers, NULL), co_future_get(answer, 0))")
assert compiles("co_task(long) tasks[1] = {0}; co_all_of(tasks, 1, &(long){0}, 0)")
assert not [mistake for mistake in MISTAKES if compiles(mistake)]
COMPILERS = ["gcc -std=c11 -O0", "gcc -std=c11 -O2", "clang -std=c11 -O0",
             "g++ -xc++ -std=c++11 -O2"]
check_each(builds_and_runs, {compiler: compiler for compiler in COMPILERS})
