"""The pipeline's network on your own arrays, without DVC. See docs/python.md."""

import sys
from collections.abc import Mapping
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import MNIST_SIDE, Preparation
from pipeline.datasets.arrays import Decision, Labels, NamedArray, Pair, Pictures
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.loading import training_parts
from pipeline.datasets.pairing.shapes import pictures_from_array
from pipeline.datasets.preparing.fitting import SEVERAL_DIGITS, pages_of, prepared_file
from pipeline.datasets.preparing.sets import LabelledSet, Target, for_predicting, for_scoring
from pipeline.datasets.splitting import split
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.network.prediction import Passage, classify, inputs_for, logits, outputs, passages
from pipeline.network.scores import all_scores, scored
from pipeline.network.weights.storage import load_network, save_network
from pipeline.settings.checking import checked_settings, flattened
from pipeline.settings.schema import Data

if TYPE_CHECKING:
    from pipeline.training.steps import OnEpoch

__all__ = [
    "Network",
    "UserError",
    "evaluate",
    "inspect",
    "load",
    "predict",
    "read",
    "read_picture",
    "save",
    "scores",
    "train",
]

Changes = Mapping[str, Any] | None


def load(path: str | PathLike[str]) -> Network:
    """Load a network from a `.safetensors` file or a text weight file."""
    return load_network(Path(path))


def save(network: Network, path: str | PathLike[str]) -> None:
    """Save the network as safetensors if the name ends in `.safetensors`, or else as text."""
    save_network(network, Path(path))


def predict(network: Network, images: ArrayLike, settings: Changes = None) -> NDArray[Any]:
    """Return each image's label: a number, or a name if the network's classes are words."""
    found = classify(network, _prepared(network, images, _data(settings)))
    labels = network.preparation.labels
    return np.array(labels)[found] if labels else found


def scores(network: Network, images: ArrayLike, settings: Changes = None) -> Floats:
    """Return the output layer's values, from 0 to 1: (N, classes)."""
    return outputs(network, logits(network, _prepared(network, images, _data(settings))))


def evaluate(
    network: Network, images: ArrayLike, labels: ArrayLike, settings: Changes = None
) -> dict[str, Any]:
    """Return the keys of `metrics/scores.json`, and `per_digit`."""
    found = _labelled(network, images, labels, _data(settings))
    _, matrix = scored(network, found.digits, found.doubts)
    return all_scores(matrix, network.preparation.classes)


def inspect(
    network: Network,
    images: ArrayLike,
    labels: ArrayLike,
    loss: str | None = None,
    settings: Changes = None,
) -> list[Passage]:
    """Return each layer's `activations`, `error` and `gradients` on this batch.

    `loss` is a choice for `train.loss`; by default, the usual one for the network's last layer.
    """
    output = network.activations[-1]
    fitting = [name for name in LOSSES if LOSSES[name].output == output]
    loss = loss or ("cross_entropy" if output == "softmax" else "squared_error")
    if loss not in fitting:
        raise UserError(f"loss must be one that fits the network: {', '.join(fitting) or 'none'}")
    digits = _labelled(network, images, labels, _data(settings)).digits
    targets = np.eye(network.sizes[-1], dtype=np.float32)[digits.labels]
    return passages(network, inputs_for(network, digits.images), targets, LOSSES[loss])


def read(path: Any, network: Network | None = None, page: int | None = None) -> dict[str, Any]:
    """Return `file`, `text` and `digits`, as `digits read --json` does.

    `path` may also be an array or a Pillow image. A file with several pages needs a `page`.
    """
    # Late, because a program that only predicts from arrays needs no picture library.
    from PIL import Image

    from pipeline.photos import decoding
    from pipeline.reader import reading

    if network:
        reading.check_reads_digits(network, "the network")
    if isinstance(path, Image.Image):
        return reading.read(decoding.in_grey(path.copy()), network).record("")
    if not isinstance(path, str | PathLike):
        return reading.read(decoding.from_array(path), network).record("")
    pages = pages_of(Source.on_disk(str(path), path))
    chosen = list(
        islice(pages, 2) if page is None else islice(pages, max(0, page - 1), max(0, page))
    )
    if len(chosen) != 1:
        problem = "several pages; choose one" if chosen else f"no page {page}; count"
        raise UserError(f"{path} has {problem} with page=1, page=2 and so on")
    record = reading.read(chosen[0], network).record(str(path))
    return record | ({"page": page} if page else {})


def read_picture(
    path: str | PathLike[str], side: int = MNIST_SIDE, network: Network | None = None
) -> Pixels | None:
    """Return the digit in a photo or drawing, or None if there is none. Several are an error.

    It is drawn as the training digits of `network` were, or else as MNIST's are.
    """
    preparation = network.preparation if network else Preparation(int(side))
    digit = prepared_file(Source.on_disk(str(path), path), preparation, Data())
    return digit if digit is not None and digit.any() else None


def train(
    images: ArrayLike,
    labels: ArrayLike,
    recipe: str = "default",
    settings: Changes = None,
    on_epoch: "OnEpoch | None" = None,
    quiet: bool = False,
    start: Network | None = None,
) -> Network:
    """Return the network that the pipeline would train. `settings` has keys like `train.epochs`.

    With `start`, it goes on training a copy of that network.
    """
    # Late, because a program that only predicts needs neither these nor Hydra.
    from pipeline.configuration.recipes import recipe_settings
    from pipeline.training import steps

    chosen = recipe_settings(recipe, settings or {})
    origin: Network | Preparation
    if start:
        _refuse_model_settings(settings or {})
        digits = _labelled(start, images, labels, chosen.data, quiet).digits
        places = split(digits, False, chosen.data)
        parts, origin = {name: digits.take(places[name]) for name in places}, start
    else:
        pair = _pair(pictures_from_array(np.asarray(images), chosen.data), labels)
        notes: list[str] = []
        parts, (origin, _), _ = training_parts([pair], False, chosen.data, notes)
        _say([] if quiet else notes)
    network, _ = steps.augment_and_train(
        parts["train"], parts["validation"], origin, chosen, on_epoch, quiet
    )
    return network


def _data(settings: Changes) -> Data:
    """Check the settings, which are dotted or nested. No recipe applies, so Hydra is not needed."""
    if not settings:
        return Data()
    if others := [key for key in settings if key.partition(".")[0] != "data"]:
        raise UserError(f"only data settings apply to a trained network, not {others[0]}")
    dotted = {key.removeprefix("data."): value for key, value in settings.items() if key != "data"}
    return checked_settings({"data": {**settings.get("data", {}), **dotted}}).data


def _refuse_model_settings(settings: Mapping[str, Any]) -> None:
    for key in flattened(settings):
        if key.startswith("model.") and key != "model.biases":
            raise UserError(f"{key} cannot be changed in a network that goes on training")


def _labelled(
    network: Network, images: ArrayLike, labels: ArrayLike, data: Data, quiet: bool = False
) -> LabelledSet:
    pair, notes = _pair(_sized_for(network, images, data), labels), list[str]()
    found = for_scoring([pair], Target.of(network), data, notes)
    _say([] if quiet else notes)
    return found


def _prepared(network: Network, images: ArrayLike, data: Data) -> Pixels:
    notes: list[str] = []
    pixels, doubts = for_predicting(
        _sized_for(network, images, data), Target.of(network), data, notes
    )
    _say(notes)
    if several := [n for n in doubts if doubts[n] == SEVERAL_DIGITS]:
        raise UserError(f"images[{several[0]}] holds several digits; crop it to one")
    return pixels


def _say(notes: list[str]) -> None:
    for note in notes:
        if isinstance(note, Decision):
            print(note, file=sys.stderr)


def _pair(pictures: Pictures, labels: ArrayLike) -> Pair:
    values = np.asarray(labels)
    if values.ndim == 2 and pictures.total == values.size:  # a single row or column
        values = values.ravel()
    if values.ndim not in (1, 2) or len(values) != pictures.total:
        raise UserError(f"{pictures.total} images need as many labels, not shape {values.shape}")
    return Pair(pictures, Labels(values, NamedArray("labels", "", values)))


def _sized_for(network: Network, images: ArrayLike, data: Data) -> Pictures:
    """In a program, another size is more often a slip in reshaping than meant."""
    pictures, side = pictures_from_array(np.asarray(images), data), network.preparation.side
    assert pictures.images is not None
    if max(shape := pictures.images.shape[1:3]) != side and data.framing == "auto":
        raise UserError(
            f"the network takes pictures of {side * side} pixels, not of shape {shape}; "
            "to redraw them, set data.framing to as_is"
        )
    return pictures
