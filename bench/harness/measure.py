"""Runs trials, pinned and interleaved, and collects the lines `METRIC VALUE UNIT` they print."""

import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass

from table import OUT, Command, Row, Trial

CORES = sorted(os.sched_getaffinity(0))
TIMEOUT_SECONDS = 180
# A peer this many times slower than the best in the first round cannot be the best by noise.
OUT_OF_REACH = 2.5


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str

    @property
    def cost(self) -> float:
        """Lower is better, for rates too."""
        return 1 / self.value if self.unit.endswith("/s") else self.value


Output = dict[str, Figure]


def command_line(command: Command, cores: list[int], **fields: object) -> list[str]:
    settings = list(command.settings)
    if command.compiler:
        settings += [f"CC={command.compiler}", f"CAWAIT={OUT / command.compiler / 'cawait'}"]
    interpreter = [sys.executable] if command.is_script else []
    arguments = [argument.format(**fields) for argument in command.arguments]
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    return [*pinned, "env", *settings, *interpreter, str(command.path), *arguments]


def figures_of(line: list[str]) -> Output:
    text = subprocess.check_output(line, text=True, timeout=TIMEOUT_SECONDS)
    fields = (printed.split() for printed in text.splitlines())
    return {metric: Figure(float(value), unit) for metric, value, unit in fields}


def run(trial: Trial) -> Output:
    line = command_line(trial.command, CORES[: trial.cores])
    if not trial.client:
        return figures_of(line)
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            _, port, _ = server.stdout.readline().split()
            return figures_of(command_line(trial.client, CORES[-1:], port=port, pid=server.pid))
        finally:
            server.kill()


class Samples:
    """What each trial printed, round by round. A trial that fails is reported and dropped."""

    def __init__(self) -> None:
        self.outputs: dict[Trial, list[Output]] = defaultdict(list)
        self.failed: set[Trial] = set()

    def take(self, trial: Trial) -> None:
        if trial in self.failed:
            return
        try:
            self.outputs[trial].append(run(trial))
        except (subprocess.SubprocessError, ValueError) as error:
            print(f"{trial.command.program} failed: {error}", file=sys.stderr)
            self.failed.add(trial)
            self.outputs[trial].clear()

    def of(self, row: Row, trial: Trial) -> list[Figure]:
        return [output[row.metric or next(iter(output))] for output in self.outputs[trial]]


def contenders(row: Row, compilers: list[str], samples: Samples) -> list[Trial]:
    """The row's trials that are still worth running after the first round."""
    peers = [row.trial(line, compiler) for line in row.peers for compiler in compilers]
    costs = {peer: samples.of(row, peer)[0].cost for peer in peers if samples.outputs[peer]}
    reach = OUT_OF_REACH * min(costs.values(), default=0)
    ours = [row.trial(row.ours, compiler) for compiler in compilers]
    # The first peer is the one that the target names, so it always stays.
    return ours + peers[: len(compilers)] + [peer for peer in costs if costs[peer] <= reach]


def measure(rows: list[Row], compilers: list[str], rounds: int) -> Samples:
    samples = Samples()
    trials = [t for row in rows for t in row.trials(compilers) if t.command.path.exists()]
    for number in range(rounds):
        print(f"Round {number + 1} of {rounds}", file=sys.stderr)
        for trial in dict.fromkeys(trials):
            samples.take(trial)
        if number == 0:
            kept = {trial for row in rows for trial in contenders(row, compilers, samples)}
            trials = [trial for trial in trials if trial in kept]
        trials.reverse()  # so that nobody always runs in the same neighbour's wake
    return samples
