"""A convolution's gradient, `patches.T @ error`. The patches are read where they lie in a frame.

Both kernels take `geometry, x, error, winners, sums`; see frames.py. Each row of `sums` is for one
group of samples.
"""

from typing import Any

import numpy as np

from pipeline.numerics.kernels.calls import Call, matrix_of
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.frames import (
    ROWS,
    SUMS,
    Geometry,
    blank,
    clear,
    copy,
    corners_of,
    fill,
    geometry_of,
    my_share,
    offsets_of,
    spread,
)
from pipeline.numerics.kernels.lanes import (
    LINE,
    add_multiples,
    fma,
    gather,
    lanes_at,
    pointer_to,
    put,
)
from pipeline.numerics.kernels.packing import scratch
from pipeline.numerics.kernels.sharing import piece_of

_NINE = 9 * LINE  # sums that stay in registers: a line for each pixel of a 3 x 3 patch
_LINES_IN_A_CACHE, _SQUARES = 500, 72  # of frames, and of pooled pixels, that are used at a time


def gradients_of_few_channels(call: Call, part: int) -> None:
    """Vectors run along the filters. A group's sums are (patch, filters)."""
    g, x, error = geometry_of(call), matrix_of(call, 1), matrix_of(call, 2)
    winners, sums, patch = matrix_of(call, 3), matrix_of(call, 4), g.size * g.size * g.channels
    frame, offsets, lines = blank(1, g.area), offsets_of(g, 1), -(-g.filters // LINE)
    errors, totals = blank(1, g.rows * g.columns * LINE), scratch(lines, (patch + ROWS) * LINE)
    first, last = my_share(call, part, len(sums))
    for group in range(first, last):
        clear(totals)
        start, stop = piece_of(0, len(x), group, len(sums), 1)
        for sample in range(start, stop):
            fill(frame, x, sample, sample + 1, g)
            for line in range(lines):
                pooled = pointer_to(error, sample, line * LINE)
                won = pointer_to(winners, sample, line * LINE)
                to, count = pointer_to(errors, 0, 0), g.filters - line * LINE
                spread(to, g.columns, LINE, count, pooled, won, g)
                for n in range(0, patch, ROWS):
                    some = lanes_at(pointer_to(totals, line, 0), n * LINE, SUMS)
                    places = pointer_to(offsets, 0, n)
                    for row in range(g.rows):
                        for column in range(g.columns):
                            inputs = pointer_to(frame, 0, (row * g.across + column) * g.step)
                            values = lanes_at(to, (row * g.columns + column) * LINE, LINE)
                            some = add_multiples(some, inputs, places, values)
                    put(pointer_to(totals, line, 0), n * LINE, some)
        for n in range(patch * lines):
            row, line = n // lines, n % lines
            to = pointer_to(sums, group, row * g.filters + line * LINE)
            copy(to, pointer_to(totals, line, row * LINE), min(LINE, g.filters - line * LINE))


def gradients(call: Call, part: int) -> None:
    """Vectors run along the channels, so only the patch that won each square costs anything.

    A group's sums are (filters, pixels of a patch, channels up to a whole line).
    """
    g, x, error = geometry_of(call), matrix_of(call, 1), matrix_of(call, 2)
    winners, sums = matrix_of(call, 3), matrix_of(call, 4)
    at_once = max(1, _LINES_IN_A_CACHE * g.step // g.area)
    frame, corners = blank(1, at_once * g.area), corners_of(g, at_once, g.pool)
    squares, pixels, slices = corners.shape[1] // at_once, g.size * g.size, -(-g.channels // LINE)
    # One line of channels comes after another, so that the frames in use fit the nearest cache.
    by_pixel, offsets = offsets_of(g, LINE), offsets_of(g, LINE)
    for n in range(pixels * slices):
        offsets[0, n] = by_pixel[0, n % pixels * slices + n // pixels]
    passes = -(-pixels * slices // 9)
    totals, errors = scratch(passes, g.filters * _NINE), scratch(_SQUARES, g.filters)
    places = np.empty(errors.shape, np.int32)
    first, last = my_share(call, part, len(sums))
    for group in range(first, last):
        clear(totals)
        start, stop = piece_of(0, len(x), group, len(sums), 1)
        for sample in range(start, stop, at_once):
            samples = min(at_once, stop - sample)
            fill(frame, x, sample, sample + samples, g)
            for done in range(0, samples * squares, _SQUARES):
                count = min(_SQUARES, samples * squares - done)
                for n in range(count):
                    owner, at = sample + (done + n) // squares, (done + n) % squares * g.filters
                    copy(pointer_to(errors, n, 0), pointer_to(error, owner, at), g.filters)
                    won = pointer_to(winners, owner, at)
                    _locate(pointer_to(places, n, 0), corners[0, done + n], won, g)
                for nine in range(passes):
                    for column in range(g.filters):
                        some = lanes_at(pointer_to(totals, nine, 0), column * _NINE, _NINE)
                        for n in range(count):
                            patch = pointer_to(frame, 0, pointer_to(places, n, 0)[column])
                            lines = gather(patch, pointer_to(offsets, 0, 9 * nine), _NINE)
                            some = fma(pointer_to(errors, n, 0)[column], lines, some)
                        put(pointer_to(totals, nine, 0), column * _NINE, some)
        for n in range(pixels * slices):
            for column in range(g.filters):
                line = lanes_at(pointer_to(totals, n // 9, n % 9 * LINE), column * _NINE, LINE)
                at = (column * pixels + n % pixels) * slices + n // pixels
                put(pointer_to(sums, group, 0), at * LINE, line)


@leaf
def _locate(places: Any, corner: int, winners: Any, g: Geometry) -> None:
    """Note where each filter's winning patch starts in the frame."""
    for n in range(g.filters):
        places[n] = corner
    for n in range(g.filters if g.pool > 1 else 0):
        places[n] += np.int32(winners[n]) * np.int32(g.step)
