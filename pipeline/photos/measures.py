"""How cut-out digits sit in their pictures. Each function gives a value for each picture.

Only NumPy is needed here, so data that holds no photo imports no picture library.
"""

import numpy as np
from numpy.typing import NDArray

from pipeline.base.arrays import Doubles, Integers, Pixels
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation

Flags = NDArray[np.bool_]

DIGIT_SHARE = 20 / 28  # of the side, in MNIST
NEAR_BLANK = 8
JPEG_NOISE = 48


class SeveralDigits(UserError):
    """In a picture that should hold one."""


def size_to_draw(preparation: Preparation) -> int | None:
    """The height of a network's training digits, or None where they are framed as MNIST's are."""
    return sum(preparation.digit_sizes) // 2 if preparation.framing == "as_is" else None


def sizes(images: Pixels, floor: int) -> Integers:
    """The longer side of the box around the pixels above `floor`; 0 if there are none."""
    # With the pictures along the last axis, NumPy's inner loops are long.
    inked = np.ascontiguousarray(images.transpose(1, 2, 0)) > floor
    lines = np.stack([inked.any(axis=1), inked.any(axis=0)])
    margins = lines.argmax(axis=1) + lines[:, ::-1].argmax(axis=1)
    return (images.shape[1] - margins.min(axis=0)) * lines[0].any(axis=0)


def centres(images: Pixels) -> Doubles:
    """The row and column of the centre of mass."""
    return np.stack([_moment(images, axis, 1) for axis in (2, 1)], axis=1)


def tallness(images: Pixels) -> Doubles:
    """From -1 for a level line to 1 for an upright one. Handwriting has about 0.35."""
    tall, wide = (_moment(images, a, 2) - np.square(_moment(images, a, 1)) for a in (2, 1))
    return (tall - wide) / (tall + wide + 1e-9)


def is_framed(images: Pixels) -> Flags:
    """In MNIST's style already: light on black, of the right size and centred."""
    side = images.shape[1]
    on_black = 2 * np.count_nonzero(images <= NEAR_BLANK, axis=(1, 2)) >= side * side
    misfits = [abs(sizes(images, floor) - DIGIT_SHARE * side) for floor in (0, JPEG_NOISE)]
    centred = abs(centres(images) - side / 2).max(axis=1) <= side / 28
    bright = images.max(axis=(1, 2)) >= 200
    return on_black & bright & (np.minimum(*misfits) <= side / 20) & centred


def is_clean(images: Pixels) -> Flags:
    """Strokes on a blank ground, with no specks of noise to pass for a part of the digit."""
    inked = np.pad(images > JPEG_NOISE, ((0, 0), (1, 1), (1, 1)))
    beside = inked[:, :-2, 1:-1] | inked[:, 2:, 1:-1] | inked[:, 1:-1, :-2] | inked[:, 1:-1, 2:]
    specks = (inked[:, 1:-1, 1:-1] & ~beside).any(axis=(1, 2))
    return ~specks & (4 * np.count_nonzero(images == 0, axis=(1, 2)) >= images.shape[1] ** 2)


def _moment(images: Pixels, summed_axis: int, power: int) -> Doubles:
    """Summed in whole numbers, so that the bits are the same on any CPU."""
    profiles = images.sum(summed_axis, np.int64)
    places = np.arange(profiles.shape[1])
    return (profiles * places**power).sum(axis=1) / np.maximum(profiles.sum(axis=1), 1)
