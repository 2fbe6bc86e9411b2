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
from pipeline.datasets.pictures import picture_of
from pipeline.datasets.preparing import prepared_file
from pipeline.datasets.sources import Source
from pipeline.network.model import Network
from pipeline.network.prediction import classify, logits, outputs
from pipeline.scoring.answers import all_scores
from pipeline.scoring.scores import confusion_matrix
from pipeline.settings.checking import checked_settings
from pipeline.settings.schema import Data
from pipeline.weights.files import load_network, save_network

__all__ = [
    "Network",
    "UserError",
    "evaluate",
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
    data = _data(settings)
    pair = given_pair(_sized_for(network, images, data), labels)
    digits = for_scoring(pair, network.preparation, network.sizes[-1], data, [])
    predicted = classify(network, digits.images)
    return all_scores(confusion_matrix(digits.labels, predicted, network.sizes[-1]))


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
    """Dotted or nested. No recipe plays a part, so Hydra is not needed."""
    if not settings:
        return Data()
    if others := [key for key in settings if key.partition(".")[0] != "data"]:
        raise UserError(f"only data settings apply to a trained network, not {others[0]}")
    dotted = {key.removeprefix("data."): value for key, value in settings.items() if key != "data"}
    return checked_settings({"data": {**settings.get("data", {}), **dotted}}).data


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
