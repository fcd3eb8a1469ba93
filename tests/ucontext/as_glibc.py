"""as_glibc.py [ARCH]: each scene prints the same with the library as on glibc alone."""

import sys
import tempfile

from harness import BUILD, SOURCE, STRICT, check_each, expect_text, run

ARCH = sys.argv[1] if len(sys.argv) > 1 else None
FLAGS = [*STRICT, "-O2", "-D_GNU_SOURCE", "-Wno-deprecated-declarations"]
scratch = tempfile.TemporaryDirectory()

if ARCH:
    cc, folder = f"{ARCH}-linux-gnu-gcc", scratch.name
    run("cmake", "-S", SOURCE, "-B", folder, "--toolchain", f"cmake/toolchains/{ARCH}.cmake")
    run("cmake", "--build", folder, "--target", "cawait-ucontext")
    launch = [f"qemu-{ARCH}", "-L", f"/usr/{ARCH}-linux-gnu"]
    set_variable = [*launch, "-E"]
else:
    cc, folder, launch, set_variable = "gcc", BUILD, [], ["env"]


def build(name, *flags):
    program = f"{scratch.name}/{name}"
    run(cc, *FLAGS, SOURCE / "tests/ucontext/scenes.c", "-o", program, *flags, "-pthread", "-lm")
    return program


plain = build("plain")
linked = build("linked", "-D_FORTIFY_SOURCE=3", f"-L{folder}", f"-Wl,-rpath,{folder}",
               "-lcawait-ucontext")
GLIBC = [*launch, plain]
OURS = [[*launch, linked], [*set_variable, f"LD_PRELOAD={folder}/libcawait-ucontext.so", plain]]


def behaves_as_on_glibc(scene):
    expected = run(*GLIBC, scene, timeout=120)
    assert expected, "printed nothing"
    for command in OURS:
        expect_text(run(*command, scene, timeout=120), expected)


assert "libc.so" in run(*GLIBC, "provider")
for command in OURS:
    assert "libcawait-ucontext" in run(*command, "provider"), command
    expect_text(run(*command, "no_system_call"), "switched\n")
check_each(behaves_as_on_glibc, {scene: scene for scene in run(*GLIBC).split()})
