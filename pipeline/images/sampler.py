"""Reads a picture between its pixels, by bilinear interpolation. Every warp goes through here.

The work is in separate loops so that all but the look-up can use vectors.
"""

import numpy as np
from numpy.typing import NDArray

from pipeline.base.arrays import Floats, Pixels
from pipeline.numerics.kernels.compiler import inner, leaf

Corners = NDArray[np.uint32]
Level = np.float32

_HALF = np.float32(0.5)


@inner
def corners_of(image: Pixels, side: int) -> Corners:
    """Pack each pixel with its three neighbours as one number, so that one look-up fetches four.

    The entry after the last pixel is blank.
    """
    pixels = np.empty(len(image) + side + 2, np.uint32)
    for n in range(len(image)):
        pixels[n] = image[n]
    beyond, below = pixels[len(image) :], pixels[side:]
    for n in range(len(beyond)):
        beyond[n] = 0
    corners = np.empty(len(image) + 1, np.uint32)
    for n in range(len(corners)):
        corners[n] = pixels[n] | pixels[n + 1] << 8 | below[n] << 16 | below[n + 1] << 24
    return corners


@inner
def locate(side: int, rows: Floats, columns: Floats) -> Corners:
    """Return the entry of `corners_of` for each position: the blank one, outside the picture."""
    last, width, blank = np.float32(side - 1), np.float32(side), np.float32(side * side)
    places = np.empty(len(rows), np.uint32)
    for n in range(len(rows)):
        inside = (rows[n] >= 0) & (rows[n] <= last) & (columns[n] >= 0) & (columns[n] <= last)
        place = np.floor(rows[n]) * width + np.floor(columns[n])
        places[n] = np.int32(place if inside else blank)
    return places


@inner
def blend(out: Pixels, corners: Corners, places: Corners, rows: Floats, columns: Floats) -> None:
    found = np.empty(len(out), np.uint32)
    for n in range(len(out)):
        found[n] = corners[places[n]]
    for n in range(len(out)):
        down, across = rows[n] - np.floor(rows[n]), columns[n] - np.floor(columns[n])
        a, b = np.float32(np.uint8(found[n])), np.float32(np.uint8(found[n] >> 8))
        c, d = np.float32(np.uint8(found[n] >> 16)), np.float32(np.uint8(found[n] >> 24))
        out[n] = between(a, b, c, d, down, across)


@leaf
def between(a: Level, b: Level, c: Level, d: Level, down: Level, across: Level) -> np.int32:
    """Return the ink at a place in the square of pixels `[[a, b], [c, d]]`, rounded."""
    top, bottom = a + across * (b - a), c + across * (d - c)
    return np.int32(top + down * (bottom - top) + _HALF)


@inner
def sample(out: Pixels, image: Pixels, side: int, rows: Floats, columns: Floats) -> None:
    """`out[n] = image[rows[n], columns[n]]`, or blank outside the picture. All arrays are flat."""
    blend(out, corners_of(image, side), locate(side, rows, columns), rows, columns)
