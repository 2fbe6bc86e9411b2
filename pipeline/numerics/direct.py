"""The matrix operations of `product.py` for a sample or a few.

Copying blocks of the weights would cost more than the arithmetic, so these loops work on the
weights where they lie, a whole cache line at a time. Weights must come from `memory.padded`.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import inner
from pipeline.numerics.descent import Step, move
from pipeline.numerics.lanes import LINE, TILE, fma, load, nonzero_bits, onwards, store, zeros
from pipeline.numerics.memory import round_up

Places = NDArray[np.uint32]


def affine(x: Floats, weights: Floats, biases: Floats) -> Floats:
    columns = weights.shape[1]
    if weights.strides[0] != round_up(columns, LINE) * weights.itemsize:
        raise ValueError("the weights are not padded")
    out = np.empty((len(x), columns), np.float32)
    sums = np.empty((1, round_up(columns, LINE)), np.float32)
    places = np.empty(x.shape[1], np.uint32)
    whole_tiles = sums.shape[1] // TILE * TILE
    for row in range(len(x)):
        count = _find_nonzeros(places, x, row)
        store(sums, 0, sums.shape[1] - LINE, zeros(LINE))
        for column in range(columns):
            sums[0, column] = biases[column]
        for column in range(0, whole_tiles, TILE):
            tile = load(sums, 0, column, TILE)
            for n in range(count):
                tile = fma(x[row, places[n]], load(weights, places[n], column, TILE), tile)
            store(sums, 0, column, tile)
        for column in range(whole_tiles, columns, LINE):
            line = load(sums, 0, column, LINE)
            for n in range(count):
                line = fma(x[row, places[n]], load(weights, places[n], column, LINE), line)
            store(sums, 0, column, line)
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
    if step.momentum == 0 and step.decay == 0:  # then a weight moves only if its input is not zero
        for row in range(len(x)):
            _descend_one_sample(weights, x, delta, row, step.rate)
        return
    columns = weights.shape[1]
    gradient = np.empty(columns, np.float32)
    for k in range(len(weights)):
        for column in range(columns):
            gradient[column] = 0
        for row in range(len(x)):
            value = x[row, k]
            if value != 0:
                for column in range(columns):
                    gradient[column] = fma(value, delta[row, column], gradient[column])
        move(onwards(weights, k, 0), onwards(velocity, k, 0), gradient, step, columns)


@inner
def _descend_one_sample(
    weights: Floats, x: Floats, delta: Floats, row: int, rate: np.float32
) -> None:
    columns = weights.shape[1]
    change = np.empty((1, round_up(columns, LINE)), np.float32)
    store(change, 0, change.shape[1] - LINE, zeros(LINE))
    for column in range(columns):
        change[0, column] = -rate * delta[row, column]
    places = np.empty(x.shape[1], np.uint32)
    count = _find_nonzeros(places, x, row)
    whole_tiles = change.shape[1] // TILE * TILE
    for column in range(0, whole_tiles, TILE):
        tile = load(change, 0, column, TILE)
        for n in range(count):
            k = places[n]
            store(weights, k, column, fma(x[row, k], tile, load(weights, k, column, TILE)))
    for column in range(whole_tiles, columns, LINE):
        line = load(change, 0, column, LINE)
        for n in range(count):
            k = places[n]
            store(weights, k, column, fma(x[row, k], line, load(weights, k, column, LINE)))


@inner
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
