"""Putting marks in rows, and a row's digits in numbers."""

from itertools import pairwise
from statistics import median

import numpy as np

from pipeline.photos.marks import Mark, boxes_of

_STEEPEST = 0.6  # of a row


def rows_of(marks: list[Mark]) -> list[list[Mark]]:
    """From top to bottom. A row may slant, and bend a little."""
    slope = _slope(marks)

    def level(mark: Mark) -> float:
        return (mark.top + mark.bottom - slope * (mark.left + mark.right)) / 2

    rows: list[list[Mark]] = []
    ends: list[tuple[float, float]] = []  # the level and height of each row's last few marks
    for mark in sorted(marks, key=lambda mark: mark.left + mark.right):
        misses = [2 * abs(level(mark) - at) / (height + mark.height) for at, height in ends]
        if not misses or min(misses) > 0.9:
            rows.append([])
            ends.append((0, 0))
            misses.append(0)
        row = rows[n := misses.index(min(misses))]
        row.append(mark)
        last = row[-3:]
        heights = sum(m.height for m in last)
        ends[n] = sum(level(m) * m.height for m in last) / heights, heights / len(last)
    return sorted(rows, key=lambda row: median(map(level, row)))


def _slope(marks: list[Mark]) -> float:
    """The median slope from a mark to the next on its right."""
    centres = np.add(*boxes_of(marks))
    slopes = []
    for centre in centres:
        down, across = (centres - centre).T
        distances = np.where(abs(down) < _STEEPEST * across, across + 2 * abs(down), np.inf)
        if distances[n := distances.argmin()] < np.inf:
            slopes.append(float(down[n] / across[n]))
    return median([0, *slopes])  # the 0 tempers a slope that rests on one pair


def starts_of_numbers(digits: list[Mark], stops: list[Mark]) -> list[bool]:
    """For each digit of a row, whether a space comes before it.

    A full stop parts two numbers too: 3.14 is better read as `3 14` than as `314`.
    """
    height = median(digit.height for digit in digits)

    def margin(digit: Mark) -> float:  # a 1 takes more room than its ink does
        return max(0, height / 2 - digit.width) / 2

    gaps = [(b.left - a.right - margin(a) - margin(b)) / height for a, b in pairwise(digits)]
    usual = sorted(gaps)[(len(gaps) - 1) // 3] if gaps else 0
    are_all_apart = usual > 1.2  # judged for the whole row, so that even gaps are read alike
    widest = 0.6 if are_all_apart else max(0.6, 2 * usual + 0.25)
    pairs = zip(gaps, pairwise(digits), strict=True)
    return [False, *(gap > widest or any(_is_between(s, *ab) for s in stops) for gap, ab in pairs)]


def _is_between(stop: Mark, a: Mark, b: Mark) -> bool:
    """Say whether the stop lies between the two digits, and at their feet."""
    is_low = abs(2 * stop.bottom - a.bottom - b.bottom) < (a.height + b.height) / 4
    return is_low and a.right - stop.width <= stop.left and stop.right <= b.left + stop.width
