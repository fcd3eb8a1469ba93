"""Each tool is silent on correct fibers and catches faulty ones, with the library as it is built."""

import functools
import os
import re
import subprocess
import tempfile

from harness import BUILD, SOURCE, STRICT, check_each, expect_text, run

PROGRAMS = SOURCE / "tests/fiber/programs"
scratch = tempfile.TemporaryDirectory()


@functools.cache
def build(command, source="watched.c.in"):
    program = f"{scratch.name}/{abs(hash((command, source)))}"
    run(*command.split(), *STRICT, "-g", f"-I{SOURCE}/include",
        "-xc++" if source.endswith("pp") else "-xc", PROGRAMS / source, "-xnone",
        BUILD / "libcawait.a", "-pthread", "-o", program)
    return program


def says(message, *command, **variables):
    """The command must succeed in silence, or fail with the message if there is one."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300,
                          env={**os.environ, **variables})
    right = done.returncode and message in done.stderr if message else not (
        done.returncode or done.stderr)
    assert right, f"{command} gave status {done.returncode}\n{done.stderr}"


def address_sanitizer(compiler):
    program = build(f"{compiler} -O1 -fsanitize=address")
    for fake_stacks in "01":
        options = {"ASAN_OPTIONS": f"detect_stack_use_after_return={fake_stacks}"}
        says("", program, "correct", **options)
        says("", program, "exit_in_a_fiber", **options)
        says("stack-buffer-overflow", program, "overrun_stack", **options)
    says("use-after-poison", program, "use_after_destroy")
    says("detected memory leaks", program, "leak")


def leak_sanitizer():
    program = build("gcc -O1 -fsanitize=leak")
    # Alone, it ignores a block whose allocation it cannot trace by frame pointers.
    says("", program, "correct", LSAN_OPTIONS="fast_unwind_on_malloc=0")
    says("detected memory leaks", program, "leak", LSAN_OPTIONS="fast_unwind_on_malloc=0")


def thread_sanitizer(compiler):
    # Older ThreadSanitizers cannot start under a kernel's widest address randomisation.
    command = ["setarch", "-R", build(f"{compiler} -O1 -fsanitize=thread")]
    if subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode:
        command = command[2:]
    says("", *command, "correct")
    says("data race", *command, "race")


def valgrind():
    command = ["valgrind", "-q", "--error-exitcode=9", "--leak-check=full",
               "--errors-for-leak-kinds=definite", "--show-leak-kinds=definite", build(PLAIN)]
    says("", *command, "correct")
    says("Invalid write", *command, "overrun_heap")
    says("Invalid read", *command, "use_after_destroy")


def backtraces_stop_at_the_entry():
    expect_text(run(build(PLAIN), "backtrace"), "3 1\n")
    said = run("gdb", "-nx", "-batch", "-ex", "break innermost", "-ex", "run backtrace", "-ex", "bt",
               build(PLAIN))
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", said, re.MULTILINE)
    assert frames == ["innermost", "outermost", "fiber_main"] and "stopped" not in said, said


def exceptions_stay_in_their_fiber():
    expect_text(run(build("g++ -O2 -std=c++17 -pedantic", "exceptions.cpp")), "first\nsecond\n")


PLAIN = "gcc -O2 -fno-omit-frame-pointer"
CHECKS = [leak_sanitizer, valgrind, backtraces_stop_at_the_entry, exceptions_stay_in_their_fiber]
check_each(lambda check: check(), {
    **{check.__name__: check for check in CHECKS},
    **{f"{check.__name__} {compiler}": functools.partial(check, compiler)
       for check in (address_sanitizer, thread_sanitizer) for compiler in ("gcc", "clang")},
})
