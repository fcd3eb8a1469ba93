"""ports.py PORT: cross-compiles with cmake/toolchains/PORT.cmake, and runs the result."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, CAWAIT, SOURCE, STRICT, check_each, expect_text, run

PORT = sys.argv[1]
OUT = BUILD / "ports" / PORT
TOOLCHAIN = SOURCE / "cmake/toolchains" / f"{PORT}.cmake"
CASES = sorted(SOURCE.glob("tests/cases/*.c"))


def setting(name):
    return re.search(rf"set\({name}\s+([^)]*)\)", TOOLCHAIN.read_text())[1].split()


EMULATOR = setting("CMAKE_CROSSCOMPILING_EMULATOR")


def build(*targets, flags):
    run("cmake", "-S", SOURCE, "-B", OUT, "--toolchain", TOOLCHAIN, f"-DCAWAIT_HOST_COMMAND={CAWAIT}",
        "-DCMAKE_BUILD_TYPE=Port", f"-DCMAKE_C_FLAGS_PORT={flags} -Werror")
    run("cmake", "--build", OUT, "--target", *targets)


def check_programs(sources, *flags):
    """Each must exit with 0, and print its .out file if it has one."""

    def works(source):
        program = OUT / f"{source.stem}.exe"
        run(CAWAIT, *setting("CMAKE_C_COMPILER"), "-O2", *STRICT, source, OUT / "libcawait.a",
            *flags, "-o", program)
        printed = run(*EMULATOR, program, timeout=240)
        if source.with_suffix(".out").exists():
            expect_text(printed, source.with_suffix(".out").read_text())

    check_each(works, {source.name: source for source in sources})


def linux():
    """The whole library: every quick test that is a C program, and the cases."""
    build("tests-quick", flags="-O2")
    print(run("ctest", "--test-dir", OUT, "--output-on-failure", "--no-tests=error", "-L", "quick",
              "--timeout", "240"))
    check_programs(CASES, "-pthread", "-lm")


def windows():
    """The language, the core and fibers. There is no event loop."""
    build("cawait", flags="-O2")
    needs_loop = re.compile(r"\bco_(run|wait|spawn\w*|sleep)\(")
    sources = [case for case in CASES if not needs_loop.search(case.read_text())]
    with tempfile.TemporaryDirectory() as prefix:
        os.environ.update(WINEPREFIX=prefix, WINEDEBUG="-all", WINEDLLOVERRIDES="mscoree,mshtml=")
        try:
            # Wine's services would otherwise inherit a test's pipes, and hold them open.
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
            subprocess.run(["wineserver", "--persistent=60"], **quiet)
            subprocess.run(["wineboot", "--init"], **quiet)
            extras = sorted(SOURCE.glob("tests/ports/windows/*.c"))
            check_programs(sources + extras, "-static", "-pthread")
        finally:
            subprocess.run(["wineserver", "--kill"])  # only the one that serves this prefix
            subprocess.run(["wineserver", "--wait"])


def core_bytes(link_map, sections):
    """What the linker kept of libcawait.a, in the named kinds of section."""
    kept = link_map.partition("Linker script and memory map")[2]
    entry = rf"^ \.(?:{sections})\S*\s+0x\w+\s+(0x\w+) \S*libcawait\.a"
    return sum(int(size, 16) for size in re.findall(entry, kept, re.MULTILINE))


def bare_metal():
    build("bare_metal", flags="-Os")
    program = OUT / "examples/bare_metal/bare_metal"
    ran = subprocess.run([*EMULATOR, program], capture_output=True, text=True, timeout=120)
    printed = re.sub(r"qemu-system-arm: warning: .*\n", "", ran.stdout + ran.stderr)
    expect_text(printed, (Path(__file__).parent / "bare_metal.out").read_text())
    assert ran.returncode == 0
    assert not re.search(r"malloc|sbrk|read_tp|emutls", run("arm-none-eabi-nm", program))

    link_map = program.with_suffix(".map").read_text()
    flash, ram = core_bytes(link_map, "text|rodata|data"), core_bytes(link_map, "data|bss")
    print(f"the core takes {flash} bytes of flash and {ram} of RAM")
    print(run("arm-none-eabi-size", program))
    assert 0 < flash < 2048


{"mingw64": windows, "cortex-m3": bare_metal}.get(PORT, linux)()
