"""The fiber examples print what they should."""

import tempfile
from pathlib import Path

from harness import BUILD, expect_text, run

EXAMPLES = BUILD / "examples"
PIPELINE = "made 1\nused 1\nmade 4\nused 4\nmade 9\nused 9\ntotal 14\n"

expect_text(run(EXAMPLES / "fiber_pipeline"), PIPELINE)
for preload in ("", BUILD / "libcawait-ucontext.so"):
    expect_text(run("env", f"LD_PRELOAD={preload}", EXAMPLES / "ucontext_pipeline"), PIPELINE)

with tempfile.TemporaryDirectory() as root:
    files = {f"{root}/{name}" for name in ("a", "b/c", "b/d/e")}
    Path(root, "b/d").mkdir(parents=True)
    for file in files:
        Path(file).touch()
    assert set(run(EXAMPLES / "fiber_walk", root).splitlines()) == files
    assert len(run(EXAMPLES / "fiber_walk", root, 2).splitlines()) == 2
    run(EXAMPLES / "fiber_walk", f"{root}/missing", status=1)
