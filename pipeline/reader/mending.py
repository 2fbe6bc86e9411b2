"""Gathering the pieces of broken digits, before the size of the writing is known."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.photos.marks import Mark, boxes_of, joined
from pipeline.reader.judging import DIGITS, Judge

_NEIGHBOURS = 4


class Group(NamedTuple):
    """A node in a tree of marks, where the nearest are joined first."""

    whole: Mark
    halves: tuple["Group", ...] = ()

    def marks(self) -> list[Mark]:
        return [mark for half in self.halves for mark in half.marks()] or [self.whole]


def trees_of(marks: list[Mark]) -> list[Group]:
    groups = {n: Group(mark) for n, mark in enumerate(marks)}
    members = {n: [n] for n in groups}
    owner = list(groups)
    for first, second in _near_pairs(marks):
        a, b = owner[first], owner[second]
        if a != b and _may_be_one(groups[a].whole, groups[b].whole, len(members[a] + members[b])):
            halves = groups[a], groups.pop(b)
            groups[a] = Group(joined([half.whole for half in halves]), halves)
            for n in members[b]:
                owner[n] = a
            members[a] += members.pop(b)
    return list(groups.values())


def mended(trees: list[Group], judge: Judge, tallest: float = math.inf) -> list[Group]:
    """The largest groups that the network takes for one digit, and the marks that are in none."""
    found: list[Group] = []
    while trees:
        found += (tree for tree in trees if not tree.halves)
        forks = [tree for tree in trees if tree.halves]
        trees = []
        for fork, chances in zip(forks, judge.chances([f.whole for f in forks]), strict=True):
            is_one = math.fsum(chances[DIGITS]) > 0.5 and fork.whole.height <= tallest
            if is_one and _clear_digits_in(fork, judge) < 3:
                found.append(fork)
            else:
                trees += fork.halves
    return found


def _clear_digits_in(group: Group, judge: Judge) -> int:
    """From afar, a block of writing can look like an 8. Any dash is a 1, so 1s do not count."""
    chances = judge.chances([mark for mark in group.marks() if mark.length > 6 * mark.pen])
    return int(np.count_nonzero(np.delete(chances[:, DIGITS], 1, axis=1) > 0.9))


def _near_pairs(marks: list[Mark]) -> Iterator[tuple[int, int]]:
    """Nearest first. Digits stand side by side, so a gap across counts double."""
    (starts, stops), pairs = boxes_of(marks), []
    for n in range(len(marks)):
        gaps = np.maximum(starts - stops[n], starts[n] - stops).clip(0) * (1, 2)
        sizes = np.maximum(stops, stops[n]) - np.minimum(starts, starts[n])
        distances = (6 * gaps + sizes).max(axis=1)  # with the size, a frame is far from its content
        nearest = np.argsort(distances, kind="stable")[: _NEIGHBOURS + 1]
        pairs += [(int(distances[m]), n, int(m)) for m in nearest]
    return ((n, m) for _, n, m in sorted(pairs))


def _may_be_one(a: Mark, b: Mark, pieces: int) -> bool:
    height = max(a.bottom, b.bottom) - min(a.top, b.top)
    width = max(a.right, b.right) - min(a.left, b.left)
    gap = max(height - a.height - b.height, width - a.width - b.width)
    larger = max(a.height, a.width, b.height, b.width)
    pens_alike = 3 * min(a.darkness, b.darkness) > max(a.darkness, b.darkness)
    is_near = gap < min(0.25 * max(height, width), 2 * min(a.length, b.length))
    if height > 3 * width and a.length + b.length > 1.2 * (
        a.height + b.height
    ):  # a column of digits
        return False
    return pieces <= 24 and pens_alike and is_near and width < 3 * larger
