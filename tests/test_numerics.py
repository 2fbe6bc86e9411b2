import math
import time

import numba
import numpy as np
import pytest
import scipy.special
import scipy.stats

from pipeline.network.activations import NUMBERS, activate
from pipeline.network.initial import normal
from pipeline.numerics import threads
from pipeline.numerics.descent import Step
from pipeline.numerics.elementary import log, sine_and_cosine
from pipeline.numerics.memory import padded
from pipeline.numerics.product import affine, descend, times_transpose
from pipeline.numerics.random import Stream
from tests.oracle import ACTIVATIONS

SIZES = [1, 2, 3, 10, 16, 17, 63, 64, 65, 100, 129, 300, 530]


def sparse(rng, *shape):
    return (rng.standard_normal(shape) * (rng.random(shape) < rng.random())).astype(np.float32)


def one_chain(a, b, start):
    """The definition of the product. A float32 product is exact in float64."""
    total = np.tile(start, (len(a), 1))
    for k in range(len(b)):
        total = (np.outer(a[:, k].astype(float), b[k].astype(float)) + total).astype(np.float32)
    return total


@numba.njit
def compiled_affine(x, weights, biases):
    return affine(x, weights, biases)


@pytest.mark.parametrize("seed", range(25))
def test_a_product_is_one_chain_whatever_the_shape_and_layout(seed):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES, 3)
    a, b, start = sparse(rng, m, k), sparse(rng, k, n), sparse(rng, n)
    expected = one_chain(a, b, start)
    for layout in (np.array, np.asfortranarray, padded, lambda x: x.repeat(2, axis=1)[:, ::2]):
        assert np.array_equal(affine(layout(a), layout(b), start), expected)
    assert np.array_equal(compiled_affine(a, padded(b), start), expected)
    assert np.array_equal(times_transpose(a, b.T.copy()), one_chain(a, b, start * 0))


@pytest.mark.parametrize("seed", range(10))
def test_a_step_of_descent(seed):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES, 3)
    x, delta = sparse(rng, m, k), sparse(rng, m, n)
    weights, velocity = sparse(rng, k, n), sparse(rng, k, n)
    new_velocity = 0.9 * velocity + 0.01 * weights + x.T.astype(float) @ delta
    new_weights = weights - 0.1 * new_velocity
    descend(weights, velocity, x, delta, Step(*np.float32([0.1, 0.9, 0.01])))
    np.testing.assert_allclose(velocity, new_velocity, atol=1e-4)
    np.testing.assert_allclose(weights, new_weights, atol=1e-5)


def test_an_idle_velocity_reaches_zero_without_becoming_denormal():
    weights, velocity, nothing = np.float32([[[1]], [[1e-29]], [[0]]])
    descend(weights, velocity, nothing, nothing, Step(*np.float32([0.1, 0.01, 0])))
    assert velocity[0, 0] == 0


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    z = np.float32([*np.linspace(-30, 30, 9996), -1e30, 1e30, 0, 500]).reshape(-1, 10)
    expected = ACTIVATIONS[name](z.astype(float))
    np.testing.assert_allclose(activate(NUMBERS[name], z), expected, rtol=1e-6, atol=2e-7)


def test_small_sigmoids_keep_their_relative_precision():
    z = np.linspace(-39, 0, 5000, dtype=np.float32)[None]
    expected = scipy.special.expit(z.astype(float))
    np.testing.assert_allclose(activate(NUMBERS["sigmoid"], z), expected, rtol=4e-7)


def test_log():
    x = np.geomspace(1e-300, 1e300, 5001)
    np.testing.assert_allclose(log(x), np.log(x), rtol=1e-15, atol=1e-15)


def test_sine_and_cosine():
    degrees = np.arange(-360, 360.1, 0.25)
    sine, cosine = sine_and_cosine(degrees)
    np.testing.assert_allclose(sine, scipy.special.sindg(degrees), rtol=1e-14, atol=0)
    np.testing.assert_allclose(cosine, scipy.special.cosdg(degrees), rtol=1e-14, atol=0)


def test_random_numbers_have_their_distributions():
    assert scipy.stats.kstest(Stream(0, "a").uniform(50_000), "uniform", (-1, 2)).pvalue > 0.01
    assert scipy.stats.kstest(normal(Stream(0, "a"), 50_000), "norm").pvalue > 0.01
    orders = [tuple(Stream(seed, "a").permutation(4)) for seed in range(2400)]
    counts = [orders.count(order) for order in set(orders)]
    assert len(counts) == math.factorial(4)
    assert scipy.stats.chisquare(counts).pvalue > 0.01


def test_streams_differ_by_seed_purpose_and_index():
    keys = [(0, "a", 0), (0, "a", 0), (1, "a", 0), (0, "b", 0), (0, "a", 1)]
    assert len({Stream(*key).uniform(1)[0] for key in keys}) == 4


@pytest.mark.parametrize(("seconds", "best"), [({1: 1e-3, 2: 6e-4}, 2), ({1: 1e-3, 2: 3e-2}, 1)])
def test_the_pacer_settles_on_the_faster_number_of_threads(monkeypatch, seconds, best):
    clock, chosen, done = [0.0], [], []
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(numba, "get_num_threads", lambda: 2)
    monkeypatch.setattr(numba, "set_num_threads", chosen.append)
    for piece in threads.Pacer().pieces(range(20_000)):
        clock[0] += len(piece) * seconds[chosen[-1]]
        done += piece
    assert done == list(range(20_000))
    assert clock[0] < 1.07 * 20_000 * seconds[best]
    assert chosen[-1] == 2
