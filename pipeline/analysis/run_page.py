"""The report on one run. Whatever needs data or weights that are not at hand is left out."""

import hashlib
import json
from contextlib import chdir, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from pipeline.analysis import galleries
from pipeline.analysis.backquery import is_invertible
from pipeline.analysis.charts import Point, line_chart
from pipeline.analysis.rendering import render
from pipeline.analysis.runs import Run, as_typed
from pipeline.base.digits import Digits, class_name
from pipeline.base.errors import UserError
from pipeline.base.origin import hash_of_json
from pipeline.base.workspace import project_around
from pipeline.datasets.loading import load_dataset
from pipeline.network import scores
from pipeline.network.model import Network
from pipeline.network.weights.storage import load_network
from pipeline.settings.checking import checked_settings
from pipeline.settings.schema import Settings

Curve = list[dict[str, Any]]  # a row for each epoch

_WEIGHTS, _CURVE = "models/network.safetensors", "metrics/plots/learning_curve.json"
_PARTS = {
    "train": "training images and labels",
    "validation": "validation images and labels",
    "test": "test images and labels",
    "own_test": "own test images and labels",
}


class Confusion(NamedTuple):
    """A test set's confusion matrix, with the mistakes in each cell."""

    classes: list[int]  # those that it has, or that were predicted
    correct: dict[int, int]  # for each class, if that is known
    cells: dict[tuple[int, int], list[galleries.Tile]]  # by label and prediction


def run_page(run: Run) -> tuple[Markup, list[str]]:
    """Return the page, and the sentences on it that a reader must not miss."""
    notes, settings, curve = run.staleness(), _known_settings(run), _curve(run)
    weights_hash, network = _network(run, notes)
    parts = _unchanged_parts(run, settings, notes)
    confident = None
    if network and (test := parts.get("test")):
        predicted, matrix = scores.scored(network, test)
        if np.array_equal(matrix, run.matrix):
            confident = galleries.confident_mistakes(network, test, predicted)
        else:
            notes.append("This code gets other answers from the weights, so they are left out.")
            network = None

    correct = {n: row["correct"] for n, row in enumerate(run.per_digit.values()) if row["total"]}
    confusions = {"test": _confusion(run.mistakes["wrong"], correct, parts.get("test"))}
    if own := run.mistakes.get("own"):
        confusions["own"] = _own_confusion(own["wrong"], parts.get("own_test"))
    kept = max(curve, key=lambda row: row["validation_accuracy"]) if settings.train.patience else {}
    per_digit = scores.per_digit(run.matrix, run.classes)
    hashes = {_PARTS[part]: run.origin["data"].get(part) for part in _PARTS}
    page = render(
        "report.html",
        run=run,
        notes=notes,
        settings={key: as_typed(value) for key, value in run.settings.items()},
        network=network,
        last=curve[-1],
        kept=kept.get("epoch"),
        stopped_by=_what_stopped(curve[-1], settings),
        charts=_learning_curves(curve, kept.get("epoch")),
        per_digit={name: row for name, row in per_digit.items() if row["total"]},
        named=partial(class_name, run.classes),
        confusions=confusions,
        confident=confident,
        hashes={name: found for name, found in {_WEIGHTS: weights_hash, **hashes}.items() if found},
        **_network_pictures(network, parts.get("train"), settings),
    )
    return page, notes


def _known_settings(run: Run) -> Settings:
    """Another person's commit may have settings, or values of them, that this code lacks."""
    known: dict[str, Any] = {}
    for name, section in run.origin["settings"].items():
        for key, value in section.items() if isinstance(section, dict) else [(None, section)]:
            more = known | {name: known.get(name, {}) | {key: value} if key else value}
            with suppress(UserError):
                checked_settings(more)
                known = more
    return checked_settings(known)


def _curve(run: Run) -> Curve:
    try:
        curve = json.loads(run.read(_CURVE))
    except (FileNotFoundError, ValueError) as error:
        raise UserError(
            f"a report needs the learning curve of {run.name}, which is not here; run it again, "
            "or see its scores with `digits show`"
        ) from error
    _check_is_its_own(run, "learning_curve", hash_of_json(curve))
    return curve


def _check_is_its_own(run: Run, key: str, found: str) -> None:
    if run.origin.get(key, found) != found:
        raise UserError(f"the weights in {run.name} do not give its scores; run it again")


def _network(run: Run, notes: list[str]) -> tuple[str | None, Network | None]:
    """Return the hash of the weights, and the network if this code can run it."""
    try:
        weights = run.read(_WEIGHTS)
    except FileNotFoundError:
        notes.append(f"The weights of {run.name} are not here, so their pictures are left out.")
        return run.origin.get("weights"), None
    _check_is_its_own(run, "weights", found := hashlib.sha256(weights).hexdigest())
    with (
        TemporaryDirectory() as scratch,
        chdir(scratch),
    ):  # a revision's are in no file of their own
        path = Path(Path(_WEIGHTS).name)
        path.write_bytes(weights)
        try:
            return found, load_network(path)
        except UserError as error:
            notes.append(f"The pictures of the weights are left out: {error}")
            return found, None


def _unchanged_parts(run: Run, settings: Settings, notes: list[str]) -> dict[str, Digits]:
    project = project_around(run.folder or Path()) or project_around(Path()) or Path()
    try:
        with chdir(project):  # the data's paths start there
            parts = load_dataset(settings.data).parts  # because a Hydra run keeps no .npy files
    except (UserError, OSError) as error:
        notes.append(f"The run's data cannot be read now, so its pictures are left out: {error}")
        return {}
    kept = {}
    for part in ("train", "test", "own_test"):
        found = parts[part].sha256()
        if run.origin["data"].get(part, found) == found:
            kept[part] = parts[part]
        else:
            notes.append(f"The {_PARTS[part]} have changed since this run, so they are left out.")
    return kept


def _confusion(wrong: Any, correct: dict[int, int], digits: Digits | None) -> Confusion:
    cells: dict[tuple[int, int], list[galleries.Tile]] = {}
    for label, predictions in wrong.items():
        for place, predicted in predictions.items():
            tile = galleries.placed(digits, int(place))
            cells.setdefault((int(label), predicted), []).append(tile)
    classes = sorted({*map(int, wrong), *(predicted for _, predicted in cells)})
    return Confusion(classes, correct, dict(sorted(cells.items())))


def _own_confusion(wrong: Any, digits: Digits | None) -> Confusion:
    """The run records its mistakes, but not how many pictures each class has."""
    totals = {n: np.count_nonzero(digits.labels == int(n)) for n in wrong} if digits else {}
    return _confusion(wrong, {int(n): int(totals[n]) - len(wrong[n]) for n in totals}, digits)


def _network_pictures(
    network: Network | None, train: Digits | None, settings: Settings
) -> dict[str, Any]:
    of_weights = {
        "first_layer": galleries.first_layer,
        "filters": galleries.filters,
        "inverted": is_invertible,
    }
    of_data: dict[str, Any] = {
        "feature_maps": galleries.feature_maps,
        "augmentations": partial(galleries.augmentations, settings=settings),
        "planes": galleries.planes,
        "favourites": galleries.favourites,
        "imagined": galleries.imagined,
    }
    pictures: dict[str, Any] = dict.fromkeys([*of_weights, *of_data])
    if network:
        pictures |= {name: draw(network) for name, draw in of_weights.items()}
    if network and train:
        pictures |= {name: draw(network, train) for name, draw in of_data.items()}
    return pictures


def _what_stopped(last: dict[str, Any], settings: Settings) -> str | None:
    """Return the setting that ended training early, if one did."""
    train = settings.train
    if last["updates"] == train.max_updates:
        return "max_updates"
    if last["epoch"] == train.epochs:
        return None
    if last["train_squared_error"] < train.error_threshold:
        return "error_threshold"
    return "patience" if train.patience else None


def _learning_curves(curve: Curve, kept: int | None) -> list[Markup]:
    charts = []
    for measure, label, scale in ("loss", "mean loss", 1), ("accuracy", "accuracy, %", 100):
        keys = {"training": f"train_{measure}", "validation": f"validation_{measure}"}
        lines = {
            name: [
                Point(row["epoch"], scale * row[key]) for row in curve if row.get(key) is not None
            ]
            for name, key in keys.items()
        }
        if any(lines.values()):  # an empty line is not drawn, but keeps its colour from the others
            charts.append(line_chart(lines, "epoch", label, marked_x=kept))
    return charts
