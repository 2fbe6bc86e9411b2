"""Line charts as SVG text. Unlike a plotting library's output, it is the same on every machine."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from pipeline.analysis.rendering import render

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 466, 14, 244
_MOST_INTERVALS = 6
_LETTERS_ACROSS = 54  # that fit along the axis or in the legend
MOST_LINES = 6  # as many as there are colours


class Point(NamedTuple):
    x: float
    y: float
    spread: float = 0.0  # half the height of its error bar


def line_chart(
    lines: Mapping[str, Sequence[Point]],
    x_label: str,
    y_label: str,
    even_steps: bool = False,
    marked_x: float | None = None,
    x_names: Sequence[str] = (),
    is_joined: bool = True,
) -> Markup:
    """`x` is in whole numbers. With `even_steps`, its values are set at equal distances.

    A dashed upright line stands at `marked_x`. With `x_names`, each `x` is a place in that list.
    """
    points = [point for line in lines.values() for point in line]
    xs = sorted({point.x for point in points})
    x_ticks = xs if even_steps or x_names or len(xs) <= 8 else _ticks(xs[0], xs[-1], least_step=1)
    low, high = min(p.y - p.spread for p in points), max(p.y + p.spread for p in points)
    # A nearly level line needs no more than three digits, and a lone point fewer.
    y_ticks = _ticks(low, high, least_step=max(1e-4, abs(high) / (1000 if high > low else 20)))
    names = [x_names[int(x)] if x_names else f"{x:g}" for x in x_ticks]
    every = math.ceil(len(names) * (1 + max(map(len, names))) / _LETTERS_ACROSS) if x_names else 1
    longest = max(map(len, lines))
    place: Callable[[float], float] = xs.index if even_steps else float

    def across(x: float) -> float:
        margin = 40 if x_names else 10  # room for the first name and the last
        ends = place(x_ticks[0]), place(x_ticks[-1])
        return _scaled(place(x), *ends, _LEFT + margin, _RIGHT - margin)

    def down(y: float) -> float:
        return _scaled(y, y_ticks[0], y_ticks[-1], _BOTTOM, _TOP)

    return render(
        "chart.svg",
        lines={
            name: (n, [(across(x), down(y), down(y - bar), down(y + bar)) for x, y, bar in line])
            for n, (name, line) in enumerate(lines.items())
            if line
        },
        columns=max(1, min(3, _LETTERS_ACROSS // (longest + 3))),
        is_joined=is_joined,
        x_ticks=list(zip(names, map(across, x_ticks), strict=True))[::every],
        y_ticks={f"{y:g}": down(y) for y in y_ticks},
        mark=None if marked_x is None else across(marked_x),
        x_label=x_label,
        y_label=y_label,
        box=(_LEFT, _RIGHT, _TOP, _BOTTOM),
    )


def _scaled(value: float, low: float, high: float, start: float, end: float) -> float:
    return round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _ticks(low: float, high: float, least_step: float = 1e-4) -> list[float]:
    """Return round numbers that reach from `low` or below to `high` or above."""
    steps = (float(f"{digit}e{power}") for power in range(-4, 309) for digit in (1, 2, 5))
    step = next(s for s in steps if s >= max(least_step, (high - low) / _MOST_INTERVALS))
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
