"""The size and darkness of a page's writing, by which dirt, creases and edges are told from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Doubles
from pipeline.photos.marks import Mark
from pipeline.reader.judging import DIGITS, Judge

LEAST_HEIGHT = 8  # in pixels, for a digit to have a shape
_LEAST_EVIDENCE = 400  # darkness times height: a digit may be small or faint, but not both
_MOST_ASKED = 300


@dataclass(frozen=True)
class Hand:
    height: float
    darkness: float
    pen: float
    page: tuple[int, ...]  # its shape

    def fit(self, mark: Mark) -> Doubles:
        """From 0 to 1 for each digit: whether this hand would write it so, whatever its strokes."""
        size, darkness = mark.height / self.height, mark.darkness / self.darkness
        fit = np.full(10, ramp(size, 0.25, 0.55))
        fit[0] = ramp(size, 0.2, 0.4)  # zeros are often small
        fit *= ramp(darkness, 0.2, 0.5) * ramp(mark.pen / self.pen, 4, 2.5) * _is_stroke(mark)
        # Any scratch, comma or edge looks like a 1, so more is asked of it.
        fit[1] *= ramp(size, 0.4, 0.75) * ramp(size, 3, 1.8) * ramp(darkness, 0.35, 0.65)
        fit[1] *= not _is_an_edge(mark, self.page)
        return fit

    def is_dust(self, mark: Mark) -> bool:
        return 4 * mark.darkness < self.darkness or 4 * mark.area < self.pen * self.pen

    def is_bold_stroke(self, mark: Mark) -> bool:
        """Too large and dark to be there by accident, though it may be no digit."""
        is_large = 10 * mark.height > min(self.page) or mark.length > 15 * mark.pen
        is_large &= 3 * mark.height > mark.width
        is_stray = self.is_cut_off(mark) or _is_an_edge(mark, self.page)
        return is_large and mark.darkness > 50 and _is_stroke(mark) > 0.5 and not is_stray

    def is_dot(self, mark: Mark) -> bool:
        return max(mark.height, mark.width) < min(2.5 * self.pen, self.height / 3)

    def is_full_stop(self, mark: Mark) -> bool:
        """A dot that the pen made."""
        is_bold = mark.area > self.pen * self.pen / 2 and mark.darkness > 0.6 * self.darkness
        return is_bold and self.is_dot(mark)

    def is_cut_off(self, mark: Mark) -> bool:
        """By the border, where the picture is not simply cropped to the writing."""
        return _is_at_border(mark, self.page) and min(self.page) > 3 * self.height

    def is_line(self, mark: Mark) -> bool:
        """A loose piece of ruling: level and long, or along a border away from the writing."""
        longest = 1.8 if mark.darkness > 0.7 * self.darkness else 1.1  # the pen's may be a 5's bar
        if mark.width > max(longest * self.height, 6 * mark.height):
            return True
        (height, width), band = self.page, min(self.page) // 7
        is_long = max(mark.height, mark.width) > max(0.7 * self.height, 2 * band)
        if not (is_long and self.height < 0.85 * height and _is_at_border(mark, self.page)):
            return False
        y, x = np.nonzero(mark.ink) + np.array([[mark.top], [mark.left]])
        is_inside = (y > band) & (y < height - band) & (x > band) & (x < width - band)
        return not is_inside.any() and (mark.top < band or mark.bottom > height - band)


def hand_of(marks: Sequence[Mark], page: tuple[int, ...], judge: Judge) -> Hand | None:
    """Return the size, darkness and pen of the marks that are most clearly digits."""
    marks = [mark for mark in marks if mark.height >= LEAST_HEIGHT and _is_stroke(mark)]
    marks = sorted(marks, key=lambda mark: -mark.darkness * mark.height)[:_MOST_ASKED]
    if not marks:
        return None
    weights = [
        max(0.03 + math.fsum(chances[DIGITS]) - 0.7 * chances[1], _as_touching_digits(mark))
        * (mark.darkness * mark.darkness * min(mark.height, mark.length / 2))
        * (0.05 if _is_an_edge(mark, page) else 1)
        for mark, chances in zip(marks, judge.chances(marks), strict=True)
    ]
    return Hand(
        weighted_median([mark.height for mark in marks], weights),
        weighted_median([mark.darkness for mark in marks], weights),
        weighted_median([mark.pen for mark in marks], weights),
        page,
    )


def _as_touching_digits(mark: Mark) -> float:
    """A wide mark with the strokes of several digits counts, though it is not one digit."""
    could_be = mark.length > 2.5 * mark.width and mark.height < 25 * mark.pen
    return min(mark.width / mark.height / 4, 1) if could_be else 0


def weighted_median(values: Sequence[float], weights: Sequence[float]) -> float:
    order = np.argsort(values, kind="stable")
    totals = np.array(weights)[order].cumsum()
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])


def ramp(value: float, zero_at: float, one_at: float) -> float:
    share = min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)
    return share * share


def _is_stroke(mark: Mark) -> float:
    """As opposed to a blot, whose size is about twice its pen's width, or a faint speck."""
    if mark.height < LEAST_HEIGHT or mark.darkness * mark.height < _LEAST_EVIDENCE:
        return 0
    return ramp(mark.height / mark.pen, 2.2, 3.2) * ramp(mark.darkness, 16, 28)


def _is_at_border(mark: Mark, page: tuple[int, ...]) -> bool:
    return min(mark.top, mark.left, page[0] - mark.bottom, page[1] - mark.right) <= min(page) // 100


def _is_an_edge(mark: Mark, page: tuple[int, ...]) -> bool:
    """A straight line that is too thin for a 1, by the stricter measure if it meets the border."""
    if mark.length > 1.2 * mark.height + mark.width / 2:
        return False
    sides = [mark.ink[:, 0]] * (mark.left == 0) + [mark.ink[:, -1]] * (mark.right == page[1])
    is_along = any(3 * np.count_nonzero(side) > mark.height for side in sides)
    from_border = min(mark.top, page[0] - mark.bottom)
    is_a_hairline = mark.pen < 2 and mark.darkness < 60 and 15 * from_border < page[0]
    slenderest = 10 if is_along else 25 if is_a_hairline else 100 if from_border else 30
    return mark.height > slenderest * mark.pen
