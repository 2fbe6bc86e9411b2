"""Convolution, pooling and sums, for batches of pictures: (batch, height, width, channels).

Each sum has one order, which the shapes decide, and never the CPU or the threads. A convolution
pools each picture while that is still in the cache, so pooling is no step of its own.
"""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.memory import LINE, has_room, working_copy
from pipeline.numerics.running import NOTHING, Kernel, by_rows, this_thread
from pipeline.numerics.sums import column_sums

_DIRECT, _WINOGRAD = Kernel("convolution.direct"), Kernel("convolution.winograd")
_GRADIENTS, _FEW_GRADIENTS = (
    Kernel("patches.gradients"),
    Kernel("patches.gradients_of_few_channels"),
)
_UNPOOL, _SUMS = Kernel("frames.unpool"), Kernel("frames.sums")
_FEW_CHANNELS = LINE // 2  # below this, most of a vector along the channels would be empty
_GROUP, _MOST_GROUPS = 32, 16  # of samples, whose gradients are summed apart and then added


class Window(NamedTuple):
    """How a convolution looks at a picture."""

    size: int  # the side of a patch
    padding: int  # rows and columns of zeros at each edge
    pool: int = 1  # the side of the squares of outputs that give only their largest

    def outputs(self, side: int) -> int:
        """Return how many patches fit along a side."""
        return side + 2 * self.padding - self.size + 1


def convolve(x: Floats, weights: Floats, biases: Floats, window: Window) -> tuple[Floats, Floats]:
    """Return the largest `patch @ weights + biases` in each whole square, and the winners.

    `weights` is (size * size * channels, filters). The winners say which patch gave each number.
    """
    filters, runner = len(biases), this_thread.runner
    if weights.shape != (window.size**2 * x.shape[-1], *biases.shape):
        raise ValueError(f"cannot convolve {x.shape} with {weights.shape} and {biases.shape}")
    y = runner.new_array(*_pooled_shape(x.shape, window, filters))
    winners = runner.new_array(*y.shape) if window.pool > 1 else NOTHING
    padded = weights if has_room(weights) else working_copy(weights)
    kernel = _WINOGRAD if window.size == 3 and x.shape[-1] >= _FEW_CHANNELS else _DIRECT
    matrices = _rows(x), padded, working_copy(biases[np.newaxis]), _rows(y), _rows(winners)
    _run(kernel, x.shape, window, filters, matrices)
    return y, winners


def unpool(error: Floats, winners: Floats, shape: tuple[int, ...], window: Window) -> Floats:
    """Return the error before pooling: each number at its winner's place, and zero elsewhere.

    `shape` is that of the convolution's input.
    """
    _check_error(error, winners, shape, window)
    if window.pool == 1:
        return error
    filters = error.shape[-1]
    out = this_thread.runner.new_array(len(error), *map(window.outputs, shape[1:3]), filters)
    _run(_UNPOOL, shape, window, filters, (_rows(error), _rows(winners), _rows(out)))
    return out


def patch_gradients(x: Floats, error: Floats, winners: Floats, window: Window) -> Floats:
    """Return `patches.T @ unpool(error)`: (size * size * channels, filters)."""
    _check_error(error, winners, x.shape, window)
    pixels, channels, filters = window.size**2, x.shape[-1], error.shape[-1]
    has_few, lines = channels < _FEW_CHANNELS, -(-channels // LINE)
    groups = min(len(x), _MOST_GROUPS, max(2, len(x) // _GROUP))
    size = pixels * filters * (channels if has_few else lines * LINE)
    sums = this_thread.runner.new_array(groups, size)
    matrices = _rows(x), _rows(error), _rows(winners), sums
    if has_few:
        _run(_FEW_GRADIENTS, x.shape, window, filters, matrices)
        return column_sums(sums).reshape(-1, filters)
    _run(_GRADIENTS, x.shape, window, filters, matrices)
    products = column_sums(sums).reshape(filters, pixels, -1)[:, :, :channels]
    return np.ascontiguousarray(products.reshape(filters, -1).T)


def channel_sums(a: Floats, b: Floats | None = None) -> Floats:
    """Return the sums of `a`, or of `a * b`, over all axes but the last. They may be rows too."""
    if len(a.shape) == 2:
        return column_sums(a if b is None else a * b)
    if b is not None and a.shape != b.shape:
        raise ValueError(f"cannot multiply {a.shape} by {b.shape}")
    runner = this_thread.runner
    out = runner.new_matrix(len(a), a.shape[-1])
    runner.run(_SUMS, (_rows(a), NOTHING if b is None else _rows(b), out), a.size)
    return column_sums(out)


def _pooled_shape(shape: tuple[int, ...], window: Window, filters: int) -> tuple[int, ...]:
    batch, height, width, _ = shape
    rows, columns = (window.outputs(side) // window.pool for side in (height, width))
    if min(rows, columns, window.size, window.padding + 1) < 1:
        raise ValueError(f"{window} does not fit pictures of {shape}")
    return batch, rows, columns, filters


def _check_error(error: Floats, winners: Floats, shape: tuple[int, ...], window: Window) -> None:
    pooled = _pooled_shape(shape, window, error.shape[-1])
    if error.shape != pooled or winners.shape != (pooled if window.pool > 1 else NOTHING.shape):
        raise ValueError(f"an error of {error.shape} does not belong to pictures of {shape}")


def _rows(pictures: Floats) -> Floats:
    """Return a row for each sample."""
    return by_rows(pictures.reshape(len(pictures), -1)) if pictures.size else NOTHING


def _run(
    kernel: Kernel,
    shape: tuple[int, ...],
    window: Window,
    filters: int,
    matrices: tuple[Floats, ...],
) -> None:
    runner, work = this_thread.runner, sum(matrix.size for matrix in matrices)
    runner.run(kernel, (runner.row_of([*shape[1:], *window, filters]), *matrices), work)
