"""CC="cawait gcc" is all that a build system needs, and it still rebuilds what has changed."""

import os
import re
import unittest

from harness import CAWAIT, CFLAGS
from workshop import LIBRARY, PLAIN_MAIN, Workshop

LAUNCHED = " ".join([CAWAIT, "gcc", *CFLAGS])


class BuildSystems(Workshop):
    def setUp(self):
        super().setUp()
        self.write("answer.h", "#define ANSWER 42\n")
        self.write("library.c", '#include "answer.h"\n' + LIBRARY)
        self.write("main.c", PLAIN_MAIN)
        self.environment["CCACHE_DIR"] = str(self.temporary / "ccache")

    def assert_follows_the_header(self, build, program):
        self.sh(build)
        self.assert_prints(program)
        newest = max((self.folder / name).stat().st_mtime_ns for name in self.files())
        os.utime(self.write("answer.h", "#define ANSWER 7\n"), ns=(newest + 10**6,) * 2)
        self.sh(build)
        self.assert_prints(program, "7\n")

    def test_make(self):
        self.write("Makefile", "CFLAGS = -MMD\nmain: main.o library.o\n-include *.d\n")
        self.assert_follows_the_header(f"make CC='{LAUNCHED}'", "./main")

    def write_cmake_project(self):
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p C)\n"
                                     "add_library(library SHARED library.c)\n"
                                     "target_precompile_headers(library PRIVATE <cawait/core.h>)\n"
                                     "add_executable(main main.c)\n"
                                     "target_link_libraries(main library)\n")

    def test_cmake_as_the_compiler(self):
        self.write_cmake_project()
        self.sh("cmake -B out -DCMAKE_BUILD_TYPE=Release", CC=LAUNCHED)
        self.assert_follows_the_header("cmake --build out", "out/main")

    @unittest.skipIf(CFLAGS, "sanitizer runtimes do not mix")
    def test_cmake_as_a_launcher(self):
        self.write_cmake_project()
        self.sh(f"cmake -B out -G Ninja -DCMAKE_C_COMPILER_LAUNCHER={CAWAIT} "
                f"-DCMAKE_C_LINKER_LAUNCHER={CAWAIT}", CC="clang")
        self.assert_follows_the_header("cmake --build out", "out/main")

    def test_meson(self):
        self.write("meson.build", "project('p', 'c', default_options: ['warning_level=3', 'werror=true'])\n"
                                  "executable('main', 'main.c', link_with: library('l', 'library.c'))\n")
        self.sh("meson setup out", CC=LAUNCHED)
        self.assert_follows_the_header("ninja -C out", "out/main")

    def test_autotools(self):
        self.write("configure.ac", "AC_INIT([p], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
                                   "AC_CHECK_HEADER([cawait/core.h], [], [AC_MSG_ERROR([no header])])\n"
                                   "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
        self.write("Makefile.am", "lib_LTLIBRARIES = libl.la\nlibl_la_SOURCES = library.c\n"
                                  "bin_PROGRAMS = main\nmain_LDADD = libl.la\n")
        self.sh("autoreconf --install")
        self.sh("./configure", CC=LAUNCHED)
        self.assert_follows_the_header("make", "./main")

    def assert_caches(self, launcher):
        for value in (42, 42, 7):
            self.write("answer.h", f"#define ANSWER {value}\n")
            self.sh(f"{launcher} -g -MMD -c library.c")
            self.assertIn("answer.h", self.read("library.d"))
            self.sh(f"{launcher} {' '.join(CFLAGS)} main.c library.o")
            self.assert_prints("./a.out", f"{value}\n")
            for name in ("library.o", "library.d"):
                (self.folder / name).unlink()
        counts = re.findall(r"(?:direct|preprocessed)_cache_hit\t(\d+)", self.sh("ccache --print-stats").stdout)
        self.assertEqual(sum(map(int, counts)), 1)

    def test_ccache_outside(self):
        self.assert_caches("ccache cawait gcc")

    def test_ccache_inside(self):
        self.assert_caches("cawait ccache gcc")


unittest.main()
