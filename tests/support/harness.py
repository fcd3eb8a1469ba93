"""What the tests written in Python share: where things are, and running commands."""

import difflib
import os
import shlex
import subprocess
import sys
from pathlib import Path

CAWAIT = os.environ["CAWAIT"]
SOURCE = Path(os.environ["CAWAIT_SOURCE"])
BUILD = Path(os.environ["CAWAIT_BUILD"])
CFLAGS = os.environ["CAWAIT_TEST_CFLAGS"].split()
STRICT = ["-Wall", "-Wextra", "-Werror"]


def run(*command, status=0, timeout=900, **options):
    """Returns a command's stdout. Raises, with all that it said, if its status is wrong."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    if done.returncode != status:
        raise AssertionError(
            f"{shlex.join(words)} gave status {done.returncode}\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def expect_text(actual, expected):
    if actual != expected:
        lines = [text.splitlines(keepends=True) for text in (expected, actual)]
        raise AssertionError("".join(difflib.unified_diff(*lines, "expected", "actual")))


def check_each(check, items):
    """Calls check on each value of a dictionary, reports all failures by key, and exits."""
    assert items, "nothing to check"
    failures = 0
    for name, item in items.items():
        try:
            check(item)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            print(f"FAILED {name}: {error}")
            failures += 1
    print(f"{len(items) - failures} of {len(items)} passed")
    sys.exit(1 if failures else 0)
