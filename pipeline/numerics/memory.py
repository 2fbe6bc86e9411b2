"""Matrices laid out for whole-cache-line loads and stores."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import inner
from pipeline.numerics.lanes import LINE


@inner
def round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step


@inner
def aligned(rows: int, columns: int) -> Floats:
    """An unfilled matrix that starts on a cache line."""
    memory = np.empty(rows * columns + LINE, np.float32)
    start = -(np.intp(memory.ctypes.data) // memory.itemsize) % LINE
    return memory[start : start + rows * columns].reshape(rows, columns)


def padded(matrix: Floats) -> Floats:
    """An equal matrix whose rows each start on a cache line, with zeros in between."""
    rows, columns = matrix.shape
    memory = aligned(rows, round_up(columns, LINE))
    memory[:, columns:] = 0
    memory[:, :columns] = matrix
    return memory[:, :columns]
