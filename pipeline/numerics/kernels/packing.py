"""Copies of matrices that the products can read a whole cache line at a time."""

import numpy as np
from numba import intp

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.kernels.compiler import compiled, inner, leaf
from pipeline.numerics.kernels.lanes import LINE, interleave, load, pointer_to, store, zeros

_LINE_BYTES = 4 * LINE
_room_for = leaf(memory.room_for)


@inner
def scratch(rows: int, columns: int) -> Floats:
    """Return an unfilled matrix of `memory.room_for(columns)`, which starts on a cache line."""
    room = _room_for(columns)
    numbers = np.empty(rows * room + LINE, np.float32)
    start = -(np.intp(numbers.ctypes.data) // numbers.itemsize) % LINE
    return numbers[start : start + rows * room].reshape(rows, room)


@compiled(intp, intp)
def new_matrix(rows: int, columns: int) -> Floats:
    """Do as `memory.zeros` does, but more quickly, because only the padding is filled."""
    matrix = scratch(rows, columns)
    _clear_padding(matrix, rows, columns)
    return matrix[:, :columns]


@leaf
def has_kernel_layout(matrix: Floats) -> bool:
    """Say whether it is laid out as ../memory.py would do it."""
    down, across = matrix.strides
    starts_a_line = np.intp(matrix.ctypes.data) % _LINE_BYTES == 0
    return across == 4 and starts_a_line and down % (2 * _LINE_BYTES) == _LINE_BYTES


@leaf
def pack(tile: Floats, source: Floats, needed: np.uint64) -> None:
    """Copy `source` into `tile`. A row whose bit in `needed` is clear may be left out."""
    height, width = source.shape
    _clear_padding(tile, height, width)
    if source.strides[1] == 4:
        done_height, done_width = height, width - width % 4
        for row in range(height):
            if needed >> np.uint64(row) & np.uint64(1):
                for column in range(0, width - width % LINE, LINE):
                    store(tile, row, column, load(source, row, column, LINE))
                for column in range(width - width % LINE, done_width, 4):
                    store(tile, row, column, load(source, row, column, 4))
    else:  # a transposed matrix: turn it 4 x 4 at a time
        done_height, done_width = height - height % 4, width - width % 4
        for j in range(0, done_width, 4):
            for i in range(0, done_height, 4):
                p, q = interleave(load(source, i, j, 4), load(source, i, j + 2, 4))
                r, s = interleave(load(source, i, j + 1, 4), load(source, i, j + 3, 4))
                first, second = interleave(p, r)
                third, fourth = interleave(q, s)
                store(tile, i, j, first)
                store(tile, i + 1, j, second)
                store(tile, i + 2, j, third)
                store(tile, i + 3, j, fourth)
    for row in range(height):
        for column in range(done_width if row < done_height else 0, width):
            pointer_to(tile, row, column)[0] = pointer_to(source, row, column)[0]


@leaf
def _clear_padding(matrix: Floats, rows: int, columns: int) -> None:
    """No result depends on it, but a denormal number there would slow some CPUs."""
    if columns % LINE:
        for row in range(rows):
            store(matrix, row, columns - columns % LINE, zeros(LINE))
