"""Runs selftest.c's tests, and checks that each gets the verdict and the message it should."""

import subprocess
import sys

VERDICTS = {
    "passes_": (0, "skipped a test: on purpose"),
    "fails_a_false_check": (1, "2 < 1 is false"),
    "fails_unequal_numbers": (1, "1 + 1 is 2, not 3"),
    "fails_unequal_strings": (1, 'is "a", not "b"'),
    "fails_a_crash": (1, "signal 6"),
    "fails_a_missing_abort": (1, "did not abort"),
    "fails_the_wrong_abort": (1, 'lacks "other"'),
    "no_such_test": (1, "no test to run"),
}

for word, (status, message) in VERDICTS.items():
    run = subprocess.run([*sys.argv[1:], word], capture_output=True, text=True)
    said = run.stdout + run.stderr
    assert run.returncode == status and message in said, (word, run.returncode, said)
