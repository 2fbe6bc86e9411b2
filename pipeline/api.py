"""The pipeline's network on your own arrays, without DVC. See docs/python.md."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import MNIST_SIDE, Preparation
from pipeline.datasets.arrangement import Pictures
from pipeline.datasets.converting import for_predicting, for_scoring, for_training
from pipeline.datasets.in_memory import given_pair, given_pictures
from pipeline.datasets.pictures import picture_of
from pipeline.datasets.preparing import prepared_file
from pipeline.datasets.sources import Source
from pipeline.datasets.splitting import split
from pipeline.network.answers import all_scores
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.network.prediction import Passage, classify, inputs_for, logits, outputs, passages
from pipeline.network.scores import confusion_matrix
from pipeline.network.weights.files import load_network, save_network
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
    """From a `.safetensors` file or a text weight file."""
    return load_network(Path(path))


def save(network: Network, path: str | PathLike[str]) -> None:
    """As safetensors if the name ends in `.safetensors`, and otherwise as text."""
    save_network(network, Path(path))


def predict(network: Network, images: ArrayLike, settings: Changes = None) -> Integers:
    """A label for each image. `images` is (N, side, side) or (N, pixels)."""
    return classify(network, _prepared(network, images, _data(settings)))


def scores(network: Network, images: ArrayLike, settings: Changes = None) -> Floats:
    """The output layer, from 0 to 1: (N, classes)."""
    return outputs(network, logits(network, _prepared(network, images, _data(settings))))


def evaluate(
    network: Network, images: ArrayLike, labels: ArrayLike, settings: Changes = None
) -> dict[str, Any]:
    """The keys of `metrics/scores.json`, and `per_digit`."""
    digits = _labelled(network, images, labels, _data(settings))
    predicted = classify(network, digits.images)
    return all_scores(confusion_matrix(digits.labels, predicted, network.sizes[-1]))


def inspect(
    network: Network,
    images: ArrayLike,
    labels: ArrayLike,
    loss: str | None = None,
    settings: Changes = None,
) -> list[Passage]:
    """For each layer: `layer`, `activations`, `error` and `gradients`, on this batch.

    `loss` is a choice for `train.loss`; by default, the usual one for the network's last layer.
    """
    output = network.activations[-1]
    fitting = [name for name in LOSSES if LOSSES[name].output == output]
    loss = loss or ("cross_entropy" if output == "softmax" else "squared_error")
    if loss not in fitting:
        raise UserError(f"loss must be one that fits the network: {', '.join(fitting) or 'none'}")
    digits = _labelled(network, images, labels, _data(settings))
    targets = np.eye(network.sizes[-1], dtype=np.float32)[digits.labels]
    return passages(network, inputs_for(network, digits.images), targets, LOSSES[loss])


def read(path: str | PathLike[str], network: Network | None = None) -> dict[str, Any]:
    """Every digit in a picture file: `file`, `text` and `digits`, as `digits read --json` gives."""
    from pipeline.reader import reading  # late: arrays need no picture library

    if network:
        reading.check_reads_digits(network, "the network")
    return reading.read(picture_of(Source.on_disk(str(path), path)), network).record(str(path))


def read_picture(
    path: str | PathLike[str], side: int = MNIST_SIDE, network: Network | None = None
) -> Pixels | None:
    """The digit in a photo or drawing, or None if there is none. Several are an error.

    It is drawn as the training digits of `network` were, or else as MNIST's are.
    """
    preparation = network.preparation if network else Preparation(int(side))
    digit = prepared_file(Source.on_disk(str(path), path), preparation, Data())
    return digit if digit.any() else None


def train(
    images: ArrayLike,
    labels: ArrayLike,
    recipe: str = "default",
    settings: Changes = None,
    on_epoch: "OnEpoch | None" = None,
    quiet: bool = False,
    start: Network | None = None,
) -> Network:
    """The network that the pipeline would train. `settings` has keys such as `train.epochs`.

    With `start`, it goes on training a copy of that network.
    """
    # Late, because a program that only predicts needs neither these nor Hydra.
    from pipeline.configuration.recipes import recipe_settings
    from pipeline.training import steps

    chosen = recipe_settings(recipe, settings or {})
    origin: Network | Preparation
    if start:
        _refuse_model_settings(settings or {})
        digits = _labelled(start, images, labels, chosen.data)
        parts, origin = split(digits, digits.take(slice(0)), chosen.data), start
    else:
        pair = given_pair(given_pictures(images), labels)
        parts, origin, _ = for_training([pair], chosen.data, hold_out_test=False, notes=[])
    network, _ = steps.augment_and_train(
        parts["train"], parts["validation"], origin, chosen, on_epoch, quiet
    )
    return network


def _data(settings: Changes) -> Data:
    """Dotted or nested. No recipe plays a part, so Hydra is not needed."""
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


def _labelled(network: Network, images: ArrayLike, labels: ArrayLike, data: Data) -> Digits:
    pair = given_pair(_sized_for(network, images, data), labels)
    return for_scoring(pair, network.preparation, network.sizes[-1], data, [])


def _prepared(network: Network, images: ArrayLike, data: Data) -> Pixels:
    return for_predicting(_sized_for(network, images, data), network.preparation, data)


def _sized_for(network: Network, images: ArrayLike, data: Data) -> Pictures:
    """In a program, another size is more often a slip in reshaping than meant."""
    pictures, side = given_pictures(images), network.preparation.side
    if pictures.source.values.shape[1] != side and data.framing == "auto":
        raise UserError(
            f"the network takes pictures of {side * side} pixels, not of shape "
            f"{pictures.source.values.shape[1:]}; to redraw them, set data.framing to as_is"
        )
    return pictures
