"""Debugs coroutines with a real gdb: names, breakpoints, stepping, and the script's listings."""

import re
import resource
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from harness import BUILD, CAWAIT, CFLAGS, SOURCE, STRICT, check_each, expect_text, run

PROGRAMS = Path(__file__).parent / "programs"
FOLDER = tempfile.TemporaryDirectory()


class Program:
    """In its source, a comment of // at the end of a line names that line."""

    def __init__(self, name, command):
        folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
        self.path, source = folder / name, folder / f"{name}.c"
        source.write_text((PROGRAMS / f"{name}.c.in").read_text())
        found = (re.search(r"// (.*)", line) for line in source.read_text().splitlines())
        self.lines = {mark[1]: number for number, mark in enumerate(found, 1) if mark}
        run(CAWAIT, *command.split(), "-g", *STRICT, source, "-o", self.path)

    def gdb(self, *commands, script=True, core=()):
        allowed = "add-auto-load-safe-path /" if script else "set auto-load python-scripts off"
        words = [word for each in commands for word in ("-ex", each.format_map(self.lines))]
        done = subprocess.run(
            ["gdb", "-nx", "-batch", "-iex", allowed, *words, self.path, *core],
            capture_output=True, text=True, timeout=300, cwd=self.path.parent)
        assert "Python Exception" not in done.stderr and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def by_name(self, listing):
        """Replaces line numbers by their names, and drops addresses."""
        names = {number: name for name, number in self.lines.items()}
        listing = re.sub(rf"{self.path.name}\.c:(\d+)", lambda m: names[int(m[1])], listing)
        return re.sub(r" \((function )?0x\w+\)", "", listing)


def stops(output):
    return re.findall(r"^\d+\t.*// (.*)", output, re.M)


def values(output):
    return re.findall(r"^\$\d+ = (.*)", output, re.M)


def variables_have_their_own_names(program):
    output = program.gdb(
        "break {shadowed} if at.y == 8 && taken == 6", "run", "print x", "print taken + 1",
        "print text", "print at", "print sizeof text", "print &taken == &co__f->taken",
        "set var taken = 1006", "tbreak {returns} if at.y == 8", "continue", "print x", "continue",
        script=False)
    assert [each.split("\\")[0] for each in values(output)] == [
        "2", "7", '"hello', "{x = 8, y = 8}", "16", "1", "1"], output
    assert "result 1127" in output, output


def only_the_users_locals_are_listed(program):
    output = program.gdb("break {ready}", "run", "info locals", script=False)
    names = re.findall(r"^(\w+) = ", output, re.M)
    assert sorted(names) == ["a", "at", "co__f", "n", "taken", "text", "x"], output


def a_function_breaks_when_called_and_when_it_starts(program):
    output = program.gdb("break twice", "run", *["print n", "continue"] * 4, "info breakpoints", script=False)
    assert sorted(values(output)) == ["100", "100", "3", "3"] and stops(output) == ["sleeps", "sleeps"], output
    assert "result 127" in output and "hit 4 times" in output, output


def a_function_breaks_on_a_condition(program):
    output = program.gdb("break work if n == 3", "run", *["print n", "continue"] * 2, script=False)
    assert values(output) == ["3", "3"] and "result 127" in output, output


def a_backtrace_holds_only_the_running_job(program):
    output = program.gdb("tbreak {shadowed} if n == 3", "run", r"echo ==\n", "co bt full")
    shown = program.by_name(output.split("==\n")[1])
    assert re.findall(r"^(?:in|job) \w+", shown, re.M) == ["in work", "in pair", "job pair"], shown
    assert "taken = 6" in shown and "co__" not in shown, shown


def a_breakpoint_on_an_await_stops_once_before_it(program):
    awaits = {"sleeps": 0, "awaits": 0, "pauses": 1}  # each with the point before it
    for mark, point in awaits.items():
        output = program.gdb(f"break {{{mark}}} if n == 3", "run", "print co__f->co__head.point",
                             "continue", script=False)
        assert values(output) == [str(point)] and "result 127" in output, output


def next_follows_one_coroutine_across_awaits(program):
    output = program.gdb("tbreak {first} if n == 3", "run", *["next"] * 10, "print n",
                         *["next"] * 3)
    expected = "first outer taken bumps moves awaits inner pauses shadowed ready returns".split()
    assert stops(output) == [*expected, "work ends", "joins", "gives"], output
    assert values(output) == ["3"], output


def step_enters_awaited_tasks_and_never_the_library(program):
    output = program.gdb("tbreak {awaits} if n == 3", "run", *["step"] * 16)
    seen = [stop for stop, _ in groupby(stops(output)) if not stop.endswith("ends")]
    expected = "awaits sleeps doubles inner pauses shadowed ready answers returns".split()
    assert seen[:9] == expected, output
    places = re.findall(r"^\w+ \(.*\) at \S*?([\w.]+):\d+$", output, re.M)
    assert set(places) == {"stepping.c"}, output


def next_returns_from_the_last_task_to_its_caller(program):
    output = program.gdb("tbreak {gives}", "run", *["next"] * 3)
    assert "prints" in stops(output), output


JOBS = """\
pool:
  job pooled waits
    in co_first
    in pooled at pooled
    job receive waits
      in receive at receives, on co_chan_recv
loop:
  job middle is running
    in doomed
    in middle at middle
  job fiber waits
    on co_sleep
    in doze at dozes
    in sleeper at sleeper
    in fiber (function sleeper)
  job family waits
    in receive at receives, on co_chan_recv
    in co_timeout
    in family at times
    job the?reader waits
      in ticks at ticks, on co_sleep
      in reader at reads, on co_next
  job app waits
    in app at joins, on job middle
  job nothing has not started
    in nothing at nothing
fiber raw (function walker) waits
  in walker at walks
"""

BACKTRACE = """\
in die at aborts
in doomed at dies
in middle at middle
job middle
in app at joins, on job middle
job app
"""


def listings(program, *first, core=()):
    output = program.gdb(*first, r"echo ==\n", "co jobs", r"echo ==\n", "co bt", r"echo ==\n",
                         "co jobs full", core=core)
    before, jobs, backtrace, full = output.split("==\n")
    expect_text(program.by_name(jobs), JOBS)
    expect_text(program.by_name(backtrace[backtrace.index("in die"):]), BACKTRACE)
    assert "item = 41" in full, full
    return program.by_name(before[before.find("pool:"):].split("\n\n")[0])


def jobs_are_listed_in_gdb_in_a_core_dump_and_by_the_program(program):
    own = listings(program, "run")
    limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
    subprocess.run([program.path], cwd=program.path.parent, capture_output=True, timeout=300,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (limit, limit)))
    cores = list(program.path.parent.glob("core*"))
    if cores:
        listings(program, core=cores)
    else:
        print("this system puts its core dumps elsewhere, so only gdb's own is tried")
    program.gdb("run", "generate-core-file copy")
    assert "in ticks at waiting.c" in program.gdb("co jobs", core=["copy"])
    # The program cannot name a fiber's calls.
    expected = re.sub(r" +in (doze|sleeper|walker) .*\n| \(function \w+\)", "", JOBS)
    expect_text(own + "\n", expected)


def the_script_can_be_sourced_too(program):
    source = f"source {SOURCE / 'share/cawait-gdb.py'}"
    assert "job app" in program.gdb(source, source, "run", "co jobs", script=False)


UNOPTIMISED = [variables_have_their_own_names, only_the_users_locals_are_listed,
               a_function_breaks_when_called_and_when_it_starts,
               a_breakpoint_on_an_await_stops_once_before_it,
               next_follows_one_coroutine_across_awaits,
               step_enters_awaited_tasks_and_never_the_library,
               next_returns_from_the_last_task_to_its_caller,
               a_function_breaks_on_a_condition, a_backtrace_holds_only_the_running_job]
LISTINGS = jobs_are_listed_in_gdb_in_a_core_dump_and_by_the_program
TIERS = {
    "quick": [("stepping", "gcc -O0", UNOPTIMISED), ("waiting", "gcc -O0", [LISTINGS])],
    "slow": [("stepping", "clang -O0", UNOPTIMISED),
             ("stepping", "clang -O0 -gdwarf-4", UNOPTIMISED[:2]),
             ("stepping", "gcc -O0 -gdwarf-4 -shared-libcawait", UNOPTIMISED[:5]),
             ("stepping", "gcc -Og", UNOPTIMISED[:1]),
             ("waiting", "clang -O0", [LISTINGS, the_script_can_be_sourced_too]),
             ("waiting", "gcc -O2 -fno-optimize-sibling-calls", [LISTINGS])],
}

# A sanitizer's shadow memory would fill the core dump, and the script reads the library's types.
if CFLAGS or ".debug_info" not in run("readelf", "-SW", BUILD / "libcawait.a"):
    sys.exit(77)
checks = {}
for name, command, functions in TIERS[sys.argv[1]]:
    program = Program(name, command)
    checks |= {f"{each.__name__} ({command})": (each, program) for each in functions}
check_each(lambda check: check[0](check[1]), checks)
