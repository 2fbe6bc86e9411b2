"""The kernels of ../pictures.py that treat each channel alone. Threads divide the samples."""

import numpy as np

from pipeline.numerics.kernels.calls import PARTS, Call, matrix_of
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import (
    LINE,
    filled,
    fma,
    load_from,
    pointer_to,
    store_to,
    where_above,
    zeros,
)
from pipeline.numerics.kernels.sharing import piece_of


def pool(call: Call, part: int) -> None:
    """For the matrices `[[height, width, channels, size]], x, largest, winners`.

    A winner is the place of the first largest number in its square, counted along the rows.
    """
    x, largest, winners = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 3)
    height, width, channels, size = _geometry(call)
    first, last = piece_of(0, len(x), part, abs(call[PARTS]), 1)
    for sample in range(first, last):
        values, at = pointer_to(x, sample, 0), 0
        for top in range(0, height - size + 1, size):
            for left in range(0, width - size + 1, size):
                for channel in range(0, channels, LINE):
                    corner, count = (top * width + left) * channels + channel, channels - channel
                    best, winner = load_from(values, corner, LINE, count), zeros(LINE)
                    for row in range(size):
                        for column in range(size):
                            place = corner + (row * width + column) * channels
                            other = load_from(values, place, LINE, count)
                            number = filled(np.float32(row * size + column))
                            winner = where_above(other, best, number, winner)
                            best = where_above(other, best, other, best)
                    store_to(pointer_to(largest, sample, at), channel, best, count)
                    store_to(pointer_to(winners, sample, at), channel, winner, count)
                at += channels


def unpool(call: Call, part: int) -> None:
    """For the matrices `[[height, width, channels, size]], error, winners, out`."""
    error, winners, out = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 3)
    height, width, channels, size = _geometry(call)
    down, across, none = height // size, width // size, zeros(LINE)
    first, last = piece_of(0, len(out), part, abs(call[PARTS]), 1)
    for sample in range(first, last):
        errors, places = pointer_to(error, sample, 0), pointer_to(winners, sample, 0)
        for row in range(height):
            square, column = row // size * across, 0
            for x in range(width):
                to = pointer_to(out, sample, (row * width + x) * channels)
                number = filled(np.float32(row % size * size + column))
                for channel in range(0, channels, LINE):
                    at, count, kept = square * channels + channel, channels - channel, none
                    if row < down * size and x < across * size:
                        winner = load_from(places, at, LINE, count)
                        kept = where_above(winner, number, none, load_from(errors, at, LINE, count))
                        kept = where_above(number, winner, none, kept)
                    store_to(to, channel, kept, count)
                square, column = (square + 1, 0) if column == size - 1 else (square, column + 1)


def sums(call: Call, part: int) -> None:
    """`out[s] = (a[s] * b[s]).sum(over pixels)`, for the matrices `a, b, out`. `b` may be empty."""
    a, b, out = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
    channels, one = out.shape[1], filled(np.float32(1))
    first, last = piece_of(0, len(a), part, abs(call[PARTS]), 1)
    for sample in range(first, last):
        these, those = pointer_to(a, sample, 0), pointer_to(b, sample, 0)
        for channel in range(0, channels, LINE):
            total, count = zeros(LINE), channels - channel
            for at in range(channel, a.shape[1], channels):
                factor = load_from(those, at, LINE, count) if len(b) else one
                total = fma(load_from(these, at, LINE, count), factor, total)
            store_to(pointer_to(out, sample, 0), channel, total, count)


@leaf
def _geometry(call: Call) -> tuple[int, int, int, int]:
    numbers = pointer_to(matrix_of(call, 0), 0, 0)
    return int(numbers[0]), int(numbers[1]), int(numbers[2]), int(numbers[3])
