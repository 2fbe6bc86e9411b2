"""Convolution and pooling against SciPy and plain float64 NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import convolve, correlate

from pipeline.network.convolutions import Convolution, MaxPooling
from pipeline.numerics import running
from pipeline.numerics.pictures import channel_sums


def some(rng, share, *shape):
    return (rng.standard_normal(shape) * (rng.random(shape) < share)).astype(np.float32)


def problem(seed):
    """Return a convolution, its input and an error, of any awkward shape and sparseness."""
    rng = np.random.default_rng(seed)
    kernel = int(rng.choice([1, 2, 3, 3, 5]))
    channels, filters = rng.choice([1, 3, 8, 16, 32, 40, 70, 130], 2).tolist()
    layer = Convolution(filters, kernel, int(rng.integers(kernel)))
    batch, shape = rng.choice([1, 3, 35]), (*rng.integers(kernel, 10, 2).tolist(), channels)
    out = layer.connect(shape, lambda *size: some(rng, 1, *size) / 8)
    layer.biases = some(rng, 1, filters)
    shares = rng.choice([0, 0.02, 0.25, 0.25, 1, 1], 2)
    return layer, some(rng, shares[0], batch, *shape), some(rng, shares[1], batch, *out)


def results(layer, x, error):
    return [layer.forward(x, None), *layer.gradients(error).values(), layer.backward(error)]


@pytest.mark.parametrize("seed", range(60))
def test_a_convolution_is_scipys_with_the_same_bits_on_any_threads(seed, monkeypatch):
    layer, x, error = problem(seed)
    found = results(layer, x, error)

    edge, kernels = layer.padding, layer.kernels().astype(float)
    padded = np.pad(x.astype(float), [(0, 0), (edge, edge), (edge, edge), (0, 0)])
    filters = np.moveaxis(kernels, -1, 0)[:, np.newaxis]
    y = np.concatenate([correlate(padded, one, "valid") for one in filters], axis=-1) + layer.biases
    patches = sliding_window_view(padded, kernels.shape[:2], axis=(1, 2))
    by_weights = np.einsum("nyxcij,nyxf->ijcf", patches, error, optimize=True)
    by_input = sum(convolve(error[..., [n]].astype(float), one) for n, one in enumerate(filters))
    by_input = by_input[:, edge : edge + x.shape[1], edge : edge + x.shape[2]]
    expected = y, by_weights.reshape(layer.weights.shape), error.sum((0, 1, 2), float), by_input
    for actual, wanted in zip(found, expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5 * (1 + abs(wanted).max()))

    assert np.array_equal(layer.forward(x[-1:], None), found[0][-1:])  # whatever its neighbours
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 2 + seed % 4)
    monkeypatch.setattr(running, "_LEAST_WORK_PER_THREAD", 1)
    with running.on_all_cores():
        assert [a.tobytes() for a in results(layer, x, error)] == [a.tobytes() for a in found]


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("shape", [(3, 3, 1), (7, 6, 16), (9, 8, 37)])
def test_pooling_gives_a_ties_error_to_its_first(threads, size, shape):
    rng, layer = np.random.default_rng(0), MaxPooling(size)
    out = layer.connect(shape, None)
    x, error = rng.integers(-3, 3, (5, *shape)).astype(np.float32), some(rng, 1, 5, *out)
    y, below = np.empty_like(error), np.zeros_like(x)
    for n, row, column, channel in np.ndindex(y.shape):
        square = n, slice(row * size, (row + 1) * size), slice(column * size, (column + 1) * size)
        y[n, row, column, channel] = x[*square, channel].max()
        below[*square, channel].flat[x[*square, channel].argmax()] = error[n, row, column, channel]
    assert np.array_equal(layer.forward(x, None), y)
    assert np.array_equal(layer.backward(error), below)


def test_channel_sums(threads):
    a, b = some(np.random.default_rng(0), 1, 2, 9, 5, 4, 19)
    np.testing.assert_allclose(channel_sums(a), a.sum((0, 1, 2), float), atol=1e-5)
    np.testing.assert_allclose(channel_sums(a, b), (a * b).sum((0, 1, 2), float), atol=1e-5)


def test_memory_is_used_again_only_when_no_view_of_it_is_left():
    runner = running.Runner()
    view = runner.new_array(10, 100)[3:].T
    address = view.ctypes.data - 1200
    assert not np.shares_memory(other := runner.new_array(1000), view)
    del view
    assert runner.new_array(900).ctypes.data == address != other.ctypes.data
