"""Times cawait beside its peers, and prints a ratio for each row of bench/rows.toml."""

import argparse
import platform
import re
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import report
import width
from build import build
from measure import CORES, measure
from results import Result, result_of
from table import OUT, ROOT, Row, read_rows


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/harness", description=__doc__)
    parser.add_argument("rows", nargs="*", help="names or patterns; by default all but the extras")
    parser.add_argument("--rounds", type=int, default=7, help="0 only builds")
    parser.add_argument("--compilers", default="gcc,clang-19", help="separated by commas")
    parser.add_argument("--width", action="store_true", help="time each feature, with no peers")
    parser.add_argument("--publish", action="store_true", help="copy the last run into docs/")
    return parser.parse_args()


def choose(rows: list[Row], patterns: list[str]) -> list[Row]:
    for pattern in patterns:
        if not any(fnmatch(row.name, pattern) for row in rows):
            sys.exit(f"no row matches {pattern}; the rows are {' '.join(r.name for r in rows)}")
    if not patterns:
        return [row for row in rows if not row.extra]
    return [row for row in rows if any(fnmatch(row.name, pattern) for pattern in patterns)]


def conditions(rounds: int) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernel = ".".join(platform.release().split(".")[:2])
    machine = f"{model[1] if model else platform.machine()}, {len(CORES)} cores, Linux {kernel}"
    return f"Medians of {rounds} interleaved rounds on {machine}."


def keep(results: list[Result], rounds: int) -> None:
    (OUT / "table.md").write_text(f"{report.table(results, True)}\n\n{conditions(rounds)}\n")
    (OUT / "chart.svg").write_text(report.chart(results))


def fill_in(page: Path, name: str) -> None:
    """Replaces the part of the page between two marks by the last run's NAME.md, if there is one."""
    kept = OUT / f"{name}.md"
    if kept.exists():
        start, end = f"<!-- {name} -->\n", f"<!-- end of {name} -->"
        before, _, rest = page.read_text().partition(start)
        page.write_text(before + start + kept.read_text() + rest[rest.index(end) :])


def publish() -> None:
    if not (OUT / "table.md").exists():
        sys.exit("there is no run to publish: run 'make bench' first")
    page = ROOT / "docs" / "performance.md"
    fill_in(page, "table")
    fill_in(page, "width")
    shutil.copy(OUT / "chart.svg", page.with_suffix(".svg"))


def run_width(compilers: list[str]) -> None:
    table = width.table(compilers)
    (OUT / "width.md").write_text(f"{table}\n")
    print(f"\n{table}\n\nNanoseconds an operation, from a task / a fiber / a thread.")


def run(rows: list[Row], compilers: list[str], rounds: int) -> None:
    trials = [trial for row in rows for trial in row.trials(compilers)]
    build({command for t in trials for command in (t.command, t.client) if command})
    if rounds == 0:
        return
    samples = measure(rows, compilers, rounds)
    results = [result for row in rows if (result := result_of(row, compilers, samples))]
    if results:
        keep(results, rounds)
        print(f"\n{report.table(results)}\n\n{conditions(rounds)}")
        print("Ratio: how many times better than the best peer, with our slower compiler.")
    absent = sorted({trial.command.label for trial in trials if not trial.command.path.exists()})
    if absent:
        print(f"Peers left out, because they did not build: {', '.join(absent)}")
    if samples.failed:
        sys.exit(f"Failed: {', '.join(sorted({t.command.program for t in samples.failed}))}")


if __name__ == "__main__":
    options = parse_arguments()
    if options.publish:
        publish()
    elif options.width:
        run_width(options.compilers.split(","))
    else:
        run(choose(read_rows(), options.rows), options.compilers.split(","), options.rounds)
