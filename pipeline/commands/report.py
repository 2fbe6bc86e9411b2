"""One self-contained HTML page about a run."""

import hashlib
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from markupsafe import Markup

from pipeline.analysis import galleries
from pipeline.analysis.backquery import is_invertible
from pipeline.analysis.charts import Point, line_chart
from pipeline.analysis.groups import the_run
from pipeline.analysis.rendering import render
from pipeline.analysis.runs import Run, as_typed, is_run_folder
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.files import is_stream, write_bytes
from pipeline.base.origin import hash_of_json
from pipeline.commands.overwriting import check_page
from pipeline.datasets.parts import load_parts
from pipeline.network import scores
from pipeline.network.model import Network
from pipeline.network.prediction import logits
from pipeline.network.weights.files import load_network
from pipeline.settings.checking import checked_settings
from pipeline.settings.schema import Settings
from pipeline.training.history import Epoch, best_epoch

_WEIGHTS, _CURVE = "models/network.safetensors", "metrics/plots/learning_curve.json"
_HASHES = {
    "train": "training images and labels",
    "validation": "validation images and labels",
    "test": "test images and labels",
    "own_test": "own test images and labels",
}


def run(name: str, output: Path | None) -> None:
    recorded = the_run(name, "report")
    folder = Path(recorded.name)
    output = output or (folder if is_run_folder(folder) else Path()) / "report.html"
    check_page(output)
    settings = checked_settings(recorded.origin["settings"])
    network, weights_hash, curve = _training_results(recorded)
    pictures, notes = _pictures(recorded, network, settings)
    notes = recorded.staleness() + notes
    kept = best_epoch(curve) if settings.train.patience else None  # whose weights these are
    matrix, data = recorded.matrix, recorded.origin["data"]
    page = render(
        "report.html",
        run=recorded,
        notes=notes,
        settings={key: as_typed(value) for key, value in recorded.settings.items()},
        network=network,
        epochs=len(curve),
        kept=kept,
        charts=_learning_curves(curve, kept),
        per_digit=scores.per_digit(matrix),
        matrix=matrix.tolist(),
        most_confused=max(1, np.triu(matrix, 1).max(), np.tril(matrix, -1).max()),
        first_layer=galleries.first_layer(network),
        inverted=is_invertible(network),
        hashes={_WEIGHTS: weights_hash} | {_HASHES[p]: data[p] for p in _HASHES if p in data},
        **pictures,
    )
    write_bytes(output, page.encode())
    for note in notes:
        print(note, file=sys.stderr)
    if not is_stream(output):
        print(f"Wrote {output}")


def _training_results(recorded: Run) -> tuple[Network, str, list[Epoch]]:
    """The network, its hash and its learning curve, if they are those that gave the scores."""
    try:
        weights, curve = recorded.read(_WEIGHTS), json.loads(recorded.read(_CURVE))
    except (FileNotFoundError, ValueError) as error:
        raise UserError(
            f"a report needs the weights and learning curve of {recorded.name}, which are not "
            "here; run it again (check a revision out first), or see its scores with `digits show`"
        ) from error
    found = {"weights": hashlib.sha256(weights).hexdigest(), "learning_curve": hash_of_json(curve)}
    if any(recorded.origin.get(key, value) != value for key, value in found.items()):
        raise _other_weights(recorded)
    with TemporaryDirectory() as scratch:  # a revision's weights are in no file of their own
        path = Path(scratch, "network.safetensors")
        path.write_bytes(weights)
        return load_network(path), found["weights"], [Epoch(**row) for row in curve]


def _other_weights(recorded: Run) -> UserError:
    return UserError(f"the weights in {recorded.name} do not give its scores; run it again")


def _pictures(
    recorded: Run, network: Network, settings: Settings
) -> tuple[dict[str, Any], list[str]]:
    """The galleries that the data at hand allows, and a sentence on any that are left out."""
    parts, notes = _unchanged_parts(recorded, settings)
    pictures: dict[str, Any] = dict.fromkeys(
        ("mistakes", "augmentations", "favourites", "imagined")
    )
    if test := parts.get("test"):
        z = logits(network, test.images)
        matrix = scores.confusion_matrix(test.labels, z.argmax(axis=1), network.sizes[-1])
        if not np.array_equal(matrix, recorded.matrix):
            raise _other_weights(recorded)
        pictures["mistakes"] = galleries.confident_mistakes(network, test, z)
    if train := parts.get("train"):
        pictures["augmentations"] = galleries.augmentations(network, train, settings)
        if planes := galleries.planes(network, train):
            pictures["augmentations"]["A digit and its stroke directions"] = planes
            pictures["favourites"] = galleries.favourites(network, train)
        pictures["imagined"] = galleries.imagined(network, train)
    return pictures, notes


def _unchanged_parts(recorded: Run, settings: Settings) -> tuple[dict[str, Digits], list[str]]:
    try:
        parts = load_parts(settings.data)  # read again, because a Hydra run keeps no .npy files
    except (UserError, OSError) as error:
        return {}, [f"The run's data cannot be read now, so its pictures are left out: {error}"]
    kept, notes = {}, []
    for part in ("train", "test"):
        found = parts[part].sha256()
        if recorded.origin["data"].get(part, found) == found:
            kept[part] = parts[part]
        else:
            notes.append(f"The {_HASHES[part]} have changed since this run, so they are left out.")
    return kept, notes


def _learning_curves(curve: list[Epoch], kept: int | None) -> list[Markup]:
    def line(key: str, scale: int = 1) -> list[Point]:
        return [Point(epoch.epoch, scale * getattr(epoch, key)) for epoch in curve]

    losses = {"training": line("train_loss")}
    if curve[0].validation_loss is None:
        return [line_chart(losses, "epoch", "mean loss")]
    # Validation is the first line of both charts, so that it has one colour.
    losses = {"validation": line("validation_loss")} | losses
    accuracy = {"validation": line("validation_accuracy", 100)}
    return [
        line_chart(losses, "epoch", "mean loss", marked_x=kept),
        line_chart(accuracy, "epoch", "accuracy, %", marked_x=kept),
    ]
