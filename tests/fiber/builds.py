"""The fiber tests pass when they and the library are built with each set of unusual flags."""

import tempfile

from harness import SOURCE, STRICT, check_each, run

QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", "/usr/aarch64-linux-gnu"]
HARDENED = "-O2 -fcf-protection -D_FORTIFY_SOURCE=3 -fstack-protector-all -fstack-clash-protection"
BUILDS = [
    "gcc -O0",
    "gcc -O3 -march=native -flto",
    "clang -O3 -march=native -flto",
    "gcc -O2 -mavx2 -masm=intel -DNVALGRIND",
    f"gcc {HARDENED}",
    f"clang {HARDENED}",
    "gcc -O2 -DCO_PORTABLE_FIBERS",
    "aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard -march=armv8.5-a+sve",
]
SOURCES = [
    *SOURCE.glob("src/core/*.c"),
    *SOURCE.glob("src/fiber/*.c"),
    *(SOURCE / f"tests/support/{name}.c" for name in ("aborts", "main", "run_plain")),
    *(SOURCE / f"tests/fiber/{name}.c" for name in ("switch", "iterators")),
]
INCLUDES = [f"-I{SOURCE}/{folder}" for folder in ("include", "src", "tests/support")]


def passes(build):
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/tests"
        run(*build.split(), *STRICT, "-D_GNU_SOURCE", *INCLUDES, *SOURCES, "-pthread", "-o", program)
        run(*(QEMU if "aarch64" in build else []), program)
        stack = next(line for line in run("readelf", "-lW", program).splitlines() if "STACK" in line)
        assert "RWE" not in stack, stack


def claims_no_shadow_stack():
    with tempfile.TemporaryDirectory() as folder:
        run("cmake", "-S", SOURCE, "-B", folder, "-DCMAKE_C_FLAGS=-fcf-protection",
            "-DCAWAIT_DEVELOP=OFF")
        run("make", "-C", folder, "src/fiber/switch.c.o")
        notes = run("readelf", "-n", f"{folder}/CMakeFiles/cawait-objects.dir/src/fiber/switch.c.o")
        assert "IBT" in notes and "SHSTK" not in notes, notes


claims_no_shadow_stack()
check_each(passes, {build: build for build in BUILDS})
