"""Choosing the marks that make up the digit."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipeline.base.arrays import Integers, Pixels
from pipeline.photos.masks import Box, Mask, box_of, level, pieces, stroke_width
from pipeline.photos.paper import ink_on

_MOST_MARKS, _MOST_ALIKE = 30, 6
_REACH = np.array([0.5, 0.3])  # the widest gaps in a digit, down and across, over its size
_SMALLEST_SHARE = 1 / 60  # of the picture's shorter side
_LEAST_HEIGHT = 12  # in pixels; two or three specks that touch stay under it
_FAINTEST_SHARE = 1 / 5  # of the picture's contrast; a dark table's grain stays under it
_LEAST_EVIDENCE = 700  # darkness times height: a digit may be small or faint, but not both
_STUBBY = 3.4  # size over stroke width, which is 2 for a round blot
_SPECK = 3.6  # length over stroke width, which is about 3 for a round one
_BOLD = 100  # the darkness that a digit needs in the margin, where a table may show its grain


@dataclass(frozen=True, eq=False)
class Mark:
    """One connected piece of ink."""

    label: int
    start: Integers  # the corners of its box, as (row, column)
    stop: Integers
    darkness: int
    core: Mask  # where in its box it has over half that darkness
    width: float  # of its strokes
    in_margin: bool

    @property
    def length(self) -> float:
        return float(np.count_nonzero(self.core) / self.width)


def digit_strokes(grey: Pixels, ink: Pixels, faintest: int) -> Pixels | None:
    """The digit's ink, cropped, without specks and stray marks."""
    marked = ink >= faintest
    labels, count = pieces(marked)
    weights = np.bincount(labels[marked], ink[marked], count + 1)  # whole numbers, so exact
    heaviest = np.argsort(-weights, kind="stable")[: min(count, _MOST_MARKS)]
    boxes = ndimage.find_objects(labels)
    marks = [_measured(ink, labels[boxes[n - 1]] == n, n, boxes[n - 1]) for n in heaviest]
    marks = [mark for mark in marks if mark.darkness >= 1.5 * faintest]
    marks.sort(key=lambda mark: -_promise(mark, ink.shape))
    main = next((mark for mark in marks if _is_writing(mark, grey)), None)
    if main is None or main.darkness < _FAINTEST_SHARE * np.ptp(grey):
        return None
    chosen = _gathered(main, marks)
    start, stop = _corners(chosen)
    height, width = stop - start
    if height < max(_LEAST_HEIGHT, _SMALLEST_SHARE * min(ink.shape), width / 3):
        return None
    if 6 * height < min(ink.shape) and _is_one_of_many(main, height, marks):
        return None
    box = _box(start, stop)
    # Now that the pen's width is known, shadows that touch the strokes can be left out.
    close = _ink_within(grey, start, stop, int(4 * max(mark.width for mark in chosen)) + 4)
    return np.minimum(ink[box], close) * np.isin(labels[box], [mark.label for mark in chosen])


def _measured(ink: Pixels, own: Mask, label: int, box: Box) -> Mark:
    start, stop = np.array([(edge.start, edge.stop) for edge in box]).T
    darkness = level(ink[box][own], 90)
    core = own & (ink[box] > darkness // 2)
    margin = min(ink.shape) // 8
    inside = _box(margin - start, np.array(ink.shape) - margin - start)
    return Mark(label, start, stop, darkness, core, stroke_width(core), not core[inside].any())


def _promise(mark: Mark, shape: tuple[int, ...]) -> float:
    """High for a long, dark mark near the middle. What is flat counts only by its height."""
    off_centre = (abs(mark.start + mark.stop - shape) / shape).max()
    promise = min(mark.length, 4 * len(mark.core)) * mark.darkness * (1.1 - off_centre)
    return promise / 3 if _at_border(mark, shape) else promise


def _is_writing(mark: Mark, grey: Pixels) -> bool:
    height, width = mark.core[box_of(mark.core)].shape
    if max(height, width) < _STUBBY * mark.width or mark.darkness * height < _LEAST_EVIDENCE:
        return False
    if mark.in_margin and (mark.darkness < _BOLD or _at_border(mark, grey.shape)):
        return False
    # A stroke has paper close by on both sides; the edge of a shadow or a sheet, on one only.
    close = _ink_within(grey, mark.start, mark.stop, int(2 * mark.width) + 4)
    return level(close[mark.core], 50) > mark.darkness / 2


def _is_one_of_many(main: Mark, height: int, marks: list[Mark]) -> bool:
    """Dirt comes as many marks alike; a digit stands out."""
    sizes = ((m.stop - m.start).max() for m in marks if 2 * m.darkness > main.darkness)
    return bool(sum(3 * size > height for size in sizes) > _MOST_ALIKE)


def _ink_within(grey: Pixels, start: Integers, stop: Integers, window: int) -> Pixels:
    corner = np.maximum(start - window, 0)
    return ink_on(grey[_box(corner, stop + window)], window)[_box(start - corner, stop - corner)]


def _at_border(mark: Mark, shape: tuple[int, ...]) -> bool:
    return bool((mark.start == 0).any() or (mark.stop == shape).any())


def _gathered(main: Mark, marks: list[Mark]) -> list[Mark]:
    """The main mark and the strokes near it, such as the bar of a 5."""
    chosen = [main]
    others = [m for m in marks if m is not main and 3 * m.darkness >= main.darkness]
    while near := [mark for mark in others if _belongs(mark, chosen)]:
        chosen += near
        others = [mark for mark in others if mark not in near]
    return chosen


def _belongs(mark: Mark, chosen: list[Mark]) -> bool:
    start, stop = _corners(chosen)
    size, own_size = (stop - start).max(), (mark.stop - mark.start).max()
    gaps = np.maximum(mark.start - stop, start - mark.stop)
    is_stroke = mark.length > _SPECK * mark.width and own_size > max(size / 8, gaps.max())
    reach = 2 * chosen[0].width if mark.in_margin else _REACH * size
    return is_stroke and own_size < 2 * size and all(gaps <= reach)


def _box(start: Integers, stop: Integers) -> Box:
    (top, left), (bottom, right) = np.maximum([start, stop], 0)
    return slice(top, bottom), slice(left, right)


def _corners(marks: list[Mark]) -> tuple[Integers, Integers]:
    return np.min([m.start for m in marks], axis=0), np.max([m.stop for m in marks], axis=0)
