"""The kernels of ../background.py."""

import numpy as np
from numba import float32

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.calls import Call, matrix_of
from pipeline.numerics.kernels.compiler import compiled, given
from pipeline.numerics.kernels.lanes import WORD, fma, lane_sum, load, pointer_to, zeros


def extend(call: Call, _: int) -> None:
    """For the matrices `[[c, is_for_update]], x, out`.

    A row of `out` is `[ink, sum(ink), c]` for an update, and otherwise `[ink, c, sum(x)]`.
    """
    numbers, x, out = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
    blank, count = numbers[0, 0], x.shape[1]
    for row in range(len(x)):
        inputs, ink = pointer_to(x, row, 0), pointer_to(out, row, 0)
        for n in range(count):
            ink[n] = inputs[n] - blank
        lanes = zeros(WORD)
        for n in range(0, count - count % WORD, WORD):
            lanes = fma(np.float32(1), load(out, row, n, WORD), lanes)
        total = lane_sum(lanes)
        for n in range(count - count % WORD, count):
            total += ink[n]
        if numbers[0, 1]:
            ink[count], ink[count + 1] = total, blank
        else:
            ink[count], ink[count + 1] = blank, total + np.float32(count) * blank


@compiled(float32[:, :], given(float32, 2, "A"))
def join(weights: Floats, split: Floats) -> None:
    """`weights[:] = V + u`."""
    u = pointer_to(split, len(split) - 1, 0)
    for row in range(len(weights)):
        w, v = pointer_to(weights, row, 0), pointer_to(split, row, 0)
        for n in range(weights.shape[1]):
            w[n] = v[n] + u[n]


@compiled(given(float32, 2, "A"), given(float32, 2, "A"))
def differs(weights: Floats, split: Floats) -> bool:
    """`(weights != V + u).any()`."""
    u, found = pointer_to(split, len(split) - 1, 0), False
    for row in range(len(weights)):
        w, v = pointer_to(weights, row, 0), pointer_to(split, row, 0)
        for n in range(weights.shape[1]):
            found |= w[n] != v[n] + u[n]
    return found
