"""Uses cawait as a newcomer would, from an empty folder: installed, packaged or as a subproject."""

import os
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, SOURCE, run
from links import dead_links

CONSUMER = Path(__file__).resolve().parent / "consumer"
SOURCES = [CONSUMER / "hello.c", CONSUMER / "doubler.c"]
AARCH64 = ["--toolchain", SOURCE / "cmake/toolchains/aarch64.cmake"]
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


class InEmptyFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        os.chdir(self.folder)

    def prints_42(self, *command, **settings):
        self.assertEqual(run(*command, env={**os.environ, **settings}), "42\n")

    def command_works(self, prefix):
        run(prefix / "bin/cawait", "gcc", *SOURCES, "-o", "hello")
        self.prints_42("./hello")

    def consumer_works(self, *settings, emulator=()):
        run("cmake", "-S", CONSUMER, "-B", "build", *settings)
        run("cmake", "--build", "build")
        for program in ["hello", "hello-shared", "caller", "hello-split"]:
            self.prints_42(*emulator, f"build/{program}")
        needed = set(run("nm", "-D", "-u", "-j", "build/libdoubler-shared.so").split())
        offered = set(run("nm", "-D", "--defined-only", "-j", "build/hello-split").split())
        self.assertEqual(needed & offered, {name for name in needed if name.startswith("co_")})
        self.assertIn("co_fiber_new", offered)


class Installed(InEmptyFolder):
    """Every test uses a tree that was moved after it was installed, to a name with a space."""

    def setUp(self):
        super().setUp()
        run("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.prefix = Path("first").rename(self.folder / "moved tree")
        self.libraries = next(self.prefix.rglob("libcawait.a")).parent

    def test_the_command_finds_its_headers_and_library(self):
        self.command_works(self.prefix)

    def test_the_command_works_through_a_symbolic_link(self):
        Path("bin").mkdir()
        Path("bin/cawait").symlink_to(self.prefix / "bin/cawait")
        self.command_works(self.folder)

    def test_find_package_gives_cawait_enable(self):
        self.consumer_works("-DWAY=find_package", f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_find_package_uses_the_host_command_when_cross_compiling(self):
        host = f"-DCAWAIT_HOST_COMMAND={self.prefix}/bin/cawait"
        run("cmake", "-S", SOURCE, "-B", "cross", *AARCH64, host, "-DCAWAIT_DEVELOP=OFF",
            "-DCMAKE_BUILD_TYPE=Debug")
        run("cmake", "--build", "cross")
        run("cmake", "--install", "cross", "--prefix", self.folder / "sysroot")
        self.consumer_works("-DWAY=find_package", *AARCH64, f"-DCMAKE_PROGRAM_PATH={self.prefix}/bin",
                            f"-DCMAKE_PREFIX_PATH={self.folder}/sysroot", emulator=QEMU)

    def test_a_compiled_library_serves_plain_c_and_cxx_through_pkg_config(self):
        run(self.prefix / "bin/cawait", "gcc", "-c", CONSUMER / "doubler.c")
        environment = {**os.environ, "PKG_CONFIG_PATH": f"{self.libraries}/pkgconfig"}
        for compiler, options in [("gcc", ""), ("clang++ -x c++", ""), ("gcc -static", "--static")]:
            line = f'{compiler} "{CONSUMER}/caller.c" -x none doubler.o '
            run("sh", "-c", line + run("pkg-config", *options.split(), "--cflags", "--libs", "cawait",
                                       env=environment), env=environment)
            self.prints_42("./a.out", LD_LIBRARY_PATH=str(self.libraries))

    def test_translated_c_builds_without_the_command(self):
        for compiler in ["gcc", "clang"]:
            emitted = run(self.prefix / "bin/cawait", "emit", compiler, "-O2", CONSUMER / "doubler.c")
            Path("doubler.i").write_text(emitted)
            run(compiler, "-O2", f"-I{self.prefix}/include", CONSUMER / "caller.c", "doubler.i",
                self.libraries / "libcawait.so")
            self.prints_42("./a.out", LD_LIBRARY_PATH=str(self.libraries))

    def test_the_shared_library_has_a_soname_and_exports_only_marked_names(self):
        library = self.libraries / "libcawait.so"
        self.assertRegex(run("readelf", "-d", library), r"soname: \[libcawait\.so\.\d")
        exported = set(run("nm", "-D", "--defined-only", "-j", library).split())
        self.assertIn("co_noop", exported)
        self.assertEqual({name for name in exported if not name.startswith("co_")}, set())
        hidden = re.findall(r"GLOBAL +HIDDEN +\d+ (\w+)", run("readelf", "-sW", BUILD / "libcawait.a"))
        self.assertTrue(hidden and exported.isdisjoint(hidden))

    def test_the_static_library_defines_no_name_that_could_be_a_users(self):
        names = run("nm", "-g", "--defined-only", "-j", self.libraries / "libcawait.a").split()
        self.assertEqual([name for name in names if not name.startswith("co_")], [])

    def test_every_link_in_the_manual_leads_somewhere(self):
        self.assertEqual(dead_links(self.prefix / "share/doc/cawait"), [])

    def test_an_example_builds_where_it_is_installed(self):
        run(self.prefix / "bin/cawait", "gcc", self.prefix / "share/doc/cawait/examples/echo.c")

    def test_the_man_page_names_every_option_in_the_help(self):
        page = run("man", "-M", self.prefix / "share/man", "cawait",
                   env={**os.environ, "LC_ALL": "C", "MANWIDTH": "900"})
        options = re.findall(r"(?<!\S)(?:--|-[Wf](?:no-)?co-|CAWAIT_)[\w-]+",
                             run(self.prefix / "bin/cawait", "--help"))
        self.assertTrue(options)
        self.assertEqual([option for option in options if option not in page], [])


class Packaged(InEmptyFolder):
    def package(self, generator, pattern):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        return next(self.folder.glob(pattern))

    def test_the_tarball_works_wherever_it_is_unpacked(self):
        run("tar", "-xf", self.package("TGZ", "*.tar.gz"), "--strip-components=1")
        self.command_works(self.folder)

    def test_the_deb_works_and_names_what_it_needs(self):
        deb = self.package("DEB", "*.deb")
        self.assertIn("libc6", run("dpkg-deb", "--field", deb, "Depends"))
        run("dpkg-deb", "--extract", deb, "root")
        self.command_works(self.folder / "root/usr")
        self.assertEqual(dead_links(self.folder / "root/usr/share/doc/cawait"), [])


class Subproject(InEmptyFolder):
    def test_fetch_content_builds_no_tests_examples_or_benchmarks(self):
        shutil.copytree(SOURCE, "origin", ignore=lambda folder, names: [
            name for name in names if Path(folder) == SOURCE and name.startswith(("build", ".git"))])
        git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        run(*git, "init", "--initial-branch=main")
        run(*git, "add", ".")
        run(*git, "commit", "--no-gpg-sign", "-m", "All of it")
        self.consumer_works("-DWAY=FetchContent", f"-DFROM=file://{self.folder}/origin")
        targets = run("cmake", "--build", "build", "--target", "help")
        self.assertIn("cawait-command", targets)
        self.assertNotRegex(targets, r"\b(test|example|bench)")

    def test_add_subdirectory_builds_the_command_for_the_host_when_cross_compiling(self):
        self.consumer_works("-DWAY=add_subdirectory", f"-DFROM={SOURCE}", *AARCH64, emulator=QEMU)


unittest.main()
