"""emit, explain, and the command's own options and names."""

import re
import unittest

from harness import BUILD, CAWAIT, CFLAGS, SOURCE
from workshop import HEAD, PROGRAM, Workshop

LINK = f"{' '.join(CFLAGS)} -L{BUILD} -Wl,-rpath,{BUILD} -lcawait"

BUFFERED = HEAD + """\
void use(char *);
co_task(void) buffered(void)
{
    char buffer[SIZE];
    use(buffer);
    co_await co_suspend_always();
    use(buffer);
}
"""


class Usage(Workshop):
    def test_help_and_version(self):
        self.assertRegex(self.sh("cawait --version").stdout, r"^cawait \d+\.\d+\.\d+\n$")
        self.assertIn("cawait explain", self.sh("cawait --help").stdout)
        self.assertIn("Usage:", self.sh("cawait", status=1).stderr)

    def test_the_manual_covers_every_option_in_the_help(self):
        manual = (SOURCE / "docs/command.md").read_text()
        options = re.findall(r"(?m)^  (-[\w-]+)", self.sh("cawait --help").stdout)
        self.assertGreater(len(options), 5)
        for option in options:
            self.assertIn(option.replace("-Wno-", "-W"), manual)

    def test_misuse_gets_a_way_out(self):
        for line, message in {
            "p.c": "cawait gcc p.c",
            "-O2 p.c": "name a C compiler",
            "no-such-cc p.c": "cannot find the compiler 'no-such-cc'",
            "gcc -fco-frame-limit=big p.c": "needs a number of bytes",
            "gcc -Wno-co-typo p.c": "unknown option '-Wno-co-typo'",
            "emit gcc": "exactly one C file",
            "emit gcc p.c -o ./p.c": "both the input and the output",
            "explain gcc missing.c": "missing.c",
        }.items():
            self.assertIn(message, self.sh(f"cawait {line}", status=1).stderr)
        self.assertEqual((self.files(), self.read("p.c")), (["p.c"], PROGRAM))

    def test_it_can_stand_in_the_path_under_a_compiler_s_name(self):
        (self.folder / "bin").mkdir()
        for name in ("gcc", "cawait-gcc"):
            (self.folder / "bin" / name).symlink_to(CAWAIT)
        path = f"{self.folder}/bin:{self.environment['PATH']}"
        for name in ("gcc", "cawait-gcc", "cawait gcc", "cawait cawait gcc"):
            self.sh(f"{name} -c p.c", PATH=path)

    def test_a_wrapper_that_leads_back_to_it_does_not_loop(self):
        self.write("second/gcc", '#!/bin/sh\nexec gcc "$@"\n').chmod(0o755)
        (self.folder / "first").mkdir()
        (self.folder / "first/gcc").symlink_to(CAWAIT)
        self.sh("gcc -c p.c", PATH=f"{self.folder}/first:{self.folder}/second:{self.environment['PATH']}")
        self.assertIn("p.o", self.files())


class Emit(Workshop):
    def test_the_output_builds_with_a_plain_compiler_and_no_headers(self):
        text = self.sh("cawait emit gcc -DANSWER=7 p.c").stdout
        self.assertNotRegex(text, r"(?m)^# \d|\b(__)?co_await\b")
        self.write("out.c", text)
        self.sh(f"gcc -Wall -Wextra -Werror out.c {LINK}")
        self.assert_prints("./a.out", "7\n")

    def test_the_source_form_keeps_the_rest_as_written_and_suits_another_compiler(self):
        self.write("p.c", "/* A licence. */\n" + PROGRAM)
        self.sh("cawait emit --source gcc -O2 p.c -o out.c")
        for kept in ("/* A licence. */", "#include <stdio.h>", "    co_resume(task);"):
            self.assertIn(kept, self.read("out.c"))
        self.sh(f"{'gcc' if CFLAGS else 'clang'} -Wall -Wextra -Werror -I{SOURCE}/include out.c {LINK}")
        self.assert_prints("./a.out")

    def test_the_source_form_refuses_a_coroutine_that_it_would_leave_behind(self):
        self.write("q.c", '#include "p.c"\n')
        done = self.sh("cawait emit --source gcc q.c", status=1)
        self.assertIn("a header defines a coroutine", done.stderr)
        self.assertEqual(done.stdout, "")


class Frames(Workshop):
    def frame_size(self, size):
        self.write("q.c", BUFFERED)
        report = self.sh(f"cawait explain gcc -O2 -flto -DSIZE={size} q.c").stdout
        self.assertRegex(report, rf"line 6 +buffer +{size} bytes +\w+")
        self.assertRegex(report, r"line 8 +co_await")
        return int(re.search(r"q\.c:4: buffered: frame of (\d+) bytes", report)[1])

    def test_explain_shows_sizes_reasons_and_points(self):
        self.assertEqual(self.frame_size(70000) - self.frame_size(64), 70000 - 64)
        self.assertEqual(self.files(), ["p.c", "q.c"])

    def test_the_limit_is_on_the_size_that_explain_shows(self):
        size = self.frame_size(512)
        self.assert_refused(f"-O2 -DSIZE=512 -fco-frame-limit={size - 1} -c q.c", "buffered")
        self.cc(f"-O2 -DSIZE=512 -fco-frame-limit={size} -c q.c")


unittest.main()
