"""A task in another file gives the same result however the two are built and linked, and makes no
frame when both are optimised."""

import platform
import tempfile
from pathlib import Path

from harness import CAWAIT, CFLAGS, STRICT, check_each, expect_text, run

HEADER = """\
#include <cawait/core.h>
struct span { short from, to; };
co_task(struct span) widen(const struct span span, char by, bool waits);
co_task(void) fail(int code);
extern co_handle parked;
"""

LIBRARY = """\
#include "api.h"
co_handle parked;
typedef struct { char unused; } parking;
static bool parking_await_ready(parking *self) { return !self; }
static void parking_await_suspend(parking *self, co_handle handle) { (void)self, parked = handle; }
static void parking_await_resume(parking *self) { (void)self; }
co_task(struct span) widen(struct span span, const char by, bool waits)
{
    if (waits)
        co_await (parking){0};
    co_return (struct span){span.from - by, span.to + by};
}
co_task(void) fail(int code) { co_throw code; }
"""

PROGRAM = """\
#include "api.h"
#include <stdio.h>
#include <stdlib.h>
static int frames;
static void *counted(size_t size, size_t align) { return (void)align, frames++, malloc(size); }
static void freed(void *frame, size_t size) { (void)size, free(frame); }
co_task(void) __wrap_fail(int code) { co_throw -code; }
static co_task(void) app(void)
{
    int before = frames;
    struct span span = co_await widen((struct span){5, 6}, 1, false);
    int made = frames - before;
    span = co_await widen(span, 2, true);
    co_try {
        co_await fail(7);
    } co_catch (int code) {
        printf("%d %d, code %d, frames %d\\n", span.from, span.to, code, made);
    }
}
int main(void)
{
    co_set_platform(&(co_platform){.alloc = counted, .free = freed});
    co_task(void) task = app();
    co_resume(task);
    co_resume(parked);
    co_destroy(task);
}
"""

# How the library is built, how the program is, and what it prints.
CASES = {
    "optimised": ("gcc -O2 -c", "gcc -O2", "code 7, frames 0"),
    "two compilers": ("clang -O2 -c -fPIC", "gcc -O2", "code 7, frames 0"),
    "the other two": ("gcc -O2 -c", "clang -O2", "code 7, frames 0"),
    "link-time optimised": ("gcc -O2 -flto -c", "gcc -O2 -flto", "code 7, frames 0"),
    "library unoptimised": ("gcc -O0 -c", "clang -O2", "code 7, frames 1"),
    "program unoptimised": ("gcc -O2 -c", "gcc -O0", "code 7, frames 1"),
    "shared library": ("gcc -O2 -shared -fPIC", "gcc -O2", "code 7, frames 1"),
    "wrapped": ("gcc -O2 -c", "gcc -O2 -Wl,--wrap=fail", "code -7, frames 0"),
}


def check(case):
    library, program, expected = case
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"api.h": HEADER, "library.c": LIBRARY, "program.c": PROGRAM}.items():
            Path(folder, name).write_text(text)
        built = Path(folder, "library.so" if "-shared" in library else "library.o")
        run(CAWAIT, *library.split(), *STRICT, "library.c", "-o", built, cwd=folder)
        run(CAWAIT, *program.split(), *STRICT, *CFLAGS, "program.c", built, cwd=folder)
        expect_text(run(Path(folder, "a.out")), f"2 9, {expected}\n")


WIDE_HEADER = """\
#include <cawait/core.h>
typedef float lanes __attribute__((vector_size(32)));
co_task(int) ends(lanes each);
"""

WIDE_PROGRAM = WIDE_HEADER + """\
#include <stdio.h>
__attribute__((target("avx"))) static co_task(int) app(float seed)
{
    lanes each = {seed, 0, 0, 0, 0, 0, 0, 10 * seed};
    co_return co_await ends(each) + co_await ends(each + each) + co_await ends(each * each);
}
int main(int count, char **words)
{
    co_task(int) task = app((float)count);
    co_resume(task);
    printf("%d\\n", co_result(task));
    co_destroy(task);
}
"""

# A caller with a target of its own passes vectors as that target does. Only gcc allows this.
if platform.machine() == "x86_64" and " avx " in Path("/proc/cpuinfo").read_text():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "library.c").write_text(
            WIDE_HEADER + "co_task(int) ends(lanes each) { co_return each[0] + each[7]; }")
        Path(folder, "program.c").write_text(WIDE_PROGRAM)
        run(CAWAIT, "gcc", "-mavx", "-c", "library.c", cwd=folder)
        run(CAWAIT, "gcc", "-Os", *CFLAGS, "program.c", "library.o", cwd=folder)
        expect_text(run(Path(folder, "a.out")), "134\n")

check_each(check, CASES)
