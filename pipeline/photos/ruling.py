"""Removing the lines of ruled, squared and boxed paper."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pipeline.base.arrays import Pixels
from pipeline.photos.masks import (
    Mask,
    bordered,
    box_of,
    closed,
    level,
    piece_shapes,
    pieces,
    running_maximum,
    stroke_width,
)

_BLOCK = 4  # columns that are looked at as one
_CLIMBS = range(-5, 6)  # in pixels for each 16 across: up to 17 degrees
_SLENDER = 16  # a printed line is at least this many times as long as it is thick
_DARKER_PEN = 1.5  # ink this much darker than a line is a digit's, even where it follows the line


class Lines(NamedTuple):
    """Those that run one way. Upright ones are handled as level ones, in the transposed picture."""

    are_upright: bool
    where: Mask
    number: int
    length: int  # of the longest
    width: float
    darkness: int

    @property
    def share(self) -> float:
        """Of the picture, that they run across."""
        return self.length / self.where.shape[1]


def lines_in(ink: Pixels, marked: Mask) -> tuple[list[Lines], bool]:
    """What may be printed lines, and whether they are so beyond doubt."""
    level_ones, upright = _longest(False, marked, ink), _longest(True, marked.T, ink.T)
    if level_ones and upright and _are_a_grid(level_ones, upright):
        both = [level_ones, upright]
        are_thin = all(lines.length > 2 * _SLENDER * lines.width for lines in both)
        return both, are_thin or _run_past_the_writing(both, marked)
    # A digit's own strokes are long too, so a line must cross the picture, or run past the digit.
    found = []
    if level_ones and (
        level_ones.share > 0.85 or level_ones.number >= 4 or _is_wide(level_ones, marked)
    ):
        found.append(level_ones)
    is_a_row = marked.shape[1] > 1.7 * len(marked)  # whose 1s may fill the picture's height
    if upright and upright.share > 0.85 and (upright.number >= 4 or not is_a_row):
        found.append(upright)
    is_ruled = any(_are_ruling(lines, marked) for lines in found)
    return found, is_ruled or _run_past_the_writing(found, marked)


def _run_past_the_writing(all_lines: list[Lines], marked: Mask) -> bool:
    """As a box's edges do, round a digit that is cut out of a form."""
    if not all_lines or min(lines.share for lines in all_lines) < 0.93:
        return False
    rest = marked.copy()
    for lines in all_lines:
        rest &= ~(lines.where.T if lines.are_upright else lines.where)
    labels, count = pieces(rest)
    runs_out = ((marked & ~rest)[[0, -1]]).any() or ((marked & ~rest)[:, [0, -1]]).any()
    if not (count and runs_out):
        return False
    rows, columns = box_of(labels == np.bincount(labels[rest]).argmax())
    height, width = marked.shape
    is_inside = min(rows.start, columns.start, height - rows.stop, width - columns.stop) > 0
    return (
        is_inside
        and 0.2 < (rows.stop - rows.start) / height < 0.85
        and rest[rows, columns].sum() > rest.sum() / 2
    )


def _are_a_grid(level_ones: Lines, upright: Lines) -> bool:
    """Or a box."""
    if min(level_ones.share, upright.share) > 0.95 and level_ones.number + upright.number > 2:
        return True
    if min(level_ones.number, upright.number) < 2:
        return False
    together = running_maximum((level_ones.where | upright.where.T).view(np.uint8), 7)[::3, ::3]
    outside, _ = ndimage.label(~bordered(together > 0))
    return bool(9 * np.count_nonzero(outside > 1) > level_ones.length * upright.length / 2)


def _are_ruling(lines: Lines, marked: Mask) -> bool:
    if lines.length < 2 * _SLENDER * lines.width:
        return False
    if lines.are_upright or lines.number >= 4:
        return lines.number >= 4 and lines.share > 0.6
    return lines.share > 0.9 and _is_wide(lines, marked)


def _is_wide(lines: Lines, marked: Mask) -> bool:
    """Far wider than the ink that it runs through is tall."""
    heights, widths = piece_shapes(marked).T
    return bool(lines.length > 1.6 * heights[widths.argmax()])


def without_lines(ink: Pixels, all_lines: list[Lines]) -> Pixels:
    """Where a stroke crosses or touches a line, the ink is thicker or darker, and stays."""
    ink = ink.copy()
    for lines in all_lines:
        view = ink.T if lines.are_upright else ink
        widest = lines.width * (1 if lines.share > 0.85 else 1.3)  # an underline is drawn by hand
        thick = ~closed(~view, round(widest) + 3, 1)
        is_own = lines.where & (view < _DARKER_PEN * lines.darkness)
        view[is_own] = thick[is_own]
    return ink


def _longest(are_upright: bool, marked: Mask, ink: Pixels) -> Lines | None:
    """The straight runs about as long as the longest, if they are thin enough for lines."""
    straight = _straight(marked)
    labels, _ = pieces(straight)
    lengths = np.array([0, *(box[1].stop - box[1].start for box in ndimage.find_objects(labels))])
    longest = _BLOCK * int(lengths.max())
    if longest < min(marked.shape) // 4 or not longest:
        return None
    is_long = lengths > 0.8 * lengths.max()
    is_ruled = np.count_nonzero(2 * lengths > lengths.max()) >= 5
    if is_ruled:  # some lines are then broken, or run out of the picture
        is_long = lengths > lengths.max() // 3
    near = np.repeat(is_long[labels], _BLOCK, axis=1)[:, : marked.shape[1]]
    found = near & marked
    width = stroke_width(found)
    if longest < _SLENDER * width or not found.any():
        return None
    count = round(np.count_nonzero(found) / (width * longest))
    darkness = level(running_maximum(ink, 3)[found], 60 if count > 1 else 85)
    return Lines(are_upright, near, count, longest, width, darkness)


def _straight(marked: Mask) -> Mask:
    """The blocks in and beside straight, nearly level runs: an opening by a line at each slope."""
    padded = np.pad(marked, ((1, 1), (0, -marked.shape[1] % _BLOCK)))
    inked = reduce(np.logical_or, (padded[:, n::_BLOCK] for n in range(_BLOCK)))
    blocks = np.ascontiguousarray(inked.T)  # (blocks, rows)
    blocks[1:-1] |= blocks[:-2] & blocks[2:]  # a line may be dotted
    blocks = blocks[:, :-2] | blocks[:, 1:-1] | blocks[:, 2:]
    steps = (1, 2, 4, 8) if len(blocks) > 24 else (1, 2, 4)  # each doubles the length of the runs
    found = np.zeros_like(blocks)
    for climb in _CLIMBS:
        shifts, runs = [(step, round(step * _BLOCK * climb / 16)) for step in steps], blocks
        for across, down in shifts:
            runs = runs & _shifted(runs, across, down)
        if runs.any():
            for across, down in shifts:
                runs = runs | _shifted(runs, -across, -down)
            found |= runs
    return found.T


def _shifted(mask: Mask, *offsets: int) -> Mask:
    def spans(sign: int) -> tuple[slice, ...]:
        return tuple(slice(n, None) if n >= 0 else slice(n) for n in np.multiply(offsets, sign))

    moved = np.zeros_like(mask)
    moved[spans(1)] = mask[spans(-1)]
    return moved
