"""Hooks take effect however they are linked, even when only another library makes blocking calls."""

import tempfile
from pathlib import Path

from harness import BUILD, CAWAIT, STRICT, check_each, expect_text, run

LIBRARY = """
#include <poll.h>
#include <unistd.h>
int library_read(int fd, unsigned long count) {
    char buffer[8];
    struct pollfd fds[4] = {{fd, POLLIN, 0}};
    return poll(fds, count, -1) + (int)read(fd, buffer, count) + (int)read(fd, buffer, count);
}
int library_write(int fd) { return (int)write(fd, "x", 1) + usleep(1000) + (int)write(fd, "y", 1); }
"""
PROGRAM = """
#include <cawait.h>
#include <stdio.h>
#include <unistd.h>
int library_read(int fd, unsigned long count), library_write(int fd), ends[2];
static void *reader(void *unused) { return printf("%d\\n", library_read(ends[0], 1)), unused; }
static void *writer(void *unused) { return library_write(ends[1]), unused; }
static co_task(int) app(void) {
    co_job(void *) job = co_spawn_fiber(reader, NULL, 0);
    co_detach(co_spawn_fiber(writer, NULL, 0));
    co_await job;
    co_return 0;
}
int main(void) { return pipe(ends) || co_run(app()); }
"""
SHARED = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]
WAYS = {
    "shared": ["gcc", *SHARED, "-Wl,--as-needed", "-lcawait-hook"],
    "both shared": ["gcc", *SHARED, "-Wl,--as-needed", "-lcawait-hook", "-lcawait"],
    "static": ["clang", BUILD / "libcawait-hook.a"],
    "static, link-time optimised": ["gcc", "-flto", "-Wl,--gc-sections", BUILD / "libcawait-hook.a"],
    "sanitized": ["gcc", "-fsanitize=address", *SHARED, "-lcawait-hook"],
    "sanitized, static": ["clang", "-fsanitize=address", BUILD / "libcawait-hook.a"],
}


def is_hooked(way):
    run(CAWAIT, way[0], "-O2", *STRICT, "program.c", *way[1:], "./libblocking.so", cwd=folder)
    expect_text(run("./a.out", cwd=folder, timeout=60), "3\n")


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "library.c").write_text(LIBRARY)
    Path(folder, "program.c").write_text(PROGRAM)
    run("gcc", "-O2", "-D_FORTIFY_SOURCE=2", "-shared", "-fPIC", "library.c", "-o", "libblocking.so",
        cwd=folder)
    imports = run("nm", "-D", "libblocking.so", cwd=folder)
    assert "__read_chk" in imports and "__poll_chk" in imports, imports
    check_each(is_hooked, WAYS)
