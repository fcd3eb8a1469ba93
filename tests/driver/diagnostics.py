"""Users see what their compiler would have said, once, and nothing about generated code."""

import os
import pty
import re
import subprocess
import unittest

from harness import CAWAIT
from workshop import CC, CLANG, HEAD, LIBRARY, PROGRAM, Workshop

# Compilers are silent about these only because they can see a macro or a comment.
CLEAN = """
#define SAME(a, b) ((a) == (b))
#define SET(a, b) ((a) = (b))
#define LAST(a) ((a), 0)
TYPE NAME(int x);
TYPE NAME(int x)
{
    SET(x, x);
    if (SAME(x, 1))
        x++;
    switch (x) {
    case 1:
        x += SAME(x, x);
        /* fall through */
    default:
        x++;
    }
    RETURN x;
}
"""

FAULTY = """
#warning seen once
/* a /* nested comment */
#define TWICE 1
#define TWICE 2
#define HALF(x) ((x) / 0)
int wrong(unsigned u, int i) { int unused, *p = 1, n = NULL; return HALF(n) + (u < i) + *p; }
"""

IN_MACROS = """
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define SET(a, b) a = b
#define OLD() old()
__attribute__((deprecated)) int old(void);
TYPE f(int n, unsigned u, long *p)
{
    if (MIN(u, n) == 1)
        OLD();
    SET(n, p);
    fprintf(stderr, "%d",
            MIN(n, 1));
    RETURN n;
}
"""

FORGOTTEN = HEAD + "co_task(int) f(void);\nvoid g(void)\n{\n    f();\n}\n"


def clean(name, type_, verb):
    return CLEAN.replace("NAME", name).replace("TYPE", type_).replace("RETURN", verb)


def headlines(messages):
    return sorted(re.findall(r"(?m)^\S+: (?:warning|error|note): .*", messages))


class Diagnostics(Workshop):
    def test_clean_code_stays_clean(self):
        code = clean("plain", "int", "return") + clean("task", "co_task(int)", "co_return")
        self.write("q.c", PROGRAM + code)
        for flags in ("-std=c11 -O0", "-O2"):
            strict = "-Wall -Wextra -pedantic -Wundef -Wshadow -Werror"
            self.assertEqual(self.cc(f"{strict} {flags} -c q.c").stderr, "")

    def test_other_functions_draw_the_same_messages_once(self):
        without = re.sub(r"co_await.*|co_task\(int\) task.*|co_(resume|destroy).*", "", LIBRARY)
        without = without.replace("co_task(int)", "int").replace("co_return", "return")
        without = without.replace("co_result(task)", "compute()")
        flags = "-Wall -Wextra -Wunused-macros -Wno-error=int-conversion -c q.c"
        for layout in ("{}" + FAULTY.replace("{", "{{").replace("}", "}}"), '{}#include "faulty.h"\n'):
            self.write("faulty.h", FAULTY)
            self.write("q.c", layout.format(without))
            expected = headlines(self.cc(flags).stderr)
            self.assertGreater(len(expected), 7)
            self.write("q.c", layout.format(LIBRARY))
            self.assertEqual(headlines(self.cc(flags).stderr), expected)

    def test_misleading_indentation_is_still_reported(self):
        crooked = "\n{\n    if (x)\n        x++;\n        x--;\n    RETURN x;\n}\n"
        self.write("q.c", HEAD + "int f(int x)" + crooked.replace("RETURN", "return")
                   + "co_task(int) g(int x)" + crooked.replace("RETURN", "co_return"))
        said = self.cc("-Wall -c q.c").stderr
        lines = ["7", "14"] if CLANG else ["5", "12"]
        self.assertEqual(re.findall(r"(?m)^q.c:(\d+):\d+: (?:warning|error)", said), lines, said)
        self.assertEqual(said.count("note: "), 2, said)
        (self.folder / "q.o").unlink()
        self.assert_refused("-Wall -Werror -c q.c", "misleading-indentation")
        self.assertEqual(self.cc("-Wall -Wno-misleading-indentation -c q.c").stderr, "")

    def test_a_macro_on_an_unchanged_line_of_a_coroutine_draws_its_warnings(self):
        code = HEAD + IN_MACROS
        flags = "-Wall -Wextra -Wno-error=int-conversion -c q.c"
        said = []
        for type_, verb in (("int", "return"), ("co_task(int)", "co_return")):
            self.write("q.c", code.replace("TYPE", type_).replace("RETURN", verb))
            # gcc respaces a macro's definition, which shifts the columns in it.
            said.append(headlines(re.sub(r":\d+: ", ": ", self.cc(flags).stderr)))
        self.assertGreater(len(said[0]), 5)
        self.assertEqual(said[1], said[0])

    def test_preprocessor_warnings_can_be_errors(self):
        self.write("q.c", PROGRAM + "#if UNKNOWN\n#endif\n")
        self.assert_refused("-Wundef -Werror -c q.c", "UNKNOWN")

    def test_mistakes_in_a_coroutine_land_on_their_line(self):
        self.write("q.c", PROGRAM.replace("co_return ANSWER;", 'printf("%s", 1);\nco_return 1;'))
        self.assertRegex(self.cc("-Wall -c q.c").stderr, r"q\.c:9:\d+: warning: format")

    def test_wrong_source_gives_status_1_and_no_output(self):
        self.write("q.c", PROGRAM.replace("co_return", "return"))
        self.assert_refused("q.c -o q", "q.c:9:5: error:")

    def test_a_forgotten_await_leaves_no_object_though_the_compiler_accepts_it(self):
        self.write("q.c", FORGOTTEN)
        self.assert_refused("-c q.c", "q.c:6:5: error:")
        self.write("all.h", FORGOTTEN)
        self.write("q.c", '#include "all.h"\n')
        self.assert_refused("-c q.c", "all.h:6:5: error:")

    def test_a_failure_does_not_remove_a_file_that_it_did_not_write(self):
        self.write("q.c", PROGRAM.replace("co_return", "return"))
        self.assert_refused("q.c -o p.c", "error:")

    def test_a_missing_file_is_reported_once(self):
        self.write("q.c", PROGRAM + '#include "missing.h"\n')
        for name in ("q.c", "missing.c"):
            self.assertEqual(len(re.findall("error: .*missing", self.cc(name, status=1).stderr)), 1)

    @unittest.skipIf(CLANG, "an option of gcc's")
    def test_json_messages_are_one_document(self):
        self.assertEqual(self.cc("-fdiagnostics-format=json -c p.c").stderr, "[]\n")

    def on_a_terminal(self, *arguments):
        master, terminal = pty.openpty()
        subprocess.run([CAWAIT, CC, "-c", *arguments], cwd=self.folder, stderr=terminal,
                       env={**self.environment, "TERM": "xterm"})
        shown = os.read(master, 4096).decode()
        os.close(master)
        os.close(terminal)
        return shown

    def test_colour_follows_the_terminal_and_the_option(self):
        self.write("ours.c", FORGOTTEN)
        self.write("theirs.c", "#warning here\n")
        for name in ("ours.c", "theirs.c"):
            self.assertIn("\033[", self.on_a_terminal(name))
            self.assertNotIn("\033[", self.on_a_terminal(name, "-fdiagnostics-color=never"))
            self.assertNotIn("\033[", self.cc(f"-c {name}", status=None).stderr)
            forced = self.cc(f"-fdiagnostics-color=always -c {name}", status=None)
            self.assertIn("\033[", forced.stderr)

    @unittest.skipIf(CLANG, "these options never reach the compiler")
    def test_our_warnings_obey_the_usual_options(self):
        self.write("q.c", HEAD + "#include <unistd.h>\nco_task(void) f(void) { sleep(1); co_return; }\n")
        for flags, outcome in {
            "": "warning",
            "-w": None,
            "-Werror -Wno-co-blocking-call": None,
            "-Wno-co-blocking-call -Wco-blocking-call -Wno-co-dangling-local": "warning",
            "-Werror": "error",
            "-Werror=co-blocking-call": "error",
            "-Wno-error=co-blocking-call -Werror": "warning",
        }.items():
            said = self.cc(f"{flags} -fsyntax-only q.c", status=int(outcome == "error")).stderr
            self.assertEqual(re.findall(r"q\.c:4:\d+: (warning|error)", said), [outcome] * bool(outcome))


unittest.main()
