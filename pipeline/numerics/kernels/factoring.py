"""The kernels of ../background.py."""

from typing import Any

import numpy as np
from numba import float32

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.calls import Call, matrix_of
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.kernels.lanes import (
    LINE,
    WORD,
    fma,
    lane_sum,
    load,
    nonzero_bits,
    pointer_to,
    store,
    zeros,
)

_ONE = np.float32(1)


def extend(call: Call, _: int) -> None:
    """This kernel takes the matrices `[[c, is_for_update]], x, out`.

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
            lanes = fma(_ONE, load(out, row, n, WORD), lanes)
        total = lane_sum(lanes)
        for n in range(count - count % WORD, count):
            total += ink[n]
        if numbers[0, 1]:
            ink[count], ink[count + 1] = total, blank
        else:
            ink[count], ink[count + 1] = blank, total + np.float32(count) * blank


@compiled(float32[:, :], read_only(float32, 2, "A"))
def join(weights: Floats, split: Floats) -> None:
    """`weights[:] = V + u`. Both are padded, as in ../memory.py."""
    for row in range(len(weights)):
        for n in range(0, weights.shape[1], LINE):
            store(weights, row, n, _joined(split, row, n))


@compiled(read_only(float32, 2, "A"), read_only(float32, 2, "A"))
def differs(weights: Floats, split: Floats) -> bool:
    """`(weights != V + u).any()`."""
    found = np.uint64(0)
    for row in range(len(weights)):
        for n in range(0, weights.shape[1], LINE):
            found |= nonzero_bits(fma(-_ONE, load(weights, row, n, LINE), _joined(split, row, n)))
    return bool(found)


@leaf
def _joined(split: Floats, row: int, n: int) -> Any:
    return fma(_ONE, load(split, row, n, LINE), load(split, len(split) - 1, n, LINE))
