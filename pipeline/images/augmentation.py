"""More training pictures from those at hand. To add a kind, see docs/extending.md."""

from collections.abc import Sequence

import numpy as np
from numba import float32, intp, uint8

from pipeline.base.arrays import Doubles, Floats, Pixels
from pipeline.base.digits import Digits, flat
from pipeline.images.sampler import blend, corners_of, locate
from pipeline.numerics.elementary import sine_and_cosine
from pipeline.numerics.kernels.compiler import compiled, read_only
from pipeline.numerics.threads import share_out
from pipeline.settings.schema import Augment


def augmented(digits: Digits, settings: Augment) -> Digits:
    """The `augment` stage, the Hydra app and `api.train` all call this."""
    images, labels = digits
    images = with_rotations(images, settings.angles)
    labels = labels.repeat(1 + len(settings.angles))
    return Digits(images, labels)


def with_rotations(images: Pixels, angles: Sequence[float]) -> Pixels:
    """Return each image, followed by a copy turned anticlockwise by each angle, in degrees."""
    if not angles:
        return images
    count, side, _ = images.shape
    sources = np.array([_sources(side, angle) for angle in angles], np.float32)
    rows = flat(images)
    out = np.empty((count, 1 + len(angles), side * side), np.uint8)
    share_out(lambda part: _rotate(out[part], rows[part], side, sources), count)
    return out.reshape(-1, side, side)


def _sources(side: int, angle: float) -> tuple[Doubles, Doubles]:
    """Return the row and column that each pixel of the turned picture comes from."""
    sine, cosine = sine_and_cosine(np.array([angle]))
    centre = (side - 1) / 2
    y, x = np.indices((side, side)).reshape(2, -1) - centre
    return cosine * y + sine * x + centre, cosine * x - sine * y + centre


@compiled(uint8[:, :, ::1], read_only(uint8, 2), intp, read_only(float32, 3))
def _rotate(out: Pixels, images: Pixels, side: int, sources: Floats) -> None:
    places = [locate(side, sources[n, 0], sources[n, 1]) for n in range(len(sources))]
    for n in range(len(images)):
        for pixel in range(images.shape[1]):
            out[n, 0, pixel] = images[n, pixel]
        corners = corners_of(images[n], side)
        for turn in range(len(sources)):
            blend(out[n, 1 + turn], corners, places[turn], sources[turn, 0], sources[turn, 1])
