"""From one view's marks to rows of digits."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.photos.marks import Mark, boxes_of
from pipeline.reader.chains import Digit
from pipeline.reader.hand import Hand, hand_of, weighted_median
from pipeline.reader.judging import DIGITS, Judge
from pipeline.reader.lattice import WIDEST_GAP, read_row
from pipeline.reader.mending import Group, mended, trees_of
from pipeline.reader.rows import rows_of

_CLEAR = 0.85
_FAINT = 40  # the darkness of a hard pencil, and of what a shadow or an edge leaves


class Page(NamedTuple):
    rows: list[list[Digit]]
    marks: list[Mark]  # all that may be writing, whether it was read or not
    hand: Hand

    @property
    def digits(self) -> list[Digit]:
        return [digit for row in self.rows for digit in row]


def segmented(marks: list[Mark], shape: tuple[int, ...], judge: Judge) -> Page | None:
    """None if no mark could be writing."""
    if hand := hand_of(marks, shape, judge):
        marks = [mark for mark in marks if not (hand.is_dust(mark) or hand.is_line(mark))]
    trees = trees_of(marks)
    # Now that broken digits are whole, their size can be measured.
    hand = hand_of([group.whole for group in mended(trees, judge)], shape, judge)
    if not hand:
        return None
    groups = {g.whole: _pieces_of(g, hand) for g in mended(trees, judge, 1.7 * hand.height)}
    tall = {whole: groups[whole] for whole in groups if _may_hold_digits(whole, hand, judge)}
    _attach({whole: groups[whole] for whole in groups if whole not in tall}, tall, hand)
    rows = [
        read_row([mark for whole in row for mark in tall[whole]], _own_hand(row, hand), judge)
        for row in rows_of(list(tall))
    ]
    is_small = hand.height < min(shape) / 10
    may_be_dirt = hand.darkness < _FAINT or is_small and (len(marks) > 4 or hand.darkness < 60)
    if may_be_dirt and not any(_is_no_dirt(digit) for row in rows for digit in row):
        rows = []  # enough dirt always holds something like a digit
    return Page([row for row in rows if _is_on_the_sheet(row, hand)], marks, hand)


def _pieces_of(group: Group, hand: Hand) -> list[Mark]:
    """A digit that is largely dots is kept whole, because loose dots are left out."""
    in_dots = sum(mark.area for mark in group.marks() if hand.is_dot(mark))
    return [group.whole] if 5 * in_dots > group.whole.area else group.marks()


def _may_hold_digits(mark: Mark, hand: Hand, judge: Judge) -> bool:
    """It is of the writing's size, or the network makes up for that."""
    fit = hand.fit(mark)
    if mark.height < 2.5 * hand.height and fit[2:].max() > 0.5:
        return True
    return bool(fit.any()) and math.fsum(judge.chances([mark])[0, DIGITS] * fit) > 0.2


def _attach(others: dict[Mark, list[Mark]], tall: dict[Mark, list[Mark]], hand: Hand) -> None:
    """A small mark goes into the row of the nearest tall one, whose loose stroke it may be."""
    wholes, (starts, stops) = list(tall), boxes_of(list(tall))
    for small, marks in others.items():
        if wholes and max(small.height, small.width) < 2 * hand.height:
            before, after = starts - (small.bottom, small.right), (small.top, small.left) - stops
            gaps = np.maximum(before, after).max(axis=1)
            if gaps.min() < WIDEST_GAP * hand.height:
                tall[wholes[gaps.argmin()]] += marks


def _own_hand(row: list[Mark], hand: Hand) -> Hand:
    """A row may have a size and a pen of its own, if several of its marks agree."""
    weights = [mark.length * mark.darkness for mark in row]
    weights.append(1.5 * max(weights))
    return replace(
        hand,
        height=weighted_median([*(mark.height for mark in row), hand.height], weights),
        darkness=weighted_median([*(mark.darkness for mark in row), hand.darkness], weights),
    )


def _is_no_dirt(digit: Digit) -> bool:
    if digit.value == 1:
        return digit.clarity > _CLEAR
    return digit.likeness > _CLEAR and digit.mark.length > 8 * digit.mark.pen


def _is_on_the_sheet(row: list[Digit], hand: Hand) -> bool:
    return any(not hand.is_cut_off(d.mark) or (d.clarity > _CLEAR and d.value != 1) for d in row)
