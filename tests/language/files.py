"""A task in another file gives the same result however the two are built and linked, and makes no
frame when both are optimised."""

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


check_each(check, CASES)
