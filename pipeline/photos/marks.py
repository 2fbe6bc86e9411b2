"""Marks: the pieces of ink on a page, each with its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from pipeline.base.arrays import Integers, Pixels
from pipeline.photos.masks import Mask, box_of, level, pieces, running_maximum, stroke_width

MOST_MARKS = 5000  # the lightest beyond these are taken for dirt

_FAINTEST = 8  # of 255; JPEG's artefacts stay under it


@dataclass(frozen=True, eq=False)
class Mark:
    top: int
    left: int
    ink: Pixels  # cropped; near 255 along a stroke, however faint the pen was
    darkness: float = 255  # of the pen

    @cached_property
    def height(self) -> int:
        return self.ink.shape[0]

    @cached_property
    def width(self) -> int:
        return self.ink.shape[1]

    @cached_property
    def bottom(self) -> int:
        return self.top + self.height

    @cached_property
    def right(self) -> int:
        return self.left + self.width

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.ink))

    @cached_property
    def pen(self) -> float:
        """The width of its strokes."""
        return stroke_width(self.ink > 0)

    @property
    def length(self) -> float:
        """Of its strokes, end to end."""
        return self.area / self.pen

    def part(self, chosen: Mask) -> "Mark":
        ink = self.ink * chosen
        rows, columns = box_of(ink > 0)
        top, left = self.top + rows.start, self.left + columns.start
        return Mark(top, left, ink[rows, columns], self.darkness)


def joined(marks: Sequence[Mark]) -> Mark:
    if len(marks) == 1:
        return marks[0]
    top, left = min(m.top for m in marks), min(m.left for m in marks)
    bottom, right = max(m.bottom for m in marks), max(m.right for m in marks)
    ink = np.zeros((bottom - top, right - left), np.uint8)
    for m in marks:
        place = ink[m.top - top : m.bottom - top, m.left - left : m.right - left]
        np.maximum(place, m.ink, out=place)
    return Mark(top, left, ink, max(marks, key=lambda mark: mark.area).darkness)


def boxes_of(marks: Sequence[Mark]) -> tuple[Integers, Integers]:
    """The top left and the bottom right corners, each as (marks, 2)."""
    boxes = np.array([(m.top, m.left, m.bottom, m.right) for m in marks]).reshape(-1, 4)
    return boxes[:, :2], boxes[:, 2:]


def gap_between(a: Mark, b: Mark) -> tuple[int, int]:
    """Down and across, between their boxes."""
    return max(a.top - b.bottom, b.top - a.bottom, 0), max(a.left - b.right, b.left - a.right, 0)


def marks_in(ink: Pixels, grain: int, faintest_share: float = 0.22) -> list[Mark]:
    """The connected pieces of ink. Ink under `faintest_share` of the pen's is left out."""
    marked, nearby = inked(ink, grain, faintest_share)
    labels, count = pieces(marked)
    owners, shades = labels[marked], ink[marked]
    # These sums are of whole numbers, and so exact.
    weights = np.bincount(owners, shades, count + 1)
    darkness = np.bincount(owners, np.square(shades, dtype=np.int32), count + 1) / weights.clip(1)
    is_clear = darkness >= 2 * max(_FAINTEST, grain)
    heaviest = np.argsort(-weights * is_clear, kind="stable")[: min(is_clear.sum(), MOST_MARKS)]
    boxes, marks = ndimage.find_objects(labels), []
    for label in np.sort(heaviest).tolist():
        box = boxes[label - 1]
        full = ink[box].astype(np.uint16) * 255 // np.maximum(nearby[box], 1)
        own = (full * (labels[box] == label)).astype(np.uint8)
        marks.append(Mark(box[0].start, box[1].start, own, float(darkness[label])))
    return marks


def inked(ink: Pixels, grain: int, faintest_share: float) -> tuple[Mask, Pixels]:
    """Where there is ink, and the darkness of the stroke that each pixel is in or beside."""
    nearby = running_maximum(ink, max(7, max(ink.shape) // 160))
    around = running_maximum(ink, max(min(ink.shape) // 8, min(len(ink), 120)))
    darkest = level(ink[::2, ::2], 100 - 50 / min(ink.shape))  # but for a few black specks
    faintest = (np.minimum(around, darkest) * np.float32(faintest_share)).astype(np.uint8)
    return (ink >= max(_FAINTEST, grain)) & (ink > np.maximum(faintest, nearby // 5 * 2)), nearby
