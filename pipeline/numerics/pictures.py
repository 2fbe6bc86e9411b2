"""Convolution, pooling and sums, for batches of pictures: (batch, height, width, channels).

Each sum has one order, which the shapes and the numbers decide, and never the CPU or the threads.
The order of a picture's own outputs depends on that picture's shape alone.
"""

from functools import cache

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.running import NOTHING, Kernel, by_rows, kernels, this_thread
from pipeline.numerics.sums import column_sums

_SCATTER, _SPARSE_GRADIENTS = Kernel("convolution.scatter"), Kernel("convolution.sparse_gradients")
_POOL, _UNPOOL, _SUMS = (Kernel(f"channels.{name}") for name in ("pool", "unpool", "sums"))
_FEWEST_TO_SKIP = 32  # channels; with fewer, finding the zeros costs more than they do
_SPARSE = 0.4  # the share of an error that is not zero; after 2 x 2 pooling, it is a quarter
_LEAST_GROUP, _MOST_GROUPS = 16, 8  # of samples, whose gradients are summed apart and then added


def convolve(x: Floats, weights: Floats, biases: Floats, padding: int) -> Floats:
    """Return `patch @ weights + biases` for each square patch of `x`, once that is padded.

    `weights` is (size, size, channels, filters).
    """
    return _convolve(x, weights, biases, padding, skips_zeros=x.shape[-1] >= _FEWEST_TO_SKIP)


def convolve_error(error: Floats, weights: Floats, padding: int) -> Floats:
    """Do what `convolve` does, without biases, in the quickest way for this error."""
    skips_zeros = error.shape[-1] >= _FEWEST_TO_SKIP and _is_sparse(error)
    return _convolve(error, weights, np.zeros(weights.shape[-1], np.float32), padding, skips_zeros)


def _convolve(
    x: Floats, weights: Floats, biases: Floats, padding: int, skips_zeros: bool
) -> Floats:
    size, _, channels, filters = weights.shape
    if weights.shape[1:3] != (size, x.shape[-1]) or biases.shape != (filters,):
        raise ValueError(f"cannot convolve {x.shape} with {weights.shape} and {biases.shape}")
    out = this_thread.runner.new_array(*_output_shape(x, size, padding), filters)
    if skips_zeros:
        kernel, laid_out = _SCATTER, memory.zeros(channels, size * size * filters)
        laid_out.reshape(channels, size, size, filters)[...] = weights[:, ::-1].transpose(
            2, 0, 1, 3
        )
    else:
        kernel, laid_out = (
            _for_filters("gather", filters),
            memory.zeros(weights[..., 0].size, filters),
        )
        laid_out.reshape(weights.shape)[...] = weights
    matrices = _rows(x), laid_out, _rows(biases[np.newaxis]), _rows(out)
    _run(kernel, (*x.shape[1:], size, padding), matrices, PRODUCT)
    return out


def patch_gradients(x: Floats, error: Floats, size: int, padding: int) -> tuple[Floats, Floats]:
    """Return `patches.T @ error`, which is (size * size * channels, filters), and `error`'s sums."""
    if error.shape[:-1] != _output_shape(x, size, padding):
        raise ValueError(f"an error of {error.shape} does not belong to pictures of {x.shape}")
    patch, filters = size * size * x.shape[-1], error.shape[-1]
    skips_zeros = patch >= 2 * _FEWEST_TO_SKIP and _is_sparse(error)
    groups = max(1, min(_MOST_GROUPS, len(x) // _LEAST_GROUP))
    sums = this_thread.runner.new_array(groups, (patch + 1) * filters)
    kernel = _SPARSE_GRADIENTS if skips_zeros else _for_filters("dense_gradients", filters)
    _run(kernel, (*x.shape[1:], size, padding), (_rows(x), _rows(error), sums), PRODUCT)
    total = column_sums(sums)
    products, biases = total[:-filters], total[-filters:]
    if skips_zeros:
        return np.ascontiguousarray(products.reshape(filters, patch).T), biases
    return products.reshape(patch, filters), biases


def max_pool(x: Floats, size: int) -> tuple[Floats, Floats]:
    """Return the largest number in each whole square, and its place there, for `unpool`."""
    batch, height, width, channels = x.shape
    shape = batch, height // size, width // size, channels
    largest, winners = (this_thread.runner.new_array(*shape) for _ in range(2))
    _run(_POOL, (*x.shape[1:], size), (_rows(x), _rows(largest), _rows(winners)))
    return largest, winners


def unpool(error: Floats, winners: Floats, shape: tuple[int, ...], size: int) -> Floats:
    """Return pictures of that `shape`, with each error at its winner's place and zero elsewhere."""
    height, width, channels = shape
    if not error.shape == winners.shape == (len(error), height // size, width // size, channels):
        raise ValueError(f"an error of {error.shape} does not belong to pictures of {shape}")
    out = this_thread.runner.new_array(len(error), *shape)
    _run(_UNPOOL, (*shape, size), (_rows(error), _rows(winners), _rows(out)))
    return out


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


def _output_shape(x: Floats, size: int, padding: int) -> tuple[int, int, int]:
    batch, height, width, _ = x.shape
    lost = size - 1 - 2 * padding
    if not 0 <= padding < size or min(height, width) <= lost:
        raise ValueError(f"a size of {size} with a padding of {padding} does not fit {x.shape}")
    return batch, height - lost, width - lost


def _is_sparse(error: Floats) -> bool:
    return bool(np.count_nonzero(error[0] != 0) < _SPARSE * error[0].size)


@cache
def _for_filters(name: str, filters: int) -> Kernel:
    """Return the kernel for two cache lines of filters at a time, if the registers hold them."""
    has_registers = kernels("lanes").TILE > kernels("lanes").WORD
    lines = 2 if has_registers and -(-filters // memory.LINE) % 2 == 0 else 1
    return Kernel(f"convolution.{name}", lines * memory.LINE)


def _rows(pictures: Floats) -> Floats:
    """Return a row for each sample."""
    return by_rows(pictures.reshape(len(pictures), -1))


def _run(
    kernel: Kernel,
    geometry: tuple[int, ...],
    matrices: tuple[Floats, ...],
    uses: Kernel | None = None,
) -> None:
    runner, work = this_thread.runner, sum(matrix.size for matrix in matrices)
    runner.run(kernel, (runner.row_of(list(geometry)), *matrices), work, uses)
