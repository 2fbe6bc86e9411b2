"""Drawing a digit the way MNIST does."""

import numpy as np
from PIL import Image
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import Mask, box_of, fitted, level, stroke_width
from pipeline.photos.measures import DIGIT_SHARE, centres

_STROKE_SHARE = 0.11  # of the digit's size: about the median width in MNIST
_BOLDEST_SHARE = 0.15
_WIDEST = 0.8  # width over height; about the median in MNIST, and wider digits are misread more
_FINE = 100  # the digit's size while its strokes are adjusted


def framed(ink: Pixels, side: int, size: int | None = None) -> Pixels:
    """`size` is the digit's height in pixels, where it is not to be MNIST's share of the side."""
    strokes = _in_usual_pen(_strokes(ink))
    height, width = strokes.shape
    size = size or round(DIGIT_SHARE * side)
    width = min(max(1, round(size * width / height)), round(size * _WIDEST))
    digit = Image.fromarray(strokes * np.uint8(255)).resize((width, size), Image.Resampling.BOX)
    return _centred(np.asarray(digit), side)


def _strokes(ink: Pixels) -> Mask:
    """Cut at half the darkness nearby, so that where the pen ran light it is kept too."""
    full = level(ink[ink > 0], 90)
    if max(ink.shape) < _FINE:
        ink = fitted(np.pad(ink, 1), _FINE)
    nearby = ndimage.maximum_filter(ink, max(ink.shape) // 8)
    strokes = ink > np.clip(nearby, full // 2, full) // 2
    strokes = strokes[box_of(strokes)]
    fine = fitted(strokes * np.uint8(255), _FINE, Image.Resampling.BOX)
    return fine > fine.max() // 4


def _in_usual_pen(strokes: Mask) -> Mask:
    width = stroke_width(strokes)
    if width < _STROKE_SHARE * _FINE:
        # Both sides of a stroke grow, and the digit grows with them.
        growth = (_STROKE_SHARE * _FINE - width) / (2 - 2 * _STROKE_SHARE)
        strokes = ndimage.distance_transform_edt(~np.pad(strokes, int(growth) + 1)) <= growth + 0.5
    elif width > _BOLDEST_SHARE * _FINE:
        excess = (width - _BOLDEST_SHARE * _FINE) / 2
        strokes = ndimage.distance_transform_edt(np.pad(strokes, 1)) > excess + 0.5
    return strokes[box_of(strokes)]


def _centred(digit: Pixels, side: int) -> Pixels:
    top, left = (
        min(max(round(side / 2 - centre), 0), side - size)
        for centre, size in zip(centres(digit[np.newaxis])[0].tolist(), digit.shape, strict=True)
    )
    picture = np.zeros((side, side), np.uint8)
    picture[top : top + digit.shape[0], left : left + digit.shape[1]] = digit
    return picture
