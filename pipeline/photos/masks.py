"""Small measurements of pictures and of masks, which are true where there is ink."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from pipeline.base.arrays import Integers, Pixels

Mask = NDArray[np.bool_]
Box = tuple[slice, slice]

_WORKING_PIXELS = 2_200_000  # a ballpoint's line on a whole page is then still a pixel wide
_LONGEST_SIDE = 8000


def pieces(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """The connected pieces, numbered from 1, and their count."""
    return ndimage.label(mask, np.ones((3, 3)))


def piece_shapes(mask: Mask) -> Integers:
    """The height and width of each piece: (pieces, 2)."""
    boxes = ndimage.find_objects(pieces(mask)[0])
    return np.array([[edge.stop - edge.start for edge in box] for box in boxes]).reshape(-1, 2)


def box_of(mask: Mask) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def bordered(picture: NDArray[Any], by: int = 1) -> NDArray[Any]:
    """`np.pad(picture, by)`, which is slow for small ones."""
    height, width = picture.shape
    larger = np.zeros((height + 2 * by, width + 2 * by), picture.dtype)
    larger[by : by + height, by : by + width] = picture
    return larger


def stroke_width(mask: Mask) -> float:
    """Area over length, where the length is half the outline."""
    padded = bordered(mask)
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


def working_reduction(shape: tuple[int, ...]) -> int:
    """The whole factor that brings a picture down to the size at which it is read."""
    by_area = math.ceil(math.sqrt(math.prod(shape) / _WORKING_PIXELS))
    return max(by_area, reduction(shape, _LONGEST_SIDE))


def reduced(grey: Pixels, longest_side: int) -> Pixels:
    """Smaller by a whole factor, if it is too long."""
    return np.asarray(Image.fromarray(grey).reduce(reduction(grey.shape, longest_side)))


def resized(grey: Pixels, height: int, width: int, method: Image.Resampling) -> Pixels:
    """By bytes: for a small mark, `fromarray` and `asarray` take longer than the resizing."""
    picture = Image.frombytes("L", grey.shape[::-1], grey.tobytes()).resize((width, height), method)
    return np.frombuffer(picture.tobytes(), np.uint8).reshape(height, width)


def fitted(
    grey: Pixels, longest_side: int, method: Image.Resampling = Image.Resampling.BILINEAR
) -> Pixels:
    height, width = (max(1, round(n * longest_side / max(grey.shape))) for n in grey.shape)
    return resized(grey, height, width, method)


def running_maximum(grey: Pixels, window: int) -> Pixels:
    """Of the square around each pixel."""
    reach = window // 2
    return _maximum_of_boxes(bordered(grey, reach), 2 * reach + 1, 2 * reach + 1)


def closed(grey: Pixels, down: int, across: int) -> Pixels:
    """With every valley filled that a box of this size does not fit into."""
    down, across = min(down, len(grey) + 2), min(across, grey.shape[1] + 2)
    # Repeating the border makes a valley along it wide.
    padded = np.pad(grey, ((down - 1, down - 1), (across - 1, across - 1)), "edge")
    return ~_maximum_of_boxes(~_maximum_of_boxes(padded, down, across), down, across)


def _maximum_of_boxes(grey: Pixels, down: int, across: int) -> Pixels:
    """Of every box that fits inside. By doubling, it is many times faster than SciPy's filter."""
    for size in down, across:
        covered = 1
        while covered < size:
            step = min(covered, size - covered)
            grey, covered = np.maximum(grey[:-step], grey[step:]), covered + step
        grey = grey.T
    return grey
