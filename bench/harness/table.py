"""Reads bench/rows.toml, and says where each program that it names is built."""

import shlex
import tomllib
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
OUT = ROOT / "build-bench"


@dataclass(frozen=True)
class Command:
    """A line of the table, `[VAR=value...] PROGRAM [ARGUMENT...]`, for one compiler."""

    settings: tuple[str, ...]
    program: str
    arguments: tuple[str, ...]
    compiler: str | None  # None for a peer, which picks its own

    @staticmethod
    def parse(line: str, compiler: str) -> "Command":
        words = shlex.split(line)
        settings = tuple(takewhile(lambda word: "=" in word, words))
        program, *arguments = words[len(settings) :]
        is_peer = program.startswith("peers/")
        return Command(settings, program, tuple(arguments), None if is_peer else compiler)

    @property
    def is_script(self) -> bool:
        return self.program.endswith(".py")

    @property
    def path(self) -> Path:
        if self.is_script:
            return BENCH / self.program
        if self.compiler is None:
            return OUT / self.program
        return OUT / self.compiler / "bench" / self.program

    @property
    def label(self) -> str:
        """A peer goes by its name, and one of our own baselines by its workload."""
        return self.arguments[0] if self.compiler else self.path.name


@dataclass(frozen=True)
class Trial:
    """One thing to run in each round. Rows that read the same output share it."""

    command: Command
    client: Command | None
    cores: int


@dataclass
class Row:
    name: str
    what: str
    ours: str
    peers: list[str] = field(default_factory=list)
    client: str | None = None
    metric: str | None = None
    cores: int = 1
    target: float | None = None
    within: float | None = None
    limit: float | None = None
    extra: bool = False

    def trial(self, line: str, compiler: str) -> Trial:
        client = Command.parse(self.client, compiler) if self.client else None
        return Trial(Command.parse(line, compiler), client, self.cores)

    def trials(self, compilers: list[str]) -> list[Trial]:
        return [self.trial(line, cc) for line in [self.ours, *self.peers] for cc in compilers]


def read_rows() -> list[Row]:
    with open(BENCH / "rows.toml", "rb") as file:
        return [Row(name, **keys) for name, keys in tomllib.load(file).items()]
