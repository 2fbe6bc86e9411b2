"""The kernel of ../random.py."""

import numpy as np

from pipeline.numerics.kernels.calls import PARTS, Call, matrix_of
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import pointer_to
from pipeline.numerics.kernels.sharing import share_of


def mask(call: Call, part: int) -> None:
    """Fill `out` with a random mask, for the matrices `[[chance, value, *key]], out`."""
    numbers, out = matrix_of(call, 0), matrix_of(call, 1)
    threshold, value = np.uint32(numbers[0, 0] * (2**32 - 1)), numbers[0, 1]
    first, second = np.uint32(1), np.uint32(2)
    for n in range(2, 6):
        first, second = _mixed(first ^ np.uint32(numbers[0, n])), _mixed(second + first)
    top, bottom, left, right = share_of(len(out), out.shape[1], part, call[PARTS])
    for row in range(top, bottom):
        values, row_key = pointer_to(out, row, left), _mixed(first + row)
        for n in range(right - left):
            draw = _mixed(_mixed(row_key + left + n) ^ second)
            values[n] = value if draw <= threshold else np.float32(0)


@leaf
def _mixed(number: np.uint32 | int) -> np.uint32:
    """Return the low 32 bits, stirred so that each affects all. The constants are MurmurHash3's."""
    bits = np.uint32(number)
    bits = np.uint32((bits ^ bits >> np.uint32(16)) * np.uint32(0x85EBCA6B))
    bits = np.uint32((bits ^ bits >> np.uint32(13)) * np.uint32(0xC2B2AE35))
    return np.uint32(bits ^ bits >> np.uint32(16))
