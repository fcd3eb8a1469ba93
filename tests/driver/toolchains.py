"""Link-time optimisation, coverage, other linkers and other targets."""

import re
import unittest

from harness import CFLAGS
from workshop import HEAD, LIBRARY, PLAIN_MAIN, Workshop


@unittest.skipIf(CFLAGS, "these toolchains cannot link a sanitized runtime")
class Toolchains(Workshop):
    def setUp(self):
        super().setUp()
        self.write("library.c", LIBRARY)
        self.write("main.c", PLAIN_MAIN)

    def test_link_time_optimisation(self):
        for compiler in ("gcc", "clang"):
            self.sh(f"cawait {compiler} -O2 -flto -Werror main.c library.c")
            self.assert_prints("./a.out")

    def test_gold(self):
        self.sh("cawait gcc -fuse-ld=gold p.c")
        self.assert_prints("./a.out")

    def test_coverage_counts_the_source_s_lines(self):
        self.sh("cawait gcc --coverage main.c library.c -o p")
        self.assert_prints("./p")
        self.sh("gcov p-library.gcda")
        report = self.read("library.c.gcov")
        for line in ("co_return ANSWER", "return value"):
            self.assertRegex(report, rf"\d\*?: +\d+: +{line}")

    def test_a_foreign_target_never_gets_our_library(self):
        self.write("q.c", "int main(void) { return 0; }\n")
        for compiler in ("aarch64-linux-gnu-gcc", "musl-gcc", "x86_64-w64-mingw32-gcc",
                         "clang --target=aarch64-linux-gnu"):
            self.sh(f"cawait {compiler} -Wall -Werror -c p.c")
            steps = self.sh(f"cawait {compiler} q.c", CAWAIT_VERBOSE="1").stderr
            self.assertNotRegex(steps, "-lcawait|libcawait|-luring")

    def test_explain_gives_the_target_s_sizes(self):
        self.write("q.c", HEAD + "void use(void *);\nco_task(void) f(void)\n"
                                 "{ long cells[10]; use(cells); co_await co_suspend_always(); }\n")
        for compiler, size in (("arm-none-eabi-gcc", "40"), ("aarch64-linux-gnu-gcc", "80"), ("clang", "80")):
            report = self.sh(f"cawait explain {compiler} q.c").stdout
            self.assertEqual(re.findall(r"cells +(\d+) bytes", report), [size])


unittest.main()
