"""Line charts as SVG text. Unlike a plotting library's output, it is the same on every machine."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from pipeline.analysis.rendering import render

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 466, 14, 244
_MOST_INTERVALS = 6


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
) -> Markup:
    """`x` is in whole numbers. With `even_steps`, its values are set at equal distances.

    A dashed upright line stands at `marked_x`.
    """
    points = [point for line in lines.values() for point in line]
    xs = sorted({point.x for point in points})
    x_ticks = xs if even_steps or len(xs) <= 8 else _ticks(xs[0], xs[-1], least_step=1)
    y_ticks = _ticks(min(p.y - p.spread for p in points), max(p.y + p.spread for p in points))
    place: Callable[[float], float] = xs.index if even_steps else float

    def across(x: float) -> float:
        return _scaled(place(x), place(x_ticks[0]), place(x_ticks[-1]), _LEFT + 10, _RIGHT - 10)

    def down(y: float) -> float:
        return _scaled(y, y_ticks[0], y_ticks[-1], _BOTTOM, _TOP)

    return render(
        "chart.svg",
        lines={
            name: [
                (across(x), down(y), down(y - spread), down(y + spread)) for x, y, spread in line
            ]
            for name, line in lines.items()
        },
        x_ticks={f"{x:g}": across(x) for x in x_ticks},
        y_ticks={f"{y:g}": down(y) for y in y_ticks},
        mark=None if marked_x is None else across(marked_x),
        x_label=x_label,
        y_label=y_label,
        box=(_LEFT, _RIGHT, _TOP, _BOTTOM),
    )


def _scaled(value: float, low: float, high: float, start: float, end: float) -> float:
    return round(start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _ticks(low: float, high: float, least_step: float = 1e-4) -> list[float]:
    """Round numbers that reach from `low` or below to `high` or above."""
    steps = (float(f"{digit}e{power}") for power in range(-4, 309) for digit in (1, 2, 5))
    step = next(s for s in steps if s >= max(least_step, (high - low) / _MOST_INTERVALS))
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
