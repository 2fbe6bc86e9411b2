"""Pictures in stacks, where the same pixel of several pictures lies together in memory.

One vector instruction then does the same to every picture in a stack.
"""

import math

import numpy as np
from numba import uint8

from pipeline.base.arrays import Pixels
from pipeline.base.digits import flat
from pipeline.numerics.kernels.bytes import transpose
from pipeline.numerics.kernels.compiler import compiled, read_only

DEPTH = 32  # pictures in a stack


def stacked(images: Pixels) -> Pixels:
    """Turn (images, side, side) into (stacks, pixels, DEPTH). Blanks fill up the last stack."""
    stacks = np.zeros(
        (math.ceil(len(images) / DEPTH), math.prod(images.shape[1:]), DEPTH), np.uint8
    )
    _stack(stacks, flat(images))
    return stacks


def unstack(stacks: Pixels, rows: Pixels) -> None:
    """Fill `rows`, which is (images, pixels)."""
    _unstack(rows, stacks)


@compiled(uint8[:, :, ::1], read_only(uint8, 2))
def _stack(stacks: Pixels, rows: Pixels) -> None:
    for n in range(len(stacks)):
        transpose(stacks[n], rows[n * DEPTH : (n + 1) * DEPTH])


@compiled(uint8[:, ::1], read_only(uint8, 3))
def _unstack(rows: Pixels, stacks: Pixels) -> None:
    for n in range(len(stacks)):
        transpose(rows[n * DEPTH : (n + 1) * DEPTH], stacks[n])
