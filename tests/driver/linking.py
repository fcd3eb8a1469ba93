"""Programs get the runtime, get it once, and run from anywhere."""

import shutil
import unittest

from harness import BUILD, CFLAGS, SOURCE
from workshop import LIBRARY, PLAIN_MAIN, Workshop

# The addresses of the thread's state, and of the part of the runtime that allocates frames.
WHERE = """#include <cawait/core.h>
void NAME(void **where) { where[0] = &co__thread; where[1] = co_noop(); }
"""
COMPARE = """#include <dlfcn.h>
#include <stdio.h>
void ours(void **), linked(void **);
int main(void)
{
    void *a[2], *b[2], *c[2];
    ours(a);
    linked(b);
    ((void (*)(void **))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin"))(c);
    printf("%d\\n", a[0] == b[0] && a[0] == c[0] && a[1] == b[1] && a[1] == c[1]);
}
"""


class Linking(Workshop):
    def needs(self, program):
        return self.sh(f"readelf -d {program}").stdout

    def test_a_program_needs_no_library_of_ours_unless_it_asks(self):
        self.cc("-c p.c")
        self.cc("p.o -o static")
        self.cc("p.o -shared-libcawait -o shared")
        self.assertNotIn("cawait", self.needs("static"))
        self.assertIn("libcawait.so", self.needs("shared"))
        self.assert_prints("./static")
        self.assert_prints("./shared")

    @unittest.skipIf(CFLAGS, "sanitizers change what is linked")
    def test_an_unrelated_program_is_as_the_compiler_would_link_it(self):
        self.write("q.c", "int main(void) { return 0; }\n")
        self.cc("q.c -o ours")
        self.sh("gcc q.c -o theirs")
        self.assertEqual(self.needs("ours"), self.needs("theirs"))
        self.write("q.c", "double cos(double);\nint main(int count) { return cos(count); }\n")
        self.assert_refused("q.c", "undefined reference to `cos'")

    @unittest.skipIf(CFLAGS, "sanitizers need dynamic linking")
    def test_static_and_partial_links(self):
        self.cc("-r p.c -o part.o")
        self.assertIn(" U co__resume", self.sh("nm part.o").stdout)
        self.cc("-static part.o")
        self.assert_prints("./a.out")

    def test_a_program_and_its_libraries_share_one_runtime(self):
        self.write("where.c", WHERE)
        self.write("main.c", COMPARE)
        self.cc("-shared -fPIC -DNAME=linked where.c -o linked.so")
        self.cc("-shared -fPIC -DNAME=plugin where.c -o plugin.so")
        self.cc("-DNAME=ours main.c where.c ./linked.so")
        self.assert_prints("./a.out", "1\n")
        self.write("main.c", COMPARE.replace("linked(b)", "ours(b)"))
        self.cc("-DNAME=ours main.c where.c")
        self.assert_prints("./a.out", "1\n")

    def test_a_plain_program_can_use_a_library_of_coroutines(self):
        self.write("library.c", LIBRARY)
        self.write("main.c", PLAIN_MAIN)
        self.cc("-shared -fPIC -Wl,-z,defs library.c -o library.so")
        self.sh(f"gcc {' '.join(CFLAGS)} main.c ./library.so")
        self.assert_prints("./a.out")

    def test_the_optional_libraries_are_found_when_linking_and_running(self):
        self.cc("-c p.c")
        built = [name for name in ("hook", "ucontext", "tls") if (BUILD / f"libcawait-{name}.so").exists()]
        for name in built:
            for form in ("", "-static-libcawait"):
                self.cc(f"p.o {form} -lcawait-{name}")
                self.assertEqual("libcawait" in self.needs("a.out"), not form or name == "ucontext")
                self.assert_prints("./a.out")
        if not built:
            self.skipTest("none is built")

    def test_an_object_for_another_frame_layout_does_not_link(self):
        shutil.copytree(SOURCE / "include", self.folder / "old")
        self.write("old/cawait/frame.h", self.read("old/cawait/frame.h").replace("_layout_", "_layout_0"))
        self.write("q.c", "#include <cawait/core.h>\nco_task(int) f(void) { co_return 1; }\n"
                          "int main(void) { return 0; }\n")
        self.assert_refused("-Iold q.c", "needs_cawait_frame_layout_0")

    def test_a_wrapper_s_name_is_not_taken_for_a_target(self):
        self.write("my-own-gcc", '#!/bin/sh\nexec gcc "$@"\n').chmod(0o755)
        self.sh(f"cawait ./my-own-gcc {' '.join(CFLAGS)} p.c")
        self.assert_prints("./a.out")

    def test_no_runtime_is_linked_on_request(self):
        self.assert_refused("-nolibcawait p.c", "undefined reference")

    def test_large_stack_frames_are_probed(self):
        self.write("q.c", "void use(char *);\nvoid f(void) { char large[99999]; use(large); }\n")
        probed = self.sh("gcc -fstack-clash-protection -S q.c -o -").stdout
        self.assertEqual(self.sh("cawait gcc -S q.c -o -").stdout, probed)
        self.assertNotEqual(self.sh("cawait gcc -fno-stack-clash-protection -S q.c -o -").stdout, probed)


unittest.main()
