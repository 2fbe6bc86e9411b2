"""How two runs, or two groups of seeds, differ. The result is `digits compare --json`."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import Any

from pipeline.analysis.groups import SEEDS
from pipeline.analysis.runs import Run
from pipeline.analysis.significance import LEVEL, interval_of_change, mcnemar

Runs = Sequence[Run]
Facts = dict[str, Any]

_DATA = "train", "validation", "test", "own_test", "preparation"
_SCORES = {"test": "accuracy", "validation": "validation_accuracy", "own_test": "own_accuracy"}


def comparison(a: Runs, b: Runs) -> Facts:
    """In `differs`, None means that a run did not record it."""
    paired = len(a) == len(b) == 1
    one, other = a[0].settings, b[0].settings
    differs = {part: _data_differs(a, b, part) for part in _DATA}
    if _augmented_differently(a, b):
        differs["train"] = True
    facts: Facts = {
        "a": [run.name for run in a],
        "b": [run.name for run in b],
        "settings": {
            key: {"a": one.get(key), "b": other.get(key)}
            for key in one | other
            if one.get(key) != other.get(key) and (paired or key not in SEEDS)
        },
        "differs": differs | {"code": _changed_code(a, b), "weights": _differs(a, b, "weights")},
        "notes": [note for runs in (a, b) for note in _notes(runs)],
    }
    for part, score in _SCORES.items():
        if any(score in run.scores for run in (*a, *b)):
            facts[part] = _accuracies(*([run.scores.get(score) for run in runs] for runs in (a, b)))
            if "change" in facts[part] and differs[part] is False:
                facts[part] |= _paired_test(a[0], b[0], part) if paired else _interval(a, b, score)
    if not differs["test"]:
        facts["digits"] = {a[0].classes[int(n)]: _digit(a, b, n) for n in a[0].mistakes["wrong"]}
    return facts


def _differs(a: Runs, b: Runs, *keys: str) -> bool | None:
    if not all(map(_names_its_origin, (*a, *b))):
        return None
    return _recorded(a, *keys) != _recorded(b, *keys)


def _names_its_origin(run: Run) -> bool:
    return "weights" in run.origin


def _recorded(runs: Runs, *keys: str) -> set[str | None]:
    """Return the hashes that these runs have at one place in their origins."""
    values: list[Any] = [run.origin for run in runs]
    for key in keys:
        values = [(value or {}).get(key) for value in values]
    return set(values)


def _data_differs(a: Runs, b: Runs, part: str) -> bool | None:
    if part in ("test", "own_test"):  # format 1 has the first, and never had the second
        return _recorded(a, "data", part) != _recorded(b, "data", part)
    return _differs(a, b, "data", part)


def _augmented_differently(a: Runs, b: Runs) -> bool:
    """Say whether the networks were given other pictures than their settings account for."""
    fed = [_recorded(runs, "data", "augmented") for runs in (a, b)]
    one, other = (runs[0].origin["settings"].get("augment") for runs in (a, b))
    return one == other and None not in fed[0] | fed[1] and fed[0] != fed[1]


def _changed_code(a: Runs, b: Runs) -> list[str] | None:
    if _differs(a, b, "weights") is None:
        return None
    names = a[0].origin["code"] | b[0].origin["code"]
    changed = [f"pipeline/{name}" for name in names if _differs(a, b, "code", name)]
    # A result depends on the settings, the data and the code alone, so the last must have changed.
    unexplained = any(
        one.settings == other.settings
        and one.origin["data"] == other.origin["data"]
        and (one.origin["weights"], one.mistakes) != (other.origin["weights"], other.mistakes)
        for one in a
        for other in b
    )
    return changed or (["pipeline"] if unexplained else [])


def _notes(runs: Runs) -> list[str]:
    notes = [note for run in runs for note in run.staleness()]
    splits = {run.settings["data.split_seed"] for run in runs}
    named = [run for run in runs if _names_its_origin(run)]
    names = ", ".join(run.name for run in runs)
    if len(_recorded(named, "data", "train")) > len(splits):
        notes.append(f"{names} differ among themselves in their training data.")
    if any(run.origin["code"] != named[0].origin["code"] for run in named):
        notes.append(f"{names} differ among themselves in their code.")
    return notes


def _accuracies(a: list[Any], b: list[Any]) -> Facts:
    """A side has no accuracy unless each of its runs has."""
    facts: Facts = {}
    for side, values in {"a": a, "b": b}.items():
        facts[side] = None if None in values else mean(values)
        if None not in values and len(values) > 1:
            facts[f"{side}_sd"] = stdev(values)
    if None not in a + b:
        facts["change"] = facts["b"] - facts["a"]
    return facts


def _digit(a: Runs, b: Runs, number: str) -> Facts:
    rows = [[run.per_digit[run.classes[int(number)]] for run in runs] for runs in (a, b)]
    facts = _accuracies(*([row["accuracy"] for row in side] for side in rows))
    if len(a) == len(b) == 1:
        facts |= _fixed_and_broken(*(set(run.mistakes["wrong"][number]) for run in (*a, *b)))
    return facts


def _paired_test(a: Run, b: Run, part: str) -> Facts:
    if part == "validation":  # its mistakes are not kept
        return {}
    wrong = ((run.mistakes if part == "test" else run.mistakes["own"])["wrong"] for run in (a, b))
    counts = _fixed_and_broken(*(set().union(*by_label.values()) for by_label in wrong))
    p = mcnemar(**counts)
    better = "b" if counts["fixed"] > counts["broken"] else "a"
    return counts | {"p": p, "better": better if p < LEVEL else None}


def _fixed_and_broken(before: set[str], after: set[str]) -> dict[str, int]:
    return {"fixed": len(before - after), "broken": len(after - before)}


def _interval(a: Runs, b: Runs, score: str) -> Facts:
    accuracies = [[run.scores[score] for run in runs] for runs in (a, b)]
    low, high = interval_of_change(*accuracies)
    if low == high:  # seeds that tie, as on a small set, say nothing of how much they can vary
        return {"interval": None, "better": None}
    return {"interval": [low, high], "better": "b" if low > 0 else "a" if high < 0 else None}
