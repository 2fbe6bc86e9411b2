"""Convolution and pooling against SciPy and plain float64 NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import convolve, correlate

from pipeline.network.convolutions import Convolution
from pipeline.numerics import running
from pipeline.numerics.pictures import channel_sums


def problem(seed):
    """Return a convolution, its input and an error, of any awkward shape."""
    rng = np.random.default_rng(seed)
    kernel, pool = int(rng.choice([1, 2, 3, 3, 3, 5])), int(rng.choice([1, 2, 2, 3]))
    channels, filters = rng.choice([1, 3, 8, 16, 32, 40, 70], 2).tolist()
    layer = Convolution(filters, kernel, int(rng.integers(kernel)), pool)
    sides = rng.integers(kernel + pool, rng.choice([10, 24]), 2).tolist()
    batch, shape = rng.choice([1, 3, 70 if max(sides) < 10 else 5]), (*sides, channels)
    # Small whole numbers make every sum exact in any order, and give ties for pooling to break.
    out = layer.connect(shape, lambda *size: whole(rng, *size))
    layer.biases = whole(rng, filters)
    return layer, whole(rng, batch, *shape), whole(rng, batch, *out)


def whole(rng, *shape):
    return rng.integers(-2, 3, shape).astype(np.float32)


def results(layer, x, error):
    return [layer.forward(x, None), *layer.gradients(error).values(), layer.backward(error)]


def reference(layer, x, error):
    edge, size, kernels = layer.padding, layer.pool, layer.kernels().astype(float)
    padded = np.pad(x.astype(float), [(0, 0), (edge, edge), (edge, edge), (0, 0)])
    filters = np.moveaxis(kernels, -1, 0)[:, np.newaxis]
    z = np.concatenate([correlate(padded, one, "valid") for one in filters], axis=-1).round()
    z += layer.biases
    y, unpooled = np.empty(error.shape), np.zeros(z.shape)
    for row, column in np.ndindex(error.shape[1:3]):
        place = np.s_[:, row * size : (row + 1) * size, column * size : (column + 1) * size]
        square = z[place].reshape(len(z), size * size, -1)
        y[:, row, column] = square.max(axis=1)
        won = np.arange(size * size)[:, np.newaxis] == square.argmax(axis=1, keepdims=True)
        unpooled[place] = (won * error[:, row, [column]]).reshape(z[place].shape)
    patches = sliding_window_view(padded, kernels.shape[:2], axis=(1, 2))
    by_weights = np.einsum("nyxcij,nyxf->ijcf", patches, unpooled, optimize=True)
    by_input = sum(convolve(unpooled[..., [n]], one) for n, one in enumerate(filters)).round()
    by_input = by_input[:, edge : edge + x.shape[1], edge : edge + x.shape[2]]
    return y, by_weights.reshape(layer.weights.shape), unpooled.sum(axis=(0, 1, 2)), by_input


@pytest.mark.parametrize("seed", range(60))
def test_a_convolution_is_scipys(seed):
    for actual, wanted in zip(results(*problem(seed)), reference(*problem(seed)), strict=True):
        np.testing.assert_array_equal(actual, wanted)


@pytest.mark.parametrize("seed", range(30))
def test_its_rounding_depends_on_no_thread_and_no_neighbour(seed, monkeypatch):
    layer, x, error = problem(seed)
    x, error, layer.weights = x / 3, error / 7, layer.weights / 11
    alone = results(layer, x, error)
    assert np.array_equal(layer.forward(x[-1:], None), alone[0][-1:])
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2 + seed % 4)
    monkeypatch.setattr(running, "_LEAST_WORK_PER_THREAD", 1)
    with running.on_all_cores():
        assert [a.tobytes() for a in results(layer, x, error)] == [a.tobytes() for a in alone]


def test_channel_sums(threads):
    a, b = whole(np.random.default_rng(0), 2, 9, 5, 4, 19)
    np.testing.assert_allclose(channel_sums(a), a.sum((0, 1, 2), float), atol=1e-5)
    np.testing.assert_allclose(channel_sums(a, b), (a * b).sum((0, 1, 2), float), atol=1e-5)


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    runner = running.Runner()
    view = runner.new_array(10, 100)[3:].T
    address = view.ctypes.data - 1200
    assert not np.shares_memory(other := runner.new_array(1000), view)
    del view
    assert runner.new_array(900).ctypes.data == address != other.ctypes.data
