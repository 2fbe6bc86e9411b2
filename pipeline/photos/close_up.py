"""Digits cropped so tightly that their strokes could pass for lines or a table's edge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import Mask, box_of, level, pieces, reduced

_SIDE = 300
_CLEAR_CONTRAST = 64
_MOST_CONTACTS = 6  # with the border; ruled lines make more


def close_up_strokes(grey: Pixels) -> Pixels | None:
    """The ink, if the paper is even and one digit reaches from its top to its bottom."""
    grey = reduced(grey, _SIDE)
    strokes = _strokes(grey)
    # Bold strokes are wider than the gaps between them, which were then taken for the ink.
    return _strokes(~grey) if strokes is None and _is_two_tone(grey) else strokes


def _strokes(grey: Pixels) -> Pixels | None:
    paper = level(grey, 85)
    ink = paper - np.minimum(grey, paper)
    contrast = int(ink.max())
    if contrast < _CLEAR_CONTRAST or _has_shadow(ink, contrast):
        return None
    marked = ink > contrast // 3
    labels, _ = pieces(marked)
    inside = _inner(labels, 20)  # a sliver along the border is the edge of a box
    marked &= np.isin(labels, inside[inside > 0])
    if not marked.any() or len(marked[box_of(marked)]) < 0.95 * len(marked):
        return None
    main = labels == np.bincount(labels[marked]).argmax()
    is_one_mark = 2 * main.sum() > marked.sum() and 2 * len(main[box_of(main)]) > len(main)
    is_no_frame = _inner(main, 5).any() and _only_touches_border(marked)
    is_blot = _holds_square(marked, 2 * len(marked) // 5)
    return ink * marked if is_one_mark and is_no_frame and not is_blot else None


def _is_two_tone(grey: Pixels) -> bool:
    from_extremes = np.minimum(grey - grey.min(), grey.max() - grey)
    return level(from_extremes, 80) < np.ptp(grey) // 10


def _has_shadow(ink: Pixels, contrast: int) -> bool:
    return _holds_square((ink > contrast // 4) & (ink < 0.7 * contrast), max(ink.shape) // 10)


def _holds_square(mask: Mask, side: int) -> bool:
    return bool(ndimage.minimum_filter(mask, max(3, side), mode="constant").any())


def _inner(picture: NDArray[Any], margins_per_side: int) -> NDArray[Any]:
    top, left = (size // margins_per_side for size in picture.shape)
    return picture[top : -top or None, left : -left or None]


def _only_touches_border(marked: Mask) -> bool:
    border = np.concatenate([marked[0], marked[:, -1], marked[-1, ::-1], marked[::-1, 0]])
    contacts = np.count_nonzero(border & ~np.roll(border, 1))
    return bool(contacts <= _MOST_CONTACTS and border.sum() < 0.6 * len(border))
