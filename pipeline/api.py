"""The pipeline's network on your own arrays, without DVC. See docs/python.md."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from pipeline import steps
from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import MNIST_SIDE, Preparation
from pipeline.datasets.arrangement import Pictures
from pipeline.datasets.converting import for_predicting, for_scoring, for_training
from pipeline.datasets.in_memory import given_pair, given_pictures
from pipeline.datasets.preparing import prepared_file
from pipeline.datasets.sources import Source
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs
from pipeline.scoring.answers import NO_DIGIT, all_scores, answers, confusion_with_blanks
from pipeline.settings.schema import Data
from pipeline.weights.files import load_network, save_network

__all__ = [
    "NO_DIGIT",
    "Network",
    "UserError",
    "evaluate",
    "load",
    "predict",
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
    """A label for each image, or `NO_DIGIT`. `images` is (N, side, side) or (N, pixels)."""
    return answers(network, _prepared(network, images, _data(settings))).labels


def scores(network: Network, images: ArrayLike, settings: Changes = None) -> Floats:
    """The output layer, from 0 to 1: (N, classes)."""
    return outputs(network, logits(network, _prepared(network, images, _data(settings))))


def evaluate(
    network: Network, images: ArrayLike, labels: ArrayLike, settings: Changes = None
) -> dict[str, Any]:
    """The keys of `metrics/scores.json`, and `per_digit`."""
    data = _data(settings)
    pair = given_pair(_sized_for(network, images, data), labels)
    digits = for_scoring(pair, network.preparation, network.sizes[-1], data, [])
    predicted = answers(network, digits.images).labels
    return all_scores(confusion_with_blanks(network, digits.labels, predicted))


def read_picture(
    path: str | PathLike[str], side: int = MNIST_SIDE, network: Network | None = None
) -> Pixels | None:
    """The digit in a photo or drawing, or None if there is none.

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
    on_epoch: steps.OnEpoch | None = None,
    quiet: bool = False,
) -> Network:
    """The network that the pipeline would train. `settings` has keys such as `train.epochs`."""
    from pipeline.configuration.recipes import recipe_settings  # late: only training needs Hydra

    chosen = recipe_settings(recipe, settings or {})
    pair = given_pair(given_pictures(images), labels)
    parts, preparation, _ = for_training([pair], chosen.data, hold_out_test=False, notes=[])
    network, _ = steps.augment_and_train(
        parts["train"], parts["validation"], preparation, chosen, on_epoch, quiet
    )
    return network


def _data(settings: Changes) -> Data:
    """The data settings, dotted or nested. Others are for training, and may be passed along."""
    if not settings:
        return Data()
    from pipeline.configuration.recipes import recipe_settings

    return recipe_settings("default", settings).data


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
