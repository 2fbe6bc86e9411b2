"""One self-contained HTML page about a run."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup

from pipeline.analysis import galleries
from pipeline.analysis.backquery import is_invertible
from pipeline.analysis.charts import Point, line_chart
from pipeline.analysis.rendering import render
from pipeline.analysis.runs import run_in
from pipeline.base.errors import UserError
from pipeline.base.files import write_bytes
from pipeline.base.workspace import Workspace
from pipeline.datasets.parts import load_parts
from pipeline.network.prediction import logits
from pipeline.scoring import scores
from pipeline.settings.checking import checked_settings
from pipeline.weights.files import load_network


def run(folder: Path, output: Path | None) -> None:
    recorded, weights = run_in(folder), Workspace(folder).network
    settings, network = checked_settings(recorded.settings), load_network(weights)
    parts = load_parts(settings.data)  # read again, because a Hydra run keeps no .npy files
    train, test = parts["train"], parts["test"]
    if test.sha256() != recorded.test_set:
        raise UserError(f"{settings.data.path} has changed since this run; run it again")
    z = logits(network, test.images)
    matrix = scores.confusion_matrix(test.labels, z.argmax(axis=1), network.sizes[-1])
    if scores.per_digit(matrix) != recorded.per_digit:
        raise UserError(f"{weights} does not give the recorded metrics; run `dvc repro`")

    page = render(
        "report.html",
        run=recorded,
        network=network,
        charts=_learning_curves(recorded.curve),
        matrix=matrix.tolist(),
        most_confused=max(1, np.triu(matrix, 1).max(), np.tril(matrix, -1).max()),
        mistakes=galleries.confident_mistakes(network, test, z),
        augmentations=galleries.augmentations(network, train, settings),
        first_layer=galleries.first_layer(network),
        imagined=galleries.imagined(network, train),
        inverted=is_invertible(network),
        hashes={
            weights.name: hashlib.sha256(weights.read_bytes()).hexdigest(),
            **{
                f"{name} images and labels": digits.sha256()
                for name, digits in parts.items()
                if len(digits.labels)
            },
        },
    )
    output = output or folder / "report.html"
    write_bytes(output, page.encode())
    print(f"Wrote {output}")


def _learning_curves(curve: list[dict[str, Any]]) -> list[Markup]:
    def line(key: str, scale: int = 1) -> list[Point]:
        return [Point(epoch["epoch"], scale * epoch[key]) for epoch in curve]

    losses = {"training": line("train_loss")}
    if curve[0]["validation_loss"] is None:
        return [line_chart(losses, "epoch", "mean loss")]
    return [
        line_chart(losses | {"validation": line("validation_loss")}, "epoch", "mean loss"),
        line_chart({"validation": line("validation_accuracy", 100)}, "epoch", "accuracy, %"),
    ]
