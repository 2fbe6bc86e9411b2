"""The report's small pictures, each a PNG inside a URL, with its caption."""

import base64
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.analysis.backquery import back_query, gradient_ascent, is_invertible
from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.base.digits import Digits, class_name
from pipeline.base.preparation import DIRECTIONS, GRIDS
from pipeline.images.augmentation import with_rotations
from pipeline.images.features import features
from pipeline.images.warping import Warps
from pipeline.network.convolutions import Convolution
from pipeline.network.layers import Activation
from pipeline.network.model import Network
from pipeline.network.prediction import inputs_for, logits, outputs, seen_by
from pipeline.numerics.random import Stream
from pipeline.photos.decoding import png
from pipeline.settings.schema import Settings, Warp

_MISTAKES, _EXAMPLES, _UNITS, _MAPS, _CANDIDATES = 30, 10, 40, 20, 5000
_ARROWS = "→↘↓↙←↖↑↗"
_BLUE, _RED = np.array([33, 102, 172]), np.array([178, 24, 43])


class Tile(NamedTuple):
    url: str
    caption: str


def confident_mistakes(network: Network, test: Digits, predicted: Integers) -> list[Tile]:
    if not len(wrong := np.flatnonzero(predicted != test.labels)):
        return []
    (images, labels), answers, name = test.take(wrong), predicted[wrong], partial(_name, network)
    confidence = outputs(network, logits(network, images)).max(axis=1)
    return [
        _ink(images[n], f"{name(labels[n])} → {name(answers[n])}\n{confidence[n]:.0%}")
        for n in np.argsort(-confidence, kind="stable")[:_MISTAKES]
    ]


def placed(digits: Digits | None, place: int) -> Tile:
    """Return a picture under its place, or the place alone if the data is not at hand."""
    return _ink(digits.images[place], str(place)) if digits else Tile("", str(place))


def augmentations(network: Network, train: Digits, settings: Settings) -> dict[str, list[Tile]]:
    images, labels = train.take(slice(None, None, -(-len(train.labels) // _EXAMPLES)))
    rows = {"As read": images}
    for angle in settings.augment.angles:
        rows[f"Turned by {angle:g}°"] = with_rotations(images, [angle])[1::2]
    seen, preparation = seen_by(network, images), network.preparation
    steps = {"deskewed": preparation.deskew, "rescaled": preparation.rescale}
    if any(steps.values()):
        rows[" and ".join(name for name in steps if steps[name]).capitalize()] = seen
    if settings.warp != Warp():
        for draw in (1, 2):
            warps = Warps(
                settings.warp, Stream(settings.seed, "warp", draw), len(seen), preparation.side
            )
            rows[f"Random warp {draw}"] = features(seen, "pixels", warps).reshape(seen.shape)
    captions = [_name(network, label) for label in labels]
    return {name: list(map(_ink, row, captions)) for name, row in rows.items()}


def planes(network: Network, train: Digits) -> list[Tile]:
    """Return a digit and its features for each direction, or nothing for a network on pixels."""
    if network.preparation.features == "pixels":
        return []
    digit = seen_by(network, train.images[:1])
    kind = network.preparation.features
    grids = features(digit, kind).reshape(GRIDS[kind], -1, DIRECTIONS).transpose(2, 0, 1)
    return [_ink(digit[0], _name(network, train.labels[0])), *map(_ink, grids, _ARROWS)]


def first_layer(network: Network) -> list[Tile]:
    """Return the first weights as pictures, if the network takes pixels in a dense layer."""
    if network.preparation.features != "pixels" or not _weighs_the_inputs(network):
        return []
    units, side = network.weights[0].T, network.preparation.side
    return [_signed(units[n].reshape(side, -1), str(n)) for n in _strongest(network.weights[0])]


def favourites(network: Network, train: Digits) -> list[Tile]:
    """Return, for each strong first-layer unit, the mean of the pictures that excite it most."""
    if network.preparation.features == "pixels" or not _weighs_the_inputs(network):
        return []
    seen = seen_by(network, train.images[:: -(-len(train.labels) // _CANDIDATES)])
    units = _strongest(network.weights[0])
    excitement = features(seen, network.preparation.features) @ network.weights[0][:, units]
    most = np.argsort(-excitement, axis=0)[: 1 + len(seen) // 200]
    return list(map(_ink, np.rint(seen[most].mean(axis=0)).astype(np.uint8), map(str, units)))


def filters(network: Network) -> list[Tile]:
    """Return the first convolution's strongest filters. Several channels stand in a grid."""
    layer = next((layer for layer in network.layers if isinstance(layer, Convolution)), None)
    if layer is None:
        return []
    size, channels = layer.kernel, layer.input_shape[-1]
    across = math.isqrt(channels - 1) + 1
    spare = [(0, 0), (0, across * across - channels), (0, 1), (0, 1)]  # blank, and a gap for each
    kernels = np.pad(layer.kernels().transpose(3, 2, 0, 1), spare)
    grids = kernels.reshape(-1, across, across, size + 1, size + 1).swapaxes(2, 3)
    grids = grids.reshape(layer.filters, across * (size + 1), -1)[:, :-1, :-1]
    return [_signed(grids[n], str(n)) for n in _strongest(layer.weights)[:_MAPS]]


def feature_maps(network: Network, train: Digits) -> list[list[Tile]]:
    """Return a digit and its most varied channels, after each activation that is a picture."""
    network, digit = Network(network.layers, network.preparation), train.images[:1]
    network.forward(inputs_for(network, digit))
    rows = []
    for layer, signal in zip(network.layers, network.signals, strict=True):
        if isinstance(layer, Activation) and signal.ndim == 4:
            maps = signal[0].transpose(2, 0, 1)
            chosen = np.argsort(-maps.std(axis=(1, 2)), kind="stable")[: _MAPS - 1]
            seen = _ink(seen_by(network, digit)[0], _name(network, train.labels[0]))
            rows.append([seen, *(_signed(maps[n], f"filter {n}") for n in chosen)])
    return rows


def imagined(network: Network, train: Digits) -> list[Tile]:
    ink = back_query(network) if is_invertible(network) else gradient_ascent(network, train.images)
    side = network.preparation.side
    pictures = np.rint(255 * ink).astype(np.uint8).reshape(-1, side, side)
    return [
        _ink(picture, _name(network, n)) for n, picture in enumerate(pictures) if n in train.labels
    ]


def _name(network: Network, label: int) -> str:
    return class_name(network.preparation.classes, label)


def _weighs_the_inputs(network: Network) -> bool:
    has_pictures = any(layer.takes_pictures for layer in network.layers)
    return not has_pictures and network.weights[0].shape[:-1] == network.sizes[:1]


def _strongest(weights: Floats) -> Integers:
    return np.argsort(-np.linalg.norm(weights, axis=0), kind="stable")[:_UNITS]


def _ink(image: Pixels, caption: str) -> Tile:
    return _tile(255 - image, caption)


def _signed(values: NDArray[Any], caption: str) -> Tile:
    """Draw the values in red above zero and in blue below it, on white."""
    strength = np.abs(values[..., None]) / max(np.abs(values).max(), 1e-30)
    colours = 255 + strength * (np.where(values[..., None] > 0, _RED, _BLUE) - 255)
    return _tile(np.rint(colours).astype(np.uint8), caption)


def _tile(pixels: Pixels, caption: str) -> Tile:
    return Tile(f"data:image/png;base64,{base64.b64encode(png(pixels)).decode()}", caption)
