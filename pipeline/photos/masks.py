"""Small measurements of pictures and of masks, which are true where there is ink."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pipeline.base.arrays import Integers, Pixels

Mask = NDArray[np.bool_]
Box = tuple[slice, slice]

LONGEST_SIDE = 1200  # to work at: a ballpoint's line on a whole page is still a pixel wide


def pieces(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """The connected pieces, numbered from 1, and their count."""
    return ndimage.label(mask, np.ones((3, 3)))


def piece_shapes(mask: Mask) -> Integers:
    """The height and width of each piece: (pieces, 2)."""
    boxes = ndimage.find_objects(pieces(mask)[0])
    return np.array([[edge.stop - edge.start for edge in box] for box in boxes]).reshape(-1, 2)


def box_of(mask: Mask) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def stroke_width(mask: Mask) -> float:
    """Area over length, where the length is half the outline."""
    padded = np.pad(mask, 1)
    down, across = padded[1:] != padded[:-1], padded[:, 1:] != padded[:, :-1]
    corners = np.count_nonzero(down[:, 1:] != down[:, :-1])
    # Cutting each corner turns a staircase into the slope that it stands for.
    outline = np.count_nonzero(down) + np.count_nonzero(across) - 0.29 * corners
    return float(2 * np.count_nonzero(mask) / max(outline, 1))


def level(values: Pixels, percent: float) -> int:
    """The value that `percent` of the values do not exceed."""
    counts = np.bincount(values.ravel(), minlength=1).cumsum()
    return int(np.searchsorted(100 * counts, percent * values.size))


def reduction(shape: tuple[int, ...], longest_side: int) -> int:
    return max(1, math.ceil(max(shape) / longest_side))


def reduced(grey: Pixels, longest_side: int) -> Pixels:
    """Smaller by a whole factor, if it is too long."""
    return np.asarray(Image.fromarray(grey).reduce(reduction(grey.shape, longest_side)))


def fitted(
    grey: Pixels, longest_side: int, method: Image.Resampling = Image.Resampling.BILINEAR
) -> Pixels:
    height, width = (max(1, round(n * longest_side / max(grey.shape))) for n in grey.shape)
    return np.asarray(Image.fromarray(grey).resize((width, height), method))
