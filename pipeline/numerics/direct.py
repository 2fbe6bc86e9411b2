"""The matrix operations of `product.py` for a sample or a few.

Copying blocks of the weights would cost more than the arithmetic, so these loops work on the
weights where they lie, whole cache lines at a time. Weights must come from `memory.padded`.
"""

from collections.abc import Callable

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import leaf
from pipeline.numerics.descent import Step, move
from pipeline.numerics.lanes import LINE, TILE, fma, load, nonzero_bits, onwards, store, zeros
from pipeline.numerics.memory import round_up

Places = NDArray[np.uint32]


def affine(x: Floats, weights: Floats, biases: Floats) -> Floats:
    columns = weights.shape[1]
    out = np.empty((len(x), columns), np.float32)
    sums = np.empty((1, round_up(columns, LINE)), np.float32)
    places = np.empty(x.shape[1], np.uint32)
    for row in range(len(x)):
        store(sums, 0, sums.shape[1] - LINE, zeros(LINE))
        for column in range(columns):
            sums[0, column] = biases[column]
        _sweep(sums, weights, x, row, places, False)
        for column in range(columns):
            out[row, column] = sums[0, column]
    return out


def times_transpose(delta: Floats, weights: Floats) -> Floats:
    out = np.empty((len(delta), len(weights)), np.float32)
    last = len(weights) - 1
    for row in range(len(delta)):
        # Four chains at a time, because each link of one chain must wait for the link before.
        for k in range(0, len(weights), 4):
            i, j, m, p = k, min(k + 1, last), min(k + 2, last), min(k + 3, last)
            a = b = c = d = np.float32(0)
            for n in range(delta.shape[1]):
                value = delta[row, n]
                a, b = fma(value, weights[i, n], a), fma(value, weights[j, n], b)
                c, d = fma(value, weights[m, n], c), fma(value, weights[p, n], d)
            out[row, i], out[row, j], out[row, m], out[row, p] = a, b, c, d
    return out


def descend(weights: Floats, velocity: Floats, x: Floats, delta: Floats, step: Step) -> None:
    columns = weights.shape[1]
    line = np.empty((1, round_up(columns, LINE)), np.float32)
    if step.momentum == 0 and step.decay == 0:  # then a weight moves only if its input is not zero
        places = np.empty(x.shape[1], np.uint32)
        store(line, 0, line.shape[1] - LINE, zeros(LINE))
        for row in range(len(x)):
            for column in range(columns):
                line[0, column] = -step.rate * delta[row, column]
            _sweep(line, weights, x, row, places, True)
        return
    for k in range(len(weights)):
        for column in range(columns):
            line[0, column] = 0
        for row in range(len(x)):
            value = x[row, k]
            if value != 0:
                for column in range(columns):
                    line[0, column] = fma(value, delta[row, column], line[0, column])
        move(onwards(weights, k, 0), onwards(velocity, k, 0), onwards(line, 0, 0), step, columns)


@leaf
def _sweep(line: Floats, weights: Floats, x: Floats, row: int, places: Places, write: bool) -> None:
    """`line += x[row] @ weights`; or, with `write`, `weights += outer(x[row], line)`."""
    count = _find_nonzeros(places, x, row)
    column, width = 0, line.shape[1]
    while width - column >= TILE:
        column += _four_lines(line, weights, column, x, row, places, count, write)
    if width - column >= 2 * LINE:
        column += _two_lines(line, weights, column, x, row, places, count, write)
    if column < width:
        column += _one_line(line, weights, column, x, row, places, count, write)


def _strip(lanes: int) -> Callable[..., int]:
    @leaf
    def strip(
        line: Floats, weights: Floats, column: int,
        x: Floats, row: int, places: Places, count: int, write: bool,
    ) -> int:  # fmt: skip
        held = load(line, 0, column, lanes)
        for n in range(count):
            k = places[n]
            if write:
                store(weights, k, column, fma(x[row, k], held, load(weights, k, column, lanes)))
            else:
                held = fma(x[row, k], load(weights, k, column, lanes), held)
        store(line, 0, column, held)
        return lanes

    return strip


_four_lines, _two_lines, _one_line = _strip(TILE), _strip(2 * LINE), _strip(LINE)


@leaf
def _find_nonzeros(places: Places, x: Floats, row: int) -> np.uint64:
    """Put the columns where `x[row]` is not zero into `places`, and count them."""
    count = np.uint64(0)
    whole_tiles = x.shape[1] // TILE * TILE
    for start in range(0, whole_tiles, TILE):
        bits = nonzero_bits(load(x, row, start, TILE))
        while bits:
            places[count] = np.uint64(start) + trailing_zeros(bits)
            count += np.uint64(1)
            bits &= bits - np.uint64(1)
    for k in range(whole_tiles, x.shape[1]):
        places[count] = k
        count += np.uint64(x[row, k] != 0)
    return count
