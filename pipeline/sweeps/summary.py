"""A sweep's table: the mean and standard deviation over seeds, for each setting."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev

from pipeline.base.files import write_csv
from pipeline.sweeps.outcomes import Outcome
from pipeline.terminal.tables import aligned

# Validation first, because that is the one to choose settings by.
_SCORES = {"validation_accuracy": "validation, %", "accuracy": "test, %"}


def summarise(outcomes: Sequence[Outcome], path: Path) -> str:
    """Save the table as CSV, and return it as text."""
    keys, groups = _by_setting(outcomes)
    names = [name for name in _SCORES if any(name in outcome.scores for outcome in outcomes)]
    shown: list[list[object]] = [[*keys, "runs", "failed", *map(_SCORES.get, names)]]
    saved: list[list[object]] = [
        [*keys, "runs", "failed", *(f"{name}_{part}" for name in names for part in ("mean", "sd"))]
    ]
    for values, group in groups.items():
        failed = sum(bool(outcome.error) for outcome in group)
        start = [*values, len(group) - failed, failed]
        spreads = [_mean_and_sd([o.scores[n] for o in group if n in o.scores]) for n in names]
        shown.append([*start, *(_percent(*spread) for spread in spreads)])
        saved.append([*start, *(number for spread in spreads for number in spread)])
    write_csv(path, saved)
    return f"{aligned(shown)}\nMean ± standard deviation over seeds, also in {path}"


def _by_setting(
    outcomes: Sequence[Outcome],
) -> tuple[list[str], dict[tuple[str, ...], list[Outcome]]]:
    """The keys that vary, seed apart, and the jobs that had each combination of their values."""
    settings = [
        dict(override.lstrip("+").partition("=")[::2] for override in outcome.overrides)
        for outcome in outcomes
    ]
    keys = [key for key in settings[0] if key != "seed" and len({s[key] for s in settings}) > 1]
    groups = defaultdict(list)
    for outcome, setting in zip(outcomes, settings, strict=True):
        groups[tuple(setting[key] for key in keys)].append(outcome)
    return keys, groups


def _mean_and_sd(values: Sequence[float]) -> tuple[float | None, float | None]:
    return (
        round(mean(values), 6) if values else None,
        round(stdev(values), 6) if len(values) > 1 else None,
    )


def _percent(centre: float | None, sd: float | None) -> str:
    if centre is None:
        return "-"
    return f"{100 * centre:.2f}" + ("" if sd is None else f" ± {100 * sd:.2f}")
