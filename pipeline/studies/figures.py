"""The studies' tables to figures: the mean over seeds, with a bar of one standard deviation."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from pipeline.analysis.charts import Point, line_chart
from pipeline.base.files import write_bytes
from pipeline.terminal.program import as_a_command

Row = dict[str, Any]


def draw() -> None:
    def rate(row: Row) -> str:
        return f"rate {row['train.learning_rate']}"

    def angle(row: Row) -> float:
        return max(row["augment.angles"], default=0)

    def copies(row: Row) -> str:
        return f"±{angle(row)}° copies" if row["augment.angles"] else "no copies"

    rotation = _table("rotation")
    last = max(row["epoch"] for row in rotation)
    halfway_and_last = [row for row in rotation if row["epoch"] in (last // 2, last)]
    _figure(
        "hidden_size", "hidden units", _table("hidden_size"),
        rate, lambda row: row["model.hidden"][0], even_steps=True,
    )  # fmt: skip
    _figure("epochs", "epochs", _table("epochs"), rate, lambda row: row["epoch"])
    _figure(
        "training_angle", "angle of the two training copies, ± degrees",
        (row for row in halfway_and_last if row["augment.angles"] and not row["test_angle"]),
        lambda row: f"{row['epoch']} epochs", angle,
    )  # fmt: skip
    _figure(
        "test_angle", "test digits turned anticlockwise by, degrees",
        (row for row in rotation if row["epoch"] == last and _is_compared(row["augment.angles"])),
        copies, lambda row: row["test_angle"],
    )  # fmt: skip


def _is_compared(angles: list[float]) -> bool:
    """Keep only some of the angles, so that the lines stay apart."""
    return not angles or angles[0] in (10, 20, 30)


def _table(name: str) -> list[Row]:
    rows = csv.DictReader(Path(f"studies/results/{name}.csv").read_text("utf-8").splitlines())
    return [{key: json.loads(text) for key, text in row.items()} for row in rows]


def _figure(
    name: str,
    x_label: str,
    rows: Iterable[Row],
    line_of: Callable[[Row], str],
    x_of: Callable[[Row], float],
    even_steps: bool = False,
) -> None:
    seeds: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        seeds[line_of(row)][x_of(row)].append(100 * row["accuracy"])
    lines = {
        line: [Point(x, mean(ys), stdev(ys) if ys[1:] else 0) for x, ys in sorted(points.items())]
        for line, points in seeds.items()
    }
    chart = line_chart(lines, x_label, "test accuracy, %", even_steps)
    write_bytes(Path(f"studies/figures/{name}.svg"), chart.encode())


if __name__ == "__main__":
    with as_a_command():
        draw()
