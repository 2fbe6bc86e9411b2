"""Drawing a digit the way MNIST does."""

import numpy as np
from PIL import Image

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import Mask, bordered, box_of, fitted, resized, stroke_width
from pipeline.photos.measures import DIGIT_SHARE, centres

_MNIST_PEN = 0.12  # as a share of the digit's size: about the median width in MNIST
_READER_PEN = 0.08  # thinner, which keeps small loops open
_BOLDEST = 1.3  # times the wanted width; bolder strokes are thinned
_WIDEST = 0.8  # width over height; about the median in MNIST, and wider digits are misread more


def framed(ink: Pixels, side: int, size: int | None = None) -> Pixels:
    """For any network. `size` is the digit's height, where it is not to be MNIST's share."""
    strokes = in_pen(ink, _MNIST_PEN, 100)
    height, width = strokes.shape
    size = size or round(DIGIT_SHARE * side)
    columns = min(-(-size * width // height), round(size * _WIDEST))
    spare = max(0, round(columns * height / size) - width)  # or a 1 would be stretched to fill them
    strokes = np.pad(strokes, ((0, 0), (spare // 2, spare - spare // 2)))
    digit = resized(strokes * np.uint8(255), size, columns, Image.Resampling.BOX)
    down, across = centres(digit[np.newaxis])[0].tolist()
    return _placed(digit, side, side / 2 - down, side / 2 - across)


def in_proportion(ink: Pixels, side: int) -> Pixels:
    """For the reader's network, which must see that two digits are wider than one."""
    strokes = in_pen(ink, _READER_PEN)
    digit = fitted(strokes * np.uint8(255), side - 4, Image.Resampling.BOX)
    return _placed(digit, side, (side - digit.shape[0]) / 2, (side - digit.shape[1]) / 2)


def in_pen(ink: Pixels, share: float, size: int = 54) -> Mask:
    """The strokes of cropped `ink`, scaled to `size`, and `share` of that size wide."""
    fine = fitted(ink, size)
    strokes = fine > int(fine.max()) * 2 // 5
    if max(ink.shape) > 2 * size:  # a line thinner than a pixel is faint by now
        strokes = fine > int(fine.max()) // 4
    width, boldest = stroke_width(strokes), _BOLDEST * share
    if width > boldest * size:  # blur may have filled a loop; its middle is still lighter
        strokes = fine > int(fine.max()) * 3 // 5
        width = stroke_width(strokes)
    # Both sides of a stroke grow, and the digit grows with them.
    for step in range(round((share * size - width) / (2 - 2 * share))):
        strokes = _grown(strokes, with_corners=step % 2 == 1)
    for step in range(round((width - boldest * size) / (2 - 2 * boldest))):
        thinner = ~_grown(~bordered(strokes), with_corners=step % 2 == 1)[2:-2, 2:-2]
        strokes = thinner if thinner.any() else strokes
    return strokes[box_of(strokes)]


def _grown(mask: Mask, with_corners: bool) -> Mask:
    """By a pixel each way. With corners every other time, a dot grows nearly round."""
    grown = bordered(mask)
    grown[:-2, 1:-1] |= mask
    grown[2:, 1:-1] |= mask
    middle = grown[:, 1:-1].copy() if with_corners else mask
    rows = slice(None) if with_corners else slice(1, -1)
    grown[rows, :-2] |= middle
    grown[rows, 2:] |= middle
    return grown


def _placed(digit: Pixels, side: int, top: float, left: float) -> Pixels:
    height, width = digit.shape
    top, left = min(max(round(top), 0), side - height), min(max(round(left), 0), side - width)
    picture = np.zeros((side, side), np.uint8)
    picture[top : top + height, left : left + width] = digit
    return picture
