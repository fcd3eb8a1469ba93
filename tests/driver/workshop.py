"""What the tests of the command share: an empty folder to work in, and small programs."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import CAWAIT, CFLAGS

CC = os.environ.get("TEST_CC", "gcc")
CLANG = "clang" in CC

HEAD = "#include <cawait/core.h>\n#include <stdio.h>\n"

# `answer` gives ANSWER, or 42.
LIBRARY = HEAD + """\
#ifndef ANSWER
#define ANSWER 42
#endif
static co_task(int) compute(void)
{
    co_await co_suspend_never();
    co_return ANSWER;
}
int answer(void);
int answer(void)
{
    co_task(int) task = compute();
    co_resume(task);
    int value = co_result(task);
    co_destroy(task);
    return value;
}
"""
MAIN = 'int answer(void);\nint main(void) { printf("%d\\n", answer()); return 0; }\n'
PROGRAM = LIBRARY + MAIN
PLAIN_MAIN = "#include <stdio.h>\n" + MAIN


class Workshop(unittest.TestCase):
    """Every test also checks that the command leaves no temporary file."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder, self.temporary = Path(scratch.name) / "work", Path(scratch.name) / "temporary"
        self.folder.mkdir()
        self.temporary.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary), "LC_ALL": "C"}
        for name in ("LD_LIBRARY_PATH", "MAKEFLAGS", "CC", "CFLAGS", "NO_COLOR"):
            self.environment.pop(name, None)
        self.write("p.c", PROGRAM)

    def tearDown(self):
        self.assertEqual(list(self.temporary.glob("cawait*")), [])

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.folder / name).read_bytes().decode("latin-1")

    def files(self):
        paths = [path for path in self.folder.rglob("*") if path.is_file()]
        return sorted(str(path.relative_to(self.folder)) for path in paths)

    def sh(self, line, status=0, text=None, **variables):
        """Runs a command line, in which `cawait` is the one under test."""
        words = [CAWAIT if word == "cawait" else word for word in shlex.split(line)]
        done = subprocess.run(words, cwd=self.folder, env={**self.environment, **variables},
                              input=text or "", capture_output=True, encoding="latin-1")
        if status is not None:
            self.assertEqual(done.returncode, status, f"{line}\n{done.stdout}{done.stderr}")
        return done

    def cc(self, arguments, **options):
        return self.sh(f"cawait {CC} {' '.join(CFLAGS)} {arguments}", **options)

    def assert_prints(self, program, expected="42\n"):
        self.assertEqual(self.sh(program).stdout, expected)

    def assert_refused(self, arguments, message):
        before = self.files()
        self.assertIn(message, self.cc(arguments, status=1).stderr)
        self.assertEqual(self.files(), before)
