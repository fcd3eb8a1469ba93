"""Seeded programs that mix promise hooks, awaiters, defers and throws print the same trace as their
C++20 twins, where defers are destructors and throws are exceptions.

usage: twins.py FIRST_SEED COUNT
"""

import random
import sys
import tempfile
from pathlib import Path

from harness import CAWAIT, CFLAGS, check_each, expect_text, run

HERE = Path(__file__).parent
COROUTINES = 24


class Program:
    """Writes one text that twin.h gives a meaning in each language."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serial = 0
        self.kinds = []

    def id(self):
        self.serial += 1
        return self.serial

    def flip(self, chance=0.5):
        return int(self.random.random() < chance)

    def awaited(self, kind):
        tasks = [i for i, other in enumerate(self.kinds) if other == "task"]
        choices = [
            lambda: f"CO_AWAIT(make_plain({self.id()}, {self.flip()}))",
            lambda: f"CO_AWAIT(make_maybe({self.id()}, {self.flip()}, {self.flip(0.15) * self.id()}))",
            lambda: f"CO_AWAIT(make_hop({self.id()}, {self.flip()}))",
            lambda: f"CO_AWAIT(make_indirect({self.id()}, {self.flip()}))",
        ]
        if kind != "task":
            choices.append(lambda: f"CO_AWAIT(make_delay({self.id()}))")
            choices.append(lambda: f"(co_yield x + {self.id()})")
        if tasks:
            choices += [lambda: f"CO_AWAIT(f{self.random.choice(tasks[-4:])}(x % 7))"] * 2
        return self.random.choice(choices)()

    def statement(self, kind, depth, in_loop):
        """C++ leaves the order of operands open, so each full expression has a single order."""

        def block(in_loop=in_loop):
            return self.block(kind, depth + 1, in_loop)

        choices = [
            lambda: f"x = say({self.id()}, {self.awaited(kind)});",
            lambda: "int v{0} = {1}; DEFER({0}, v{0} + x);".format(self.id(), self.awaited(kind)),
            lambda: f"DEFER({self.id()}, x);",
            lambda: f"if (x % 2) {{ int t = {self.awaited(kind)}; x += t; }}",
            lambda: f"if (x % 5 == {self.random.randrange(5)}) THROW({self.id()});",
            lambda: f"if (x % 4 == {self.random.randrange(4)}) co_return say({self.id()}, x);",
        ]
        if in_loop:
            choices.append(lambda: f"if (++x % 3 == 0) {self.random.choice(['break', 'continue'])};")
        if depth < 3:
            choices += [
                block,
                lambda: f"if ({self.awaited(kind)} % 2) {block()} else {block()}",
                lambda: f"for (int i = 0; i < 2; i++) {block(True)}",
                # C++ cannot await in a handler, so the rest of the catch comes after it.
                lambda: f"{{ int caught = 0; TRY {block()} CATCH (int e) {{ caught = say(0, e); }} "
                f"if (caught) {block()} }}",
            ]
        return self.random.choice(choices)()

    def block(self, kind, depth, in_loop):
        count = self.random.randint(1, 4)
        return "{\n" + "\n".join(self.statement(kind, depth, in_loop) for _ in range(count)) + "\n}"

    def text(self):
        parts, calls = ['#include "twin.h"'], []
        for i in range(COROUTINES):
            kind = self.random.choice(["task", "task", "lazy", "eager"])
            body = self.block(kind, 0, False)
            parts.append(f"static {kind} f{i}(int x) {{ {body} co_return x; }}")
            self.kinds.append(kind)
            for steps in (1000, self.random.randrange(6)):
                calls.append(f"drive_{kind}(f{i}({self.random.randrange(9)}), {steps});")
        return "\n".join([*parts, "int main(void) {", *calls, "}\n"])


def check(seed):
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "twin.c"), Path(folder, "twin")
        source.write_text(Program(seed).text())
        run("clang++-19", "-std=c++20", "-w", "-I", HERE, "-xc++", source, "-o", program)
        expected = run(program)
        assert expected.count("\n") > 100, expected
        for mode in ("gcc -O0", "clang -O1" if seed % 2 else "gcc -O1"):
            run(CAWAIT, *mode.split(), *CFLAGS, "-I", HERE, source, "-o", program)
            expect_text(run(program), expected)


first, count = map(int, sys.argv[1:])
check_each(check, {f"seed {seed}": seed for seed in range(first, first + count)})
