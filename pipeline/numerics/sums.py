"""Sums whose order is fixed."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.running import Kernel, by_rows, kernels, this_thread

_COLUMN_SUMS, _SOFTMAX = Kernel("sums.column_sums"), Kernel("sums.softmax")
_ROW_SUMS = Kernel("sums.row_sums")


def column_sums(matrix: Floats) -> Floats:
    """`matrix.sum(axis=0)`."""
    rows, columns = matrix.shape
    if rows == 1:  # the same sum, without the cost of calling a kernel
        return by_rows(matrix)[0] + 0
    runner = this_thread.runner
    out = runner.new_matrix(1, columns)
    runner.run(_COLUMN_SUMS, (by_rows(matrix), out), rows * columns)
    return out[0]


def row_sums(matrix: Floats) -> Floats:
    """`matrix.sum(axis=1, keepdims=True)`, repeated to the shape of `matrix`."""
    return _of_each_row(_ROW_SUMS, matrix)


def softmax(z: Floats) -> Floats:
    """`exp(z) / row_sums(exp(z))`. No output is below e**-40 times the largest, so none is zero."""
    return _of_each_row(_SOFTMAX, z)


def add_up(total: float, values: Floats) -> float:
    """`total + values.sum()`, in float64."""
    return kernels("sums").add_up(total, np.ascontiguousarray(values, np.float32).ravel())


def _of_each_row(kernel: Kernel, matrix: Floats) -> Floats:
    runner = this_thread.runner
    out = runner.new_matrix(*matrix.shape)
    runner.run(kernel, (by_rows(matrix), out))
    return out
