"""Lays results out as a Markdown table, which also reads well in a terminal, and as a chart."""

import math
from html import escape

from results import Result


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def target_text(result: Result) -> str:
    if result.row.limit:
        return f"at {'least' if result.unit.endswith('/s') else 'most'} {result.row.limit:,.0f}"
    return f"{result.wanted_ratio:.2g}x" if result.wanted_ratio else ""


def cells(result: Result, describe: bool) -> list[str]:
    name = f"`{result.row.name}`: {result.row.what}" if describe else result.row.name
    against = ["", "", ""]
    if result.peer:
        against = [
            f"{number(result.peer_value)} {result.peer}",
            f"{number(result.ratio)}x",
            " to ".join(map(number, result.spread)),
        ]
    verdict = {True: "yes", False: "NO", None: ""}[result.met]
    ours = map(number, result.ours.values())
    return [name, result.unit, *ours, *against, target_text(result), verdict]


def markdown(head: list[str], body: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *body)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, line, widths)) for line in [head, rule, *body])
    return "\n".join(f"| {line} |" for line in lines)


def table(results: list[Result], describe: bool = False) -> str:
    head = ["Workload", "Unit", *results[0].ours, "Best peer", "Ratio", "Spread", "Target", "Met"]
    return markdown(head, [cells(result, describe) for result in results])


LABELS, PLOT, NOTES, TOP, PITCH = 420, 440, 250, 56, 22
TICKS = [0.25, 0.5, 1, 2, 4, 8, 16, 32]


def x_of(ratio: float) -> float:
    """The axis is logarithmic, so that twice as fast and twice as slow are equally long."""
    clamped = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LABELS + PLOT * math.log(clamped / TICKS[0], TICKS[-1] / TICKS[0]), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, colour: str, width: int) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def bar(result: Result, y: int) -> list[str]:
    left, right = sorted([x_of(1), x_of(result.ratio)])
    colour = "#d9822b" if result.ratio < (result.wanted_ratio or 1) else "#2b7bba"
    shapes = [
        text(LABELS - 10, y + 12, "end", result.row.what),
        f'<rect x="{left}" y="{y}" width="{right - left:.1f}" height="15" fill="{colour}"/>',
        text(LABELS + PLOT + 10, y + 12, "start", f"{number(result.ratio)}x {result.peer}"),
    ]
    if result.wanted_ratio:
        shapes.append(upright(x_of(result.wanted_ratio), y - 2, y + 17, "black", 2))
    return shapes


def chart(results: list[Result]) -> str:
    compared = [result for result in results if result.peer and not result.row.extra]
    width, height = LABELS + PLOT + NOTES, TOP + PITCH * len(compared) + 10
    title = "Times better than the best peer. A black mark is the target; orange misses it, or loses."
    shapes = ['<rect width="100%" height="100%" fill="white"/>', text(width / 2, 20, "middle", title)]
    for tick in TICKS:
        shapes.append(upright(x_of(tick), TOP - 6, height - 8, "#666" if tick == 1 else "#ddd", 1))
        shapes.append(text(x_of(tick), TOP - 12, "middle", f"{tick}x"))
    for index, result in enumerate(compared):
        shapes += bar(result, TOP + PITCH * index)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" font-family="sans-serif" font-size="12">',
            *shapes,
            "</svg>\n",
        ]
    )
