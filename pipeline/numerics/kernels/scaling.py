"""Pixels to inputs."""

import numpy as np
from numba import float32, int64, intp, uint8

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.kernels.calls import KERNEL, PARTS, Call, matrix_of, reader_of, write_matrix
from pipeline.numerics.kernels.compiler import compiled, read_only
from pipeline.numerics.kernels.lanes import pointer_to, prefetch
from pipeline.numerics.kernels.sharing import piece_of
from pipeline.numerics.kernels.team import lead

_pixels_of, _integers_of = reader_of(uint8), reader_of(int64)
_ROWS_AHEAD = 4


@compiled(
    int64[:, ::1],
    intp,
    intp,
    float32[:, :],
    read_only(uint8, 2),
    read_only(float32, 2),
    read_only(int64, 2),
)
def make_scaled(
    board: Integers, kernel: int, parts: int,
    x: Floats, pixels: Pixels, scaling: Floats, order: Integers,
) -> None:  # fmt: skip
    """Call `scaled`, whose address is `kernel`. `team.make` takes float32 matrices only."""
    call = board[0]
    call[KERNEL], call[PARTS] = kernel, -parts
    write_matrix(call, 0, x)
    write_matrix(call, 1, pixels)
    write_matrix(call, 2, scaling)
    write_matrix(call, 3, order)
    lead(board[:1], board)


def scaled(call: Call, part: int) -> None:
    """`x = pixels[order] * scale + blank`, for the matrices `x, pixels, [[scale, blank]], [order]`.

    Unless the parts are negative, each has an `x` of its own to fill.
    """
    x, pixels, order = matrix_of(call, 0), _pixels_of(call, 1), _integers_of(call, 3)
    scale, blank = matrix_of(call, 2)[0, 0], matrix_of(call, 2)[0, 1]
    top, bottom = piece_of(0, len(x), part, max(1, -call[PARTS]), 8)
    for row in range(top, bottom):
        upcoming = order[0, min(row + _ROWS_AHEAD, order.shape[1] - 1)]
        for n in range(0, pixels.shape[1], 64):  # a shuffled row is not in any cache
            prefetch(pixels, upcoming, n)
        image, inputs = pointer_to(pixels, order[0, row], 0), pointer_to(x, row, 0)
        for n in range(pixels.shape[1]):
            inputs[n] = np.float32(image[n]) * scale + blank
