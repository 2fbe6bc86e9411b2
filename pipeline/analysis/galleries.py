"""The report's small pictures, each a PNG inside a URL, with its caption."""

import base64
import io
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pipeline.analysis.backquery import back_query, gradient_ascent, is_invertible
from pipeline.base.arrays import Floats, Pixels
from pipeline.base.digits import Digits
from pipeline.images.rotation import with_rotations
from pipeline.images.warping import warped
from pipeline.network.model import Network
from pipeline.network.prediction import features, outputs
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Settings, Warp

_MISTAKES, _EXAMPLES, _UNITS = 30, 10, 40
_BLUE, _RED = np.array([33, 102, 172]), np.array([178, 24, 43])


class Tile(NamedTuple):
    url: str
    caption: str


def confident_mistakes(network: Network, test: Digits, z: Floats) -> list[Tile]:
    """`z` is the network's logits for the test images."""
    predicted, confidence = z.argmax(axis=1), outputs(network, z).max(axis=1)
    wrong = np.flatnonzero(predicted != test.labels)
    return [
        _ink(test.images[n], f"{test.labels[n]} → {predicted[n]}\n{confidence[n]:.0%}")
        for n in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MISTAKES]
    ]


def augmentations(network: Network, train: Digits, settings: Settings) -> dict[str, list[Tile]]:
    images, labels = train.take(slice(None, None, -(-len(train.labels) // _EXAMPLES)))
    rows = {"As read": images}
    for angle in settings.augment.angles:
        rows[f"Turned by {angle:g}°"] = with_rotations(images, [angle])[1::2]
    seen = features(network, images)
    if network.preparation.deskew:
        rows["Deskewed"] = seen
    if settings.warp != Warp():
        for draw in (1, 2):
            stream = Stream(settings.seed, "warp", draw)
            rows[f"Random warps, draw {draw}"] = warped(seen, settings.warp, stream)
    return {name: list(map(_ink, row, map(str, labels))) for name, row in rows.items()}


def first_layer(network: Network) -> list[Tile]:
    units = network.weights[0].T
    strongest = np.argsort(-np.linalg.norm(units, axis=1), kind="stable")[:_UNITS]
    return [_signed(units[n].reshape(network.preparation.side, -1), str(n)) for n in strongest]


def imagined(network: Network, train: Digits) -> list[Tile]:
    ink = back_query(network) if is_invertible(network) else gradient_ascent(network, train.images)
    pictures = (
        np.rint(255 * ink)
        .astype(np.uint8)
        .reshape(-1, network.preparation.side, network.preparation.side)
    )
    return [_ink(picture, str(n)) for n, picture in enumerate(pictures)]


def _ink(image: Pixels, caption: str) -> Tile:
    return _tile(255 - image, caption)


def _signed(values: NDArray[Any], caption: str) -> Tile:
    """Red above zero and blue below it, on white."""
    strength = np.abs(values[..., None]) / max(np.abs(values).max(), 1e-30)
    colours = 255 + strength * (np.where(values[..., None] > 0, _RED, _BLUE) - 255)
    return _tile(np.rint(colours).astype(np.uint8), caption)


def _tile(pixels: Pixels, caption: str) -> Tile:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return Tile(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}", caption)
