"""Sums in index order. NumPy's own add in an order that depends on the CPU."""

import numpy as np
from numba import float32, float64

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.calls import PARTS, Call, matrix_of
from pipeline.numerics.kernels.compiler import compiled, read_only
from pipeline.numerics.kernels.exponential import exp
from pipeline.numerics.kernels.lanes import pointer_to
from pipeline.numerics.kernels.sharing import share_of

_LEAST_POWER = np.float32(-40)  # below it, squares of outputs would be slow denormal numbers


def column_sums(call: Call, part: int) -> None:
    """`out[0] = matrix.sum(axis=0)`, for the matrices `matrix, out`."""
    matrix, out = matrix_of(call, 0), matrix_of(call, 1)
    top, bottom, left, right = share_of(1, matrix.shape[1], part, call[PARTS])
    if top < bottom:
        sums = pointer_to(out, 0, left)
        for n in range(right - left):
            sums[n] = 0
        for row in range(len(matrix)):
            values = pointer_to(matrix, row, left)
            for n in range(right - left):
                sums[n] += values[n]


def row_sums(call: Call, _: int) -> None:
    """`out[:] = matrix.sum(axis=1, keepdims=True)`, for the matrices `matrix, out`."""
    matrix, out = matrix_of(call, 0), matrix_of(call, 1)
    for row in range(len(matrix)):
        values, sums, total = pointer_to(matrix, row, 0), pointer_to(out, row, 0), np.float32(0)
        for n in range(matrix.shape[1]):
            total += values[n]
        for n in range(matrix.shape[1]):
            sums[n] = total


def softmax(call: Call, _: int) -> None:
    """Take the softmax of each row, for the matrices `z, out`."""
    matrix, out = matrix_of(call, 0), matrix_of(call, 1)
    columns = matrix.shape[1]
    for row in range(len(matrix)):
        z, y = pointer_to(matrix, row, 0), pointer_to(out, row, 0)
        largest, total = z[0], np.float32(0)
        for n in range(columns):
            largest = z[n] if z[n] > largest else largest
        for n in range(columns):  # subtracting the largest keeps the ratios and avoids overflow
            y[n] = exp(_LEAST_POWER if z[n] - largest < _LEAST_POWER else z[n] - largest)
        for n in range(columns):
            total += y[n]
        for n in range(columns):
            y[n] /= total


@compiled(float64, read_only(float32, 1))
def add_up(total: float, values: Floats) -> float:
    for n in range(len(values)):
        total += values[n]
    return total
