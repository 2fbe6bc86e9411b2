"""Pixels to inputs."""

import numpy as np
from numba import float32, int64, uint8

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.kernels.calls import Call, matrix_of, reader_of
from pipeline.numerics.kernels.compiler import compiled, given, leaf
from pipeline.numerics.kernels.lanes import pointer_to, prefetch

_pixels_of, _integers_of = reader_of(uint8), reader_of(int64)
_ROWS_AHEAD = 4


@compiled(float32[:, :], given(uint8, 2), given(int64, 2), float32, float32)
def scale_rows(
    x: Floats, pixels: Pixels, order: Integers, scale: np.float32, blank: np.float32
) -> None:
    _scale_rows(x, pixels, order, scale, blank)


def scaled(call: Call, _: int) -> None:
    """For the matrices `x, pixels, [[scale, blank]], [order]`."""
    scaling = matrix_of(call, 2)
    _scale_rows(
        matrix_of(call, 0), _pixels_of(call, 1), _integers_of(call, 3), scaling[0, 0], scaling[0, 1]
    )


@leaf
def _scale_rows(
    x: Floats, pixels: Pixels, order: Integers, scale: np.float32, blank: np.float32
) -> None:
    """`x = pixels[order[0, : len(x)]] * scale + blank`."""
    for row in range(len(x)):
        upcoming = order[0, min(row + _ROWS_AHEAD, order.shape[1] - 1)]
        for n in range(0, pixels.shape[1], 64):  # a shuffled row is not in any cache
            prefetch(pixels, upcoming, n)
        image, inputs = pointer_to(pixels, order[0, row], 0), pointer_to(x, row, 0)
        for n in range(pixels.shape[1]):
            inputs[n] = np.float32(image[n]) * scale + blank
