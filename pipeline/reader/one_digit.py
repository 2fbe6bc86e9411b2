"""The digit in a picture that should hold only one."""

import numpy as np
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.base.preparation import MNIST_SIDE
from pipeline.photos.framing import framed
from pipeline.photos.marks import Mark, gap_between, joined
from pipeline.photos.masks import pieces
from pipeline.photos.measures import SeveralDigits, is_framed
from pipeline.reader.judging import shipped_network
from pipeline.reader.lattice import WIDEST_GAP
from pipeline.reader.page import read_page
from pipeline.reader.segmenting import Page

_WIDEST_CROP = 1.5  # width over height; a wider picture may hold three whole digits
_LARGEST_CROP = 512  # anything higher is a photo, whose dark edges are shadows


def digit_in(grey: Pixels, side: int = MNIST_SIDE, size: int | None = None) -> Pixels | None:
    """The digit in MNIST's style, (side, side) with ink high, or None if there is none.

    `size` is its height in pixels, where that is not to be MNIST's share of the side.
    """
    for picture in grey, ~grey:
        if not size and grey.shape == (side, side) and is_framed(picture[None])[0]:
            return picture.copy()
    page = read_page(_without_neighbours(grey), shipped_network())
    if page and _has_several(page):
        raise SeveralDigits
    mark = page and main_mark(page)
    return framed(mark.ink, side, size) if mark else None


def _without_neighbours(grey: Pixels) -> Pixels:
    """In a crop from a line of writing, paint over the slices of other digits at its sides."""
    height, width = grey.shape
    if width > _WIDEST_CROP * height or height > _LARGEST_CROP or grey.min() == grey.max():
        return grey
    distances = abs(grey.astype(np.int16) - (ground := int(np.median(grey))))
    inked = 3 * distances > distances.max()
    numbers, _ = pieces(inked)
    boxes = np.array(
        [[r.stop - r.start, c.start, c.stop] for r, c in ndimage.find_objects(numbers)]
    )
    heights, lefts, rights = boxes.T
    edge = height // 20  # a slice of a 1 may end just short of the side
    # The slices reach this far in. Pieces that end before that belong to them too.
    left, right = (
        rights[lefts <= edge].max(initial=0),
        lefts[rights >= width - edge].min(initial=width),
    )
    is_outer = (rights <= left + 1) | (lefts >= right - 1)
    has_slices = max(left, width - right) > height / 10  # anything thinner is the edge of a box
    has_middle = left <= 0.4 * width and right >= 0.6 * width
    if not (has_slices and has_middle and (heights[~is_outer] > 0.4 * height).any()):
        return grey
    is_slice = np.r_[False, is_outer][numbers]
    with_fringe = ndimage.maximum_filter(is_slice, 3 + height // 28 * 2) & (is_slice | ~inked)
    return np.where(with_fringe, np.uint8(ground), grey)


def _has_several(page: Page) -> bool:
    """An odd digit may be read as two, so more is asked of digits that touch and are narrow."""
    digits = [digit for digit in page.digits if digit.likeness > 0.3]
    if len(digits) < 2:
        return False
    whole = joined([digit.mark for digit in digits])
    is_spread = max(whole.width, whole.height / 1.5) > 1.3 * max(d.mark.height for d in digits)
    return is_spread or sum(digit.clarity > 0.8 for digit in digits) > 1


def main_mark(page: Page) -> Mark | None:
    """It need not be a digit to the reader, since other networks know letters and signs too."""
    hand = page.hand
    if page.digits:
        main = max(page.digits, key=lambda digit: digit.clarity * digit.mark.area).mark
        others = [digit.mark for digit in page.digits]
    else:
        others = [mark for mark in page.marks if hand.is_bold_stroke(mark)]
        if not others:
            return None
        main = max(others, key=lambda mark: mark.area)
    return joined([m for m in others if max(gap_between(main, m)) < WIDEST_GAP * main.height])
