"""Removing the lines of ruled, squared and boxed paper."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import Mask, box_of, level, piece_shapes, stroke_width

Lengths = NDArray[np.int16]

_STEP = 5  # a line may climb one pixel in this many, so tilted and bent paper will do
_MANY_LINES = 4  # more than any digit has side by side
_SHORTEST = 10 * _STEP
_SLENDER = 16  # a printed line is at least this many times as long as it is thick
_DARKER_PEN = 1.6  # ink this much darker than a line is the digit's, even where it follows it


def without_lines(ink: Pixels, faintest: int) -> Pixels:
    marked = ink >= faintest
    if not marked.any():
        return ink
    across, down = _run_lengths(marked), _run_lengths(marked.T).T
    widest, tallest = _longest_strokes(marked, across, down)
    lines = [
        (found, axis) for axis, found in enumerate([across > widest, down > tallest]) if found.any()
    ]
    rest = ink.copy()
    for found, _ in lines:
        rest[found & (ink < _DARKER_PEN * level(ink[found], 80))] = 0
    for found, axis in lines:  # a stroke that crosses a line goes on at both sides of it
        gap = 2 * int(stroke_width(found)) + 3
        bridged = ndimage.grey_closing(rest, (1, gap) if axis else (gap, 1))
        rest[found] = np.minimum(bridged, ink)[found]
    return rest


def _longest_strokes(marked: Mask, across: Lengths, down: Lengths) -> tuple[float, float]:
    """The longest level and upright runs that can be the digit's: any longer is a line."""
    (rows, row_count), (columns, column_count) = _parallels(across), _parallels(down.T)
    widest, tallest = int(across.max()), int(down.max())
    if min(row_count, column_count) >= 2:
        height, width = marked[box_of(rows | columns.T)].shape
        if widest > 0.8 * width and tallest > 0.8 * height:  # they meet in a box or a grid
            # A 1 may nearly fill a box. The lines of a grid vary more, with the perspective.
            return 0.75 * widest, (0.88 if row_count == 2 else 0.75) * tallest
    if row_count >= _MANY_LINES and 3 * widest > min(marked.shape):
        # The sheet, and so its margin line, may not fill the picture.
        return 0.6 * widest, 0.9 * len(rows[box_of(rows)])
    height, width = marked.shape
    tallest_piece = int(piece_shapes(marked)[:, 0].max())
    return min(0.97 * width, max(width / 2, 2 * tallest_piece)), 0.97 * height


def _parallels(lengths: Lengths) -> tuple[Mask, int]:
    """The runs about as long as the longest, and how many of them could be printed lines."""
    longest = int(lengths.max())
    runs = lengths > 0.8 * longest
    if longest < max(_SHORTEST, _SLENDER * stroke_width(runs)):
        return runs, 0
    return runs, int(np.count_nonzero(piece_shapes(runs)[:, 1] > 0.7 * longest))


def _run_lengths(marked: Mask) -> Lengths:
    """For each marked pixel, the length of the longest nearly level path through it."""
    height, width = marked.shape
    columns = np.pad(marked.T, ((0, -width % _STEP), (0, 0)))
    blocks = columns.reshape(-1, _STEP, height).max(axis=1)
    # Count the blocks along each path, from the left and from the right at once.
    counts = np.zeros((len(blocks) + 1, 2, height + 2), np.int16)
    for n, block in enumerate(np.stack([blocks, blocks[::-1]], axis=1)):
        above, beside, below = counts[n, :, :-2], counts[n, :, 1:-1], counts[n, :, 2:]
        counts[n + 1, :, 1:-1] = (np.maximum(np.maximum(above, below), beside) + 1) * block
    through = counts[1:, 0, 1:-1] + counts[:0:-1, 1, 1:-1] - 1
    return np.repeat(_STEP * through, _STEP, axis=0)[:width].T * marked
