"""Scores a network on any labelled data."""

import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.configuration.data_options import data_settings
from pipeline.datasets.loading import load_dataset
from pipeline.datasets.pictures import at_size
from pipeline.datasets.sheet import example_sheet
from pipeline.network.prediction import classify
from pipeline.scoring import scores
from pipeline.weights.files import load_network


def run(path: Path, model: Path, as_json: bool, as_is: bool, overrides: Sequence[str]) -> None:
    network, say = load_network(model), partial(print, file=sys.stderr)
    if not path.exists():
        raise UserError(f"there is no file or folder {path}")
    data, side = data_settings(path, overrides), network.preparation.side
    train, test = load_dataset(data, say, _draw, None if as_is else side, allow_blanks=True)
    images, labels = test or train
    if test:
        say("Scoring the test pictures only")
    if images.shape[1] != side:
        say(f"Fitting each digit to the network's {side}x{side}")
    images = at_size(images, side)

    # A blank picture counts as an error, in a column of its own.
    blank = max(network.sizes[-1], int(labels.max()) + 1)
    predicted = np.where(images.any(axis=(1, 2)), classify(network, images), blank)
    matrix = scores.confusion_matrix(labels, predicted, blank + 1)[:blank]
    if as_json:
        print(json.dumps({**scores.headline(matrix), "per_digit": scores.per_digit(matrix)}))
    else:
        print(scores.table(matrix))


def _draw(digits: Digits) -> str:
    with NamedTemporaryFile(prefix="examples-", suffix=".png", delete=False) as file:
        file.write(example_sheet(digits))
    return f"{file.name} (this command takes a setting as -S data.KEY=VALUE)"
