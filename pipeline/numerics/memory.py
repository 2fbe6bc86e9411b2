"""Arrays laid out for the kernels: each row starts on a cache line, with zeros up to the next."""

import math

import numpy as np

from pipeline.base.arrays import Floats

LINE = 16  # float32 numbers in a cache line


def room_for(columns: int) -> int:
    """Return the distance between rows. An odd number of lines spreads them over the cache."""
    return ((columns + LINE - 1) // LINE | 1) * LINE


def zeros(*shape: int) -> Floats:
    if not shape:
        return np.zeros((), np.float32)
    *rows, columns = shape
    room = room_for(columns)
    size = math.prod(rows) * room
    memory = np.zeros(size + LINE, np.float32)
    start = -(memory.ctypes.data // memory.itemsize) % LINE
    return memory[start : start + size].reshape(*rows, room)[..., :columns]


def working_copy(array: Floats) -> Floats:
    copy = zeros(*array.shape)
    copy[...] = array
    return copy


def has_room(matrix: Floats) -> bool:
    """Say whether its rows are float32, and as far apart as `zeros` puts them."""
    return matrix.dtype.char == "f" and matrix.strides == (4 * room_for(matrix.shape[1]), 4)


def is_padded(matrix: Floats) -> bool:
    """Say whether it has the layout that `zeros` gives."""
    down, across = matrix.strides
    spaced = len(matrix) == 1 or down == 4 * room_for(matrix.shape[1])
    return spaced and across == 4 and not matrix.ctypes.data % (4 * LINE)


def is_same(a: Floats, b: Floats) -> bool:
    """Say whether they are the same view of the same memory."""
    return (a.shape, a.strides) == (b.shape, b.strides) and a.ctypes.data == b.ctypes.data
