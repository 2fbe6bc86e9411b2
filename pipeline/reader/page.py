"""Finding and reading every digit in a picture."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.network.model import Network
from pipeline.photos.marks import Mark, gap_between
from pipeline.photos.views import enlarged, views_of
from pipeline.reader.hand import Hand, hand_of, weighted_median
from pipeline.reader.judging import NOT_A_DIGIT, Judge
from pipeline.reader.lattice import read_row
from pipeline.reader.chains import Digit
from pipeline.reader.mending import mended, trees_of
from pipeline.reader.rows import rows_of

DEBUG = []
class Page(NamedTuple):
    rows: list[list[Digit]]
    writing: list[Mark]  # all that is like the writing, whether it was read or not
    shape: tuple[int, ...]  # of the picture in which the marks have their places

    @property
    def digits(self) -> list[Digit]:
        return [digit for row in self.rows for digit in row]


def read_page(grey: Pixels, network: Network) -> Page:
    """Of several views of the ink, the one in which the network can read the most."""
    grey = enlarged(grey)
    best = Page([], [], grey.shape)
    DEBUG.clear()
    for marks in views_of(grey):
        page = _read_marks(marks, grey.shape, Judge(network))
        DEBUG.append((marks, page))
        if _evidence(page) > 1.15 * _evidence(best) or not best.writing:
            best = page
        if page is best and _is_all_read(page):
            break
    return best


def _evidence(page: Page) -> float:
    """The ink of the digits, as far as they are clear. Anything thin looks like a 1."""
    return math.fsum(
        _clarity(d) * _clarity(d) * d.mark.area * d.mark.darkness * (0.5 if d.value == 1 else 1)
        for d in page.digits
    )


def _clarity(digit):
    return digit.confidence * digit.likeness


def _is_all_read(page: Page) -> bool:
    read = math.fsum(_clarity(d) * d.mark.area * d.mark.darkness for d in page.digits)
    whole = math.fsum(mark.area * mark.darkness for mark in page.writing)
    return read > 0.9 * whole and any(d.value != 1 for d in page.digits)


def _read_marks(marks: list[Mark], shape: tuple[int, ...], judge: Judge) -> Page:
    hand = hand_of(marks, shape, judge)
    if hand:
        marks = [m for m in marks if m.darkness > 0.25 * hand.darkness and m.area > hand.pen * hand.pen / 4]
    trees = trees_of(marks)
    hand = hand_of([group.whole for group in mended(trees, judge)], shape, judge)
    if not hand:
        return Page([], [], shape)
    groups = {group.whole: group.marks() for group in mended(trees, judge, 1.7 * hand.height)}
    tall = [whole for whole in groups if _may_hold_digits(whole, hand, judge)]
    if not tall:
        return Page([], marks, shape)
    _attach(groups, tall, hand)
    rows = []
    for row in rows_of(tall):
        rows.append(read_row([m for whole in row for m in groups[whole]], _own(row, hand), judge))
    return Page([row for row in rows if _is_writing(row, hand)], marks, shape)


def _is_writing(row: list[Digit], hand: Hand) -> bool:
    """As opposed to something beside the sheet."""
    return any(not hand.is_cut_off(d.mark) or (_clarity(d) > 0.8 and (d.value != 1 or d.mark.darkness > 0.9 * hand.darkness)) for d in row)


def _may_hold_digits(mark: Mark, hand: Hand, judge: Judge) -> bool:
    fit = hand.fit(mark)
    if not fit.any():
        return False
    if mark.height < 2.5 * hand.height and fit.max() > 0.5:
        return True
    return math.fsum(judge.chances([mark])[0, :NOT_A_DIGIT] * fit) > 0.2


def _attach(groups: dict[Mark, list[Mark]], tall: list[Mark], hand: Hand) -> None:
    """Each small mark goes with the nearest tall one, whose loose stroke it may be."""
    boxes = np.array([(m.top, m.left, m.bottom, m.right) for m in tall])
    for small in [m for m in groups if m not in set(tall)]:
        if max(small.height, small.width) < 2 * hand.height:
            gaps = np.maximum(boxes[:, :2] - (small.bottom, small.right), (small.top, small.left) - boxes[:, 2:]).max(axis=1)
            if gaps.min() < 0.35 * hand.height:
                groups[tall[gaps.argmin()]] += groups[small]


def _own(row: list[Mark], hand: Hand) -> Hand:
    """A row of several marks may have a size and a pen of its own."""
    weights = [mark.length * mark.darkness for mark in row]
    weights = [*weights, 1.5 * max(weights)]
    return replace(
        hand,
        height=weighted_median([*(mark.height for mark in row), hand.height], weights),
        darkness=weighted_median([*(mark.darkness for mark in row), hand.darkness], weights),
    )
