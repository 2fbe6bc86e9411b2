"""A sweep's table: the mean and standard deviation over seeds for each setting, the best first."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev

from pipeline.base.files import write_csv
from pipeline.sweeps.outcomes import Outcome
from pipeline.sweeps.overrides import relative, tracking_command
from pipeline.terminal.shell import for_shell
from pipeline.terminal.tables import aligned

# Validation first, because that is the one to choose settings by.
_SCORES = {"validation_accuracy": "validation, %", "accuracy": "test, %", "own_accuracy": "own, %"}


@dataclass(frozen=True)
class Row:
    """The jobs that differ in their seed alone."""

    values: tuple[str, ...]
    jobs: list[Outcome]

    @property
    def finished(self) -> list[Outcome]:
        """Keep one job for each network, because a search may draw the same values twice."""
        networks: dict[object, Outcome] = {}
        for job in self.jobs:
            if not job.error:
                networks.setdefault(job.weights or job.number, job)
        return list(networks.values())

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.finished), sum(bool(job.error) for job in self.jobs)

    def mean_and_sd(self, name: str) -> tuple[float | None, float | None]:
        scores = [job.scores[name] for job in self.finished if name in job.scores]
        return (
            round(mean(scores), 6) if scores else None,
            round(stdev(scores), 6) if len(scores) > 1 else None,
        )


def summarise(outcomes: Sequence[Outcome], path: Path, project: Path = Path()) -> str:
    """Save the table as CSV, in the sweep's folder, and return it as text."""
    keys, rows = _rows(outcomes)
    # Never by the test set. Rows that tie, or have no validation set, keep their order.
    rows.sort(key=lambda row: -(row.mean_and_sd("validation_accuracy")[0] or 0))
    names = [name for name in _SCORES if any(name in outcome.scores for outcome in outcomes)]
    _save(keys, names, rows, path)
    lines = [
        *dict.fromkeys(outcome.recipe_line for outcome in outcomes if outcome.recipe_line),
        _table(keys, names, rows),
        f"Mean ± standard deviation over seeds. The folders and {path.name} are in "
        + relative(path.parent),
        *_next_steps([row for row in rows if row.finished], path.parent, project),
    ]
    return "\n".join(lines)


def _rows(outcomes: Sequence[Outcome]) -> tuple[list[str], list[Row]]:
    """Return the keys that vary, seed apart, and a row for each combination of their values."""
    settings = [
        dict(override.lstrip("+").partition("=")[::2] for override in outcome.overrides)
        for outcome in outcomes
    ]
    keys = [key for key in settings[0] if key != "seed" and len({s[key] for s in settings}) > 1]
    groups = defaultdict(list)
    for outcome, setting in zip(outcomes, settings, strict=True):
        groups[tuple(setting[key] for key in keys)].append(outcome)
    return keys, [Row(values, jobs) for values, jobs in groups.items()]


def _save(keys: list[str], names: list[str], rows: list[Row], path: Path) -> None:
    spreads = [f"{name}_{part}" for name in names for part in ("mean", "sd")]
    table: list[list[object]] = [[*keys, "runs", "failed", *spreads, "folders", "command"]]
    for row in rows:
        numbers = [number for name in names for number in row.mean_and_sd(name)]
        folders = " ".join(job.folder for job in row.jobs)
        edits = row.finished[0].edits if row.finished else None
        command = "" if edits is None else tracking_command(edits)
        table.append([*row.values, *row.counts, *numbers, folders, command])
    write_csv(path, table)


def _table(keys: list[str], names: list[str], rows: list[Row]) -> str:
    table: list[list[object]] = [[*keys, "runs", "failed", *map(_SCORES.get, names), "folders"]]
    for row in rows:
        scores = [_percent(*row.mean_and_sd(name)) for name in names]
        folders = ",".join(job.folder for job in row.jobs)
        table.append([*map(_short, row.values), *row.counts, *scores, folders])
    return aligned(table)


def _next_steps(rows: list[Row], sweep: Path, project: Path) -> list[str]:
    lines = []
    if len(rows) > 1 and len(rows[0].finished) == len(rows[1].finished):
        groups = [",".join(relative(sweep / j.folder) for j in row.finished) for row in rows[:2]]
        lines += ["To see whether the first two rows really differ:"]
        lines += [f"  {for_shell(['digits', 'compare', *groups])}"]
    if rows and rows[0].finished[0].edits is None:
        lines += ["No command can track the first row: params.yaml cannot set a value to null."]
    elif rows:
        job = rows[0].finished[0]
        best = ", of the best row," if "validation_accuracy" in job.scores else ""
        lines += [f"To make folder {job.folder}{best} the tracked pipeline:"]
        lines += [f"  {tracking_command(job.edits or [], project)}"]
    return lines


def _short(value: str) -> str:
    """A search draws numbers with 16 digits."""
    return f"{float(value):.4g}" if re.fullmatch(r"-?\d\.\d{12,}(e-\d+)?", value) else value


def _percent(centre: float | None, sd: float | None) -> str:
    if centre is None:
        return "-"
    return f"{100 * centre:.2f}" + ("" if sd is None else f" ± {100 * sd:.2f}")
