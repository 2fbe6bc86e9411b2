"""Cutting a mark that may be several touching digits into slices, narrower than any digit."""

from itertools import pairwise

import numpy as np
from PIL import Image

from pipeline.base.arrays import Integers
from pipeline.photos.marks import Mark
from pipeline.photos.masks import resized

_ROWS = 24  # a digit's height while the cuts are sought
_SPACING = 3  # of the cuts, on that scale
_OFFSETS = np.arange(-6, 7)  # how far a cut may stray from its straight line
_STRAYING = 25 * np.abs(_OFFSETS)  # its cost in each row, where crossing full ink costs 255
_SHARED = 0.25  # of the pen's width, on each side of a cut
_LEAST_INK = 0.12  # in a slice: a stroke as long as this share of a digit's height
_LEANS = np.array([0, 1, -1, 2, 3, 4, 5])  # pixels to the right, for each 8 upwards


def slices(mark: Mark, digit_height: float) -> list[Mark]:
    """From left to right. The cuts lean as the writing does, and go round ink where they can."""
    scale = _ROWS / digit_height
    rows, columns = max(2, round(mark.height * scale)), max(1, round(mark.width * scale))
    ink = resized(mark.ink, rows, columns, Image.Resampling.BOX).astype(np.int64)
    cuts = _cheapest_paths(ink * 255 // max(ink.max(), 1), _straight_lines(ink))
    in_rows = np.sort(cuts, axis=1)[np.arange(mark.height) * rows // mark.height]
    x, inked = np.arange(mark.width), mark.ink > 0
    edges, taken = [np.zeros((mark.height, 1))], 0
    for edge in ((in_rows + 0.5) * (mark.width / columns)).T[:, :, np.newaxis]:
        on_left = int(np.count_nonzero(inked & (x < edge)))
        if min(on_left - taken, mark.area - on_left) > _LEAST_INK * mark.pen * digit_height:
            edges, taken = [*edges, edge], on_left
    shared = _SHARED * mark.pen  # touching digits share some ink, so slices overlap
    pairs = pairwise([*edges, edges[0] + mark.width])
    return [mark.part((x >= left - shared) & (x < right + shared)) for left, right in pairs]


def _straight_lines(ink: Integers) -> Integers:
    """Each line's column in each row, at the lean that gathers the ink most: (rows, lines)."""
    y, x = np.nonzero(ink)
    upright = x + _LEANS[:, np.newaxis] * y // 8 + len(ink)
    profiles = [np.bincount(columns, ink[y, x]).astype(np.int64) for columns in upright]
    best = int(np.argmax([np.square(profile).sum() for profile in profiles]))
    starts = np.arange(upright[best].min() + _SPACING, upright[best].max() - 1, _SPACING) - len(ink)
    return starts - _LEANS[best] * np.arange(len(ink))[:, np.newaxis] // 8


def _cheapest_paths(ink: Integers, lines: Integers) -> Integers:
    """From top to bottom near each line, by dynamic programming: (rows, lines)."""
    rows, count = lines.shape
    columns = (lines[:, :, np.newaxis] + _OFFSETS).clip(-1, ink.shape[1])
    beside = np.hstack([ink, np.zeros((rows, 1), np.int64)])  # columns -1 and beyond are blank
    totals = np.full((rows, count, len(_OFFSETS) + 2), 2**40)
    totals[:, :, 1:-1] = beside[np.arange(rows)[:, np.newaxis, np.newaxis], columns] + _STRAYING
    for above, here in zip(totals[:-1], totals[1:, :, 1:-1], strict=True):
        here += np.minimum(np.minimum(above[:, :-2], above[:, 2:]), above[:, 1:-1])
    chosen = np.empty((rows, count), np.int64)
    chosen[-1] = totals[-1].argmin(axis=1)
    each, steps = np.arange(count)[:, np.newaxis], np.array([0, -1, 1])
    for row in reversed(range(rows - 1)):
        options = totals[row, each, chosen[row + 1, :, np.newaxis] + steps]
        chosen[row] = chosen[row + 1] + steps[options.argmin(axis=1)]
    return lines + _OFFSETS[chosen - 1]
