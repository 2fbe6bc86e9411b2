"""The report on a sweep: accuracy against each setting that it varied."""

from collections import defaultdict
from statistics import mean
from typing import Any, NamedTuple

from markupsafe import Markup

from pipeline.analysis.charts import MOST_LINES, Point, line_chart
from pipeline.analysis.groups import SEEDS, by_setting, without_copies
from pipeline.analysis.rendering import render
from pipeline.analysis.runs import Run, as_typed
from pipeline.analysis.significance import reach_of_mean

# Validation first, because that is the one to choose settings by.
_SCORES = {"validation_accuracy": "validation", "accuracy": "test", "own_accuracy": "own test"}


class Row(NamedTuple):
    """The networks that differ in their seeds alone."""

    settings: dict[str, Any]
    runs: list[Run]
    scores: dict[str, tuple[float, float]]  # in percent: the mean, and the reach of its interval


def sweep_page(name: str, runs: list[Run]) -> tuple[Markup, list[str]]:
    """Return the page, and the sentences on it that a reader must not miss."""
    rows = [_row(without_copies(group)) for group in by_setting(runs)]
    keys, notes = _swept(rows), [note for run in runs for note in run.staleness()]
    scores = [score for score in _SCORES if any(score in row.scores for row in rows)]
    if len({run.origin["data"]["test"] for run in runs}) > 1:
        notes.append("These runs were not all scored on the same test images.")
    if any(run.origin.get("code") != runs[0].origin.get("code") for run in runs):
        notes.append("These runs were not all made by the same code.")
    page = render(
        "sweep.html",
        name=name,
        notes=notes,
        charts={key: [_chart(rows, keys, key, score) for score in scores] for key in keys},
        keys=keys,
        scores={score: _SCORES[score] for score in scores},
        rows=rows,
        short=_short,
    )
    return page, notes


def _row(runs: list[Run]) -> Row:
    scores = {}
    for score in _SCORES:
        if all(score in run.scores for run in runs):
            values = [100 * run.scores[score] for run in runs]
            scores[score] = mean(values), reach_of_mean(values)
    return Row(runs[0].settings, runs, scores)


def _swept(rows: list[Row]) -> list[str]:
    """Return the settings that vary, apart from the seeds and what comes with a recipe."""

    def count(*keys: str) -> int:
        return len({tuple(as_typed(row.settings.get(key)) for key in keys) for row in rows})

    keys = dict.fromkeys(key for row in rows for key in row.settings if key not in SEEDS)
    varied = ["recipe"] if count("recipe") > 1 else []
    return varied + [key for key in keys if count("recipe", key) > count("recipe")]


def _chart(rows: list[Row], keys: list[str], key: str, score: str) -> Markup:
    """It has a line for each combination of the other settings, unless those are too many."""
    rows = [row for row in rows if score in row.scores]
    values = list({as_typed(row.settings.get(key)): row.settings.get(key) for row in rows}.values())
    if all(type(value) in (int, float) for value in values):
        values.sort()
    places = {as_typed(value): place for place, value in enumerate(values)}
    lines: dict[str, list[Point]] = defaultdict(list)
    for row in rows:
        others = (f"{k.rpartition('.')[2]} {_short(row.settings.get(k))}" for k in keys if k != key)
        point = Point(places[as_typed(row.settings.get(key))], *row.scores[score])
        lines[", ".join(others) or "mean over seeds"].append(point)
    is_joined = len(lines) <= MOST_LINES
    if not is_joined:
        lines = {"the other settings vary too": [p for line in lines.values() for p in line]}
    return line_chart(
        {name: sorted(points) for name, points in lines.items()},
        key,
        f"{_SCORES[score]} accuracy, %",
        x_names=list(map(_short, values)),
        is_joined=is_joined,
    )


def _short(value: Any) -> str:
    """A search draws numbers with 16 digits."""
    return f"{value:.4g}" if type(value) is float else as_typed(value)
