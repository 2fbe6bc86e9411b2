"""The pipeline's network on your own arrays, without DVC or Hydra. See docs/python.md."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pipeline import steps
from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.configuration.recipes import recipe_settings
from pipeline.datasets.labels import as_numbers
from pipeline.datasets.limits import is_square
from pipeline.datasets.names import Named
from pipeline.datasets.pictures import MNIST_SIDE, grey_of
from pipeline.datasets.pixels import as_pixels
from pipeline.datasets.sources import Source
from pipeline.datasets.splitting import split
from pipeline.network.model import Network
from pipeline.network.prediction import classify, logits, outputs
from pipeline.photos.extraction import digit_in
from pipeline.settings.schema import Data
from pipeline.weights.files import load_network, save_network

__all__ = ["Network", "UserError", "load", "predict", "read_picture", "save", "scores", "train"]


def load(path: str | PathLike[str]) -> Network:
    """From a `.safetensors` file or a text weight file."""
    return load_network(Path(path))


def save(network: Network, path: str | PathLike[str]) -> None:
    """As safetensors if the name ends in `.safetensors`, and otherwise as text."""
    save_network(network, Path(path))


def predict(network: Network, images: ArrayLike) -> Integers:
    """A label for each image. `images` is (N, side, side) or (N, pixels), in 0..255 or 0..1."""
    return classify(network, _pixels(images, Data()))


def scores(network: Network, images: ArrayLike) -> Floats:
    """The output layer, from 0 to 1: (N, classes)."""
    return outputs(network, logits(network, _pixels(images, Data())))


def read_picture(path: str | PathLike[str], side: int = MNIST_SIDE) -> Pixels | None:
    """The digit in a photo or drawing, as MNIST would have it, or None if there is none."""
    return digit_in(grey_of(Source(str(path), partial(open, path, "rb"))), side)


def train(
    images: ArrayLike,
    labels: ArrayLike,
    recipe: str = "default",
    settings: Mapping[str, Any] | None = None,
    on_epoch: steps.OnEpoch | None = None,
    quiet: bool = False,
) -> Network:
    """The network that the pipeline would train. `settings` has keys such as `train.epochs`."""
    chosen = recipe_settings(recipe, settings or {})
    pixels, given = _pixels(images, chosen.data), Named("labels", "", np.asarray(labels).squeeze())
    if given.values.ndim not in (1, 2) or len(given.values) != len(pixels):
        raise UserError(f"{len(pixels)} images need as many labels, not shape {np.shape(labels)}")
    digits = Digits(pixels, as_numbers(given.values, given, chosen.data.labels))
    parts = split(digits, digits.take(slice(0)), chosen.data)
    preparation = Preparation(pixels.shape[1])
    network, _ = steps.augment_and_train(
        parts["train"], parts["validation"], preparation, chosen, on_epoch, quiet
    )
    return network


def _pixels(images: ArrayLike, data: Data) -> Pixels:
    values = np.asarray(images)
    if values.ndim == 2 and is_square(values.shape[1]):
        side = int(np.sqrt(values.shape[1]))
        values = values.reshape(-1, side, side)
    is_stack = values.ndim == 3 and values.shape[1] == values.shape[2]
    if not (is_stack and values.size and values.dtype.kind in "biuf"):
        raise UserError(
            "images must be numbers of shape (N, side, side) or (N, side * side), not "
            f"{values.dtype} of shape {values.shape}; for one image, pass [image]"
        )
    return as_pixels(values, Named("images", "", values), data, lambda _: None)
