"""Digits that reach the border, where their strokes could pass for lines or a table's edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import Mask, box_of, level, pieces, reduced

_SIDE = 300
_CLEAR_CONTRAST = 64
_MOST_CONTACTS = 6  # with the border; ruled lines make more
_FULL_HEIGHT = 0.95
_SPECK = 1 / 25  # of the main mark's area


def close_up_strokes(grey: Pixels) -> Pixels | None:
    """The ink, if the paper is even and one digit fills its height or leans on its border."""
    grey = reduced(grey, _SIDE)
    attempts = [(grey, _FULL_HEIGHT)]
    if _is_two_tone(grey):  # a drawing, which has no shadows or table to be misled by
        # Bold strokes are wider than the gaps between them, which were then taken for the ink.
        attempts += [(~grey, _FULL_HEIGHT), (grey, 0)]
    found = (_strokes(picture, least_height) for picture, least_height in attempts)
    return next((strokes for strokes in found if strokes is not None), None)


def _strokes(grey: Pixels, least_height: float) -> Pixels | None:
    paper = level(grey, 85)
    ink = paper - np.minimum(grey, paper)
    contrast = int(ink.max())
    if contrast < _CLEAR_CONTRAST or _has_shadow(ink, contrast):
        return None
    labels, count = pieces(ink > contrast // 3)
    # Counting only the inside leaves out a sliver of a box along the border.
    areas = np.bincount(_inner(labels, 20).ravel(), minlength=count + 1)
    areas[0] = 0
    if 2 * areas.max() <= areas.sum():
        return None
    main, marked = labels == areas.argmax(), (areas > _SPECK * areas.max())[labels]
    height = len(marked[box_of(marked)])
    if height < least_height * len(grey) or 2 * len(main[box_of(main)]) < height:
        return None
    faint = ink > contrast // 6
    stray = faint & ~ndimage.maximum_filter(marked, height // 10 + 3)
    is_alone = 10 * _inner(stray, 20).sum() < marked.sum()  # as it is not on ruled paper
    return ink * marked if is_alone and _is_digit(marked, main, faint) else None


def _is_digit(marked: Mask, main: Mask, faint: Mask) -> bool:
    """As opposed to a blot, a grid, a frame or a line."""
    height, width = marked[box_of(marked)].shape
    border = np.concatenate([faint[0], faint[:, -1], faint[-1, ::-1], faint[::-1, 0]])
    contacts = np.count_nonzero(border & ~np.roll(border, 1))
    if contacts > _MOST_CONTACTS or _holds_square(marked, 2 * height // 5):
        return False
    if height >= _FULL_HEIGHT * len(marked):
        return bool(_inner(main, 5).any() and border.sum() < 0.6 * len(border))
    return bool(contacts and width < min(1.5 * height, marked.shape[1]))


def _is_two_tone(grey: Pixels) -> bool:
    from_extremes = np.minimum(grey - grey.min(), grey.max() - grey)
    return level(from_extremes, 80) < int(np.ptp(grey)) // 10


def _has_shadow(ink: Pixels, contrast: int) -> bool:
    """Half-dark ground, wider than the soft edge of a bold stroke."""
    return _holds_square((ink > contrast // 4) & (ink < 0.7 * contrast), max(ink.shape) // 5)


def _holds_square(mask: Mask, side: int) -> bool:
    return bool(ndimage.minimum_filter(mask, max(3, side), mode="constant").any())


def _inner(picture: NDArray[Any], margins_per_side: int) -> NDArray[Any]:
    top, left = (size // margins_per_side for size in picture.shape)
    return picture[top : -top or None, left : -left or None]
