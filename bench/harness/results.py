"""Reduces a row's samples to the figures that are reported."""

import math
from dataclasses import dataclass
from statistics import median

from measure import Figure, Samples
from table import Row


@dataclass
class Result:
    row: Row
    unit: str
    ours: dict[str, float]  # the median for each compiler
    peer: str | None = None
    peer_value: float = math.nan
    ratio: float = math.nan  # how many times better we are, with our slower compiler
    spread: tuple[float, float] = (math.nan, math.nan)  # of that ratio, over the rounds

    @property
    def wanted_ratio(self) -> float | None:
        return 1 / self.row.within if self.row.within else self.row.target

    @property
    def met(self) -> bool | None:
        """None if the row has no target, or nothing to judge it by."""
        if self.row.limit and self.unit.endswith("/s"):
            return min(self.ours.values()) >= self.row.limit
        if self.row.limit:
            return max(self.ours.values()) <= self.row.limit
        return self.ratio >= self.wanted_ratio if self.wanted_ratio and self.peer else None


def divide(theirs: float, ours: float) -> float:
    """CPU time is counted in ticks, so a small cost can be 0."""
    return theirs / ours if ours else math.inf


def typical_cost(figures: list[Figure]) -> float:
    return median(figure.cost for figure in figures)


def result_of(row: Row, compilers: list[str], samples: Samples) -> Result | None:
    """None if one of our own programs failed."""
    ours = {compiler: samples.of(row, row.trial(row.ours, compiler)) for compiler in compilers}
    if not all(ours.values()):
        return None
    medians = {compiler: median(f.value for f in figures) for compiler, figures in ours.items()}
    result = Result(row, ours[compilers[0]][0].unit, medians)

    for compiler, figures in ours.items():
        trials = [row.trial(line, compiler) for line in row.peers]
        peers = {trial.command: samples.of(row, trial) for trial in trials}
        finishers = [peer for peer in peers if len(peers[peer]) == len(figures)]
        if not finishers:
            continue
        best = min(finishers, key=lambda peer: typical_cost(peers[peer]))
        ratio = divide(typical_cost(peers[best]), typical_cost(figures))
        if result.peer is None or ratio < result.ratio:
            by_round = [divide(theirs.cost, mine.cost) for theirs, mine in zip(peers[best], figures)]
            result.peer, result.peer_value = best.label, median(f.value for f in peers[best])
            result.ratio, result.spread = ratio, (min(by_round), max(by_round))
    return result
