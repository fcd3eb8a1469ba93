"""Checks a Promela model with spin. It must pass whole, and fail without each of its key steps.

A line ` * key step NAME: ...` in the model names a step, which -DWITHOUT_NAME leaves out.
"""
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def first_error(model, *defines):
    """What an exhaustive search finds wrong, or None."""
    with tempfile.TemporaryDirectory() as folder:
        def run(*command):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        run("spin", *defines, "-a", model)
        run("cc", "-w", "-DSAFETY", "-o", "pan", "pan.c")
        report = run("./pan", "-m1000000", "-w20", "-n")
    error = re.search(r"^pan:1: (assertion violated|invalid end state).*", report, re.M)
    if error:
        return error.group()
    assert "errors: 0" in report and not re.search("too small|not completed", report), report
    return None


if not shutil.which("spin"):
    print("skipped: needs spin")
    sys.exit(77)

model = Path(sys.argv[1]).resolve()
error = first_error(model)
assert not error, f"{model.name}: {error}"
steps = re.findall(r"^ \* key step (\w+):", model.read_text(), re.M)
assert steps, f"{model.name} names no key step"
for step in steps:
    error = first_error(model, f"-DWITHOUT_{step}")
    assert error, f"{model.name} passes without {step}"
    print(f"without {step}: {error}")
