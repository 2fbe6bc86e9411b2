"""What the kernels for pictures share, and the two that need nothing else.

A matrix of pictures has a row for each sample, and threads divide those. A kernel's first matrix
is the `Geometry`. It copies a few pictures at a time into a frame, with their padding around them.
"""

from typing import Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers
from pipeline.numerics import memory
from pipeline.numerics.kernels.calls import PARTS, Call, matrix_of, window
from pipeline.numerics.kernels.compiler import inner, leaf
from pipeline.numerics.kernels.lanes import (
    LINE,
    TILE,
    WORD,
    filled,
    fma,
    lanes_at,
    load_some,
    pointer_to,
    store_some,
    where_above,
    zeros,
)
from pipeline.numerics.kernels.packing import scratch
from pipeline.numerics.kernels.sharing import piece_of

ROWS = 12 if TILE > WORD else 6  # lines of sums that stay in registers
SUMS, _MOST_ROWS = ROWS * LINE, 12

_room_for = leaf(memory.room_for)


class Geometry(NamedTuple):
    height: int  # of the input
    width: int
    channels: int
    size: int  # of a patch
    padding: int
    pool: int
    filters: int
    rows: int  # of outputs, less any that pooling leaves over
    columns: int
    across: int  # pixels in a row of the frame
    step: int  # numbers from one pixel of the frame to the next
    area: int  # numbers in one picture's frame


@leaf
def geometry_of(call: Call) -> Geometry:
    numbers = pointer_to(matrix_of(call, 0), 0, 0)
    height, width, channels = int(numbers[0]), int(numbers[1]), int(numbers[2])
    size, padding = int(numbers[3]), int(numbers[4])
    pool, filters = int(numbers[5]), int(numbers[6])
    # With a spare row and column, for Winograd's tiles at an odd edge.
    down, across = height + 2 * padding + 1, width + 2 * padding + 1
    rows, columns = (down - size) // pool * pool, (across - size) // pool * pool
    step = _room_for(channels) if 2 * channels >= LINE else channels
    area = down * across * step
    return Geometry(
        height, width, channels, size, padding, pool, filters, rows, columns, across, step, area
    )


@leaf
def my_share(call: Call, part: int, count: int) -> tuple[int, int]:
    return piece_of(0, count, part, abs(call[PARTS]), 1)


@inner
def blank(rows: int, columns: int) -> Floats:
    matrix = scratch(rows, columns)
    clear(matrix)
    return matrix


@leaf
def clear(matrix: Floats) -> None:
    numbers = pointer_to(matrix, 0, 0)
    for n in range(matrix.size):
        numbers[n] = 0


@inner
def corners_of(g: Geometry, samples: int, stride: int) -> Integers:
    """Return where every `stride`-th patch of so many pictures starts in the frame, as a row."""
    rows, columns = -(-g.rows // stride), -(-g.columns // stride)
    corners, n = np.empty((1, samples * rows * columns), np.int64), 0
    for sample in range(samples):
        for row in range(rows):
            for column in range(columns):
                corners[0, n] = sample * g.area + (row * g.across + column) * stride * g.step
                n += 1
    return corners


@inner
def offsets_of(g: Geometry, stride: int) -> Integers:
    """Return where every `stride`-th channel of a patch lies in the frame, as a row.

    They go pixel by pixel, and are followed by zeros to spare.
    """
    offsets, n = np.empty((1, g.size * g.size * -(-g.channels // stride) + _MOST_ROWS), np.int64), 0
    for pixel in range(g.size * g.size):
        for channel in range(0, g.channels, stride):
            offsets[0, n] = (pixel // g.size * g.across + pixel % g.size) * g.step + channel
            n += 1
    for spare in range(n, offsets.shape[1]):
        offsets[0, spare] = 0
    return offsets


@inner
def fill(frame: Floats, x: Floats, first: int, last: int, g: Geometry) -> None:
    """Copy these samples into the frame, and leave its padding alone."""
    for sample in range(first, last):
        for row in range(g.height):
            at = (sample - first) * g.area + ((row + g.padding) * g.across + g.padding) * g.step
            run = g.channels * (g.width if g.step == g.channels else 1)
            for n in range(0, g.width * g.channels, run):
                source = pointer_to(x, sample, row * g.width * g.channels + n)
                copy(pointer_to(frame, 0, at), source, run)
                at += g.step


@leaf
def copy(to: Any, source: Any, count: int) -> None:
    for n in range(0, count, LINE):
        store_some(to, n, load_some(source, n, count - n), count - n)


@inner
def pool(
    out: Floats, winners: Floats, sample: int, column: int, y: Any, across: int, g: Geometry
) -> None:
    """Pool one line of filters, from `column` on. `y` has that line for each pixel."""
    at = column
    for row in range(0, g.rows, g.pool):
        for left in range(0, g.columns, g.pool):
            corner = (row * across + left) * LINE
            best, winner = lanes_at(y, corner, LINE), zeros(LINE)
            if g.pool == 2:  # the usual size is several times quicker without the loops
                others = lanes_at(y, corner + LINE, LINE), lanes_at(y, corner + across * LINE, LINE)
                last = lanes_at(y, corner + (across + 1) * LINE, LINE)
                best, winner = largest_of((best, others[0], others[1], last), g)
            else:
                for i in range(g.pool):
                    for j in range(g.pool):
                        other = lanes_at(y, corner + (i * across + j) * LINE, LINE)
                        best, winner = _larger(best, winner, other, i * g.across + j)
            keep(out, winners, sample, at, best, winner, g.filters - column)
            at += g.filters


@leaf
def largest_of(square: Any, g: Geometry) -> tuple[Any, Any]:
    """Return the first largest of 2 x 2 lines, and how many pixels on it lies in the frame."""
    best, winner = _larger(square[0], zeros(LINE), square[1], 1)
    best, winner = _larger(best, winner, square[2], g.across)
    return _larger(best, winner, square[3], g.across + 1)


@leaf
def _larger(best: Any, winner: Any, other: Any, place: int) -> tuple[Any, Any]:
    number = filled(np.float32(place))
    return where_above(other, best, other, best), where_above(other, best, number, winner)


@leaf
def keep(
    out: Floats, winners: Floats, sample: int, at: int, best: Any, winner: Any, count: int
) -> None:
    store_some(pointer_to(out, sample, 0), at, best, count)
    if len(winners):
        store_some(pointer_to(winners, sample, 0), at, winner, count)


@inner
def spread(
    to: Any, across: int, step: int, count: int, errors: Any, winners: Any, g: Geometry
) -> None:
    """Undo `pool` for one line of a picture's error, of which `count` numbers are real.

    `to` has `across` pixels in a row, which are `step` numbers apart.
    """
    at, down = 0, across * step
    for row in range(0, g.rows, g.pool):
        for left in range(0, g.columns, g.pool):
            values, corner = load_some(errors, at, count), row * down + left * step
            winner = load_some(winners, at, count) if g.pool > 1 else zeros(LINE)
            if g.pool == 2:
                store_some(to, corner, _won(values, winner, 0), count)
                store_some(to, corner + step, _won(values, winner, 1), count)
                store_some(to, corner + down, _won(values, winner, g.across), count)
                store_some(to, corner + down + step, _won(values, winner, g.across + 1), count)
            else:
                for i in range(g.pool):
                    for j in range(g.pool):
                        kept = _won(values, winner, i * g.across + j)
                        store_some(to, corner + i * down + j * step, kept, count)
            at += g.filters


@leaf
def _won(values: Any, winner: Any, place: int) -> Any:
    number, none = filled(np.float32(place)), zeros(LINE)
    return where_above(winner, number, none, where_above(number, winner, none, values))


def unpool(call: Call, part: int) -> None:
    """Undo the pooling of an error, for the matrices `geometry, error, winners, out`."""
    g, error = geometry_of(call), matrix_of(call, 1)
    winners, out = matrix_of(call, 2), matrix_of(call, 3)
    first, last = my_share(call, part, len(out))
    for sample in range(first, last):
        if g.rows * g.columns * g.filters < out.shape[1]:  # some outputs were in no square
            clear(window(out, sample, 0, 1, out.shape[1]))
        for n in range(0, g.filters, LINE):
            errors, places = pointer_to(error, sample, n), pointer_to(winners, sample, n)
            to, across = pointer_to(out, sample, n), g.across - g.size
            spread(to, across, g.filters, g.filters - n, errors, places, g)


def sums(call: Call, part: int) -> None:
    """`out[s] = (a[s] * b[s]).sum(over pixels)`, for the matrices `a, b, out`. `b` may be empty."""
    a, b, out = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
    channels, one = out.shape[1], filled(np.float32(1))
    first, last = my_share(call, part, len(a))
    for sample in range(first, last):
        these, those = pointer_to(a, sample, 0), pointer_to(b, sample, 0)
        for channel in range(0, channels, LINE):
            total, count = zeros(LINE), channels - channel
            for at in range(channel, a.shape[1], channels):
                factor = load_some(those, at, count) if len(b) else one
                total = fma(load_some(these, at, count), factor, total)
            store_some(pointer_to(out, sample, 0), channel, total, count)
