"""`dvc exp show`, narrow enough for a terminal."""

from dvc.api import exp_show
from dvc.exceptions import DvcException

from pipeline.analysis.comparison import comparison
from pipeline.analysis.runs import Run, as_typed, find_run
from pipeline.base.errors import UserError
from pipeline.terminal.tables import aligned, percent

_SCORES = {"validation_accuracy": "validation", "accuracy": "test", "own_accuracy": "own"}
_MOST_SETTINGS = 3


def run() -> None:
    head = find_run("HEAD")
    try:
        experiments = [row for row in exp_show() if row["Experiment"]]
    except DvcException as error:
        raise UserError(str(error)) from error
    # An experiment that is queued, running or failed holds the results of the commit, not its own.
    waiting = [row for row in experiments if row.get("State") not in (None, "Success")]
    finished = [
        (row["Experiment"], find_run(row["rev"])) for row in experiments if row not in waiting
    ]
    # Validation, because that is the one to choose settings by.
    finished.sort(key=lambda named: -named[1].scores.get("validation_accuracy", 0))
    runs = [("HEAD", head), *finished]

    keys = [key for key in _SCORES if any(key in run.scores for _, run in runs)]
    rows = [[name, *(percent(run.scores.get(key)) for key in keys)] for name, run in runs]
    lines = aligned([["experiment", *map(_SCORES.get, keys)], *rows]).splitlines()
    changes = ["changes", *(_changes(head, run) for _, run in runs)]
    for line, change in zip(lines, changes, strict=True):
        print(f"{line}  {change}".rstrip())
    for row in waiting:
        print(f"{row['Experiment']}: {row['State'].lower()}")


def _changes(old: Run, new: Run) -> str:
    facts = comparison([old], [new])
    changes = [f"{key}={as_typed(sides['b'])}" for key, sides in facts["settings"].items()]
    if changes[_MOST_SETTINGS:]:  # as with another recipe; `digits compare` lists them all
        changes = [changes[0], f"and {len(changes) - 1} more"]
    differs = facts["differs"]
    changes += ["(other data)"] if differs["train"] or differs["test"] else []
    changes += ["(other code)"] if differs["code"] else []
    return " ".join(changes)
