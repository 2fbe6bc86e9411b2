import math
import warnings

import numpy as np
import pytest
import scipy.special
import scipy.stats

from pipeline.network.activations import ACTIVATIONS
from pipeline.network.layers import activation_layer
from pipeline.numerics.elementary import log, sine_and_cosine
from pipeline.numerics.formulas import elementwise
from pipeline.numerics.memory import working_copy
from pipeline.numerics.products import OuterProduct, affine, matmul
from pipeline.numerics.random import Stream, random_mask
from pipeline.numerics.sums import column_sums, row_sums
from pipeline.training.initial import normal
from tests import oracle

SIZES = [1, 2, 3, 10, 16, 17, 63, 64, 65, 100, 129, 300, 530, 1100]


def sparse(rng, *shape):
    return (rng.standard_normal(shape) * (rng.random(shape) < rng.random())).astype(np.float32)


def one_chain(a, b, start):
    """The definition of the product. A float32 product is exact in float64."""
    total = np.tile(start, (len(a), 1))
    for k in range(len(b)):
        total = (np.outer(a[:, k].astype(float), b[k].astype(float)) + total).astype(np.float32)
    return total


@pytest.mark.parametrize("seed", range(20))
def test_a_product_is_one_chain_whatever_the_shape_and_layout(seed, threads):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES[:-1]), *rng.choice(SIZES, 2)
    a, b, start = sparse(rng, m, k), sparse(rng, k, n), sparse(rng, n)
    expected = one_chain(a, b, start)
    gapped, upside_down = lambda x: x.repeat(2, axis=1)[:, ::2], lambda x: x[::-1].copy()[::-1]
    for layout in (np.array, np.asfortranarray, np.float64, working_copy, gapped, upside_down):
        assert np.array_equal(affine(layout(a), layout(b), start), expected)
    assert np.array_equal(column_sums(b), one_chain(np.ones((1, k)), b, start * 0)[0])
    assert np.array_equal(row_sums(a), np.cumsum(a, axis=1)[:, [-1] * k])
    for layout in (working_copy, np.array):
        sums = layout(np.tile(start, (m, 1)))
        OuterProduct(a.T.copy(), b).add_to(sums)
        assert np.array_equal(sums, expected)


def test_a_weight_gradient_acts_as_its_matrix():
    x, delta = np.float32([[1, 2]]), np.float32([[3, 4, 5]])
    gradient, matrix = OuterProduct(x, delta), x.T @ delta
    assert np.array_equal(1 - gradient * gradient, 1 - matrix * matrix)
    assert (gradient.max(), np.linalg.norm(gradient[1]), f"{gradient}") == (
        10,
        np.float32(200**0.5),
        repr(matrix),
    )


def test_shapes_that_do_not_fit_never_reach_a_kernel():
    a, b = np.ones((2, 3), np.float32), np.ones((4, 2), np.float32)
    for misuse in [
        lambda: matmul(a, b),
        lambda: affine(b, a, b[0]),
        lambda: OuterProduct(a, a).add_to(np.ones((3, 4), np.float32)),
    ]:
        with pytest.raises(ValueError):
            misuse()


@pytest.mark.parametrize("name", oracle.ACTIVATIONS)
def test_activations(name):
    z = np.float32([*np.linspace(-30, 30, 9996), -1e30, 1e30, 0, 500]).reshape(-1, 10)
    with warnings.catch_warnings(action="error"):  # its bits must not depend on the CPU
        actual = activation_layer(name).forward(z, None)
    np.testing.assert_allclose(actual, oracle.ACTIVATIONS[name](z.astype(float)), 1e-6, 2e-7)


def test_small_sigmoids_keep_their_relative_precision():
    z = np.linspace(-39, 0, 5000, dtype=np.float32)[None]
    expected = scipy.special.expit(z.astype(float))
    np.testing.assert_allclose(ACTIVATIONS["sigmoid"].function(z), expected, rtol=4e-7)


def test_log():
    x = np.geomspace(1e-300, 1e300, 5001)
    np.testing.assert_allclose(log(x), np.log(x), rtol=1e-15, atol=1e-15)


def test_expm1_keeps_its_precision_near_zero():
    z = np.float32([*-np.geomspace(1e-9, 30, 500), *np.geomspace(1e-9, 30, 500)])
    np.testing.assert_allclose(
        elementwise(lambda z: np.expm1(z))(z), np.expm1(z.astype(float)), 2e-6
    )


def test_sine_and_cosine():
    degrees = np.arange(-360, 360.1, 0.25)
    sine, cosine = sine_and_cosine(degrees)
    np.testing.assert_allclose(sine, scipy.special.sindg(degrees), rtol=1e-14, atol=0)
    np.testing.assert_allclose(cosine, scipy.special.cosdg(degrees), rtol=1e-14, atol=0)


def test_random_numbers_have_their_distributions():
    assert scipy.stats.kstest(Stream(0, "a").uniform(50_000), "uniform", (-1, 2)).pvalue > 0.01
    assert scipy.stats.kstest(normal(Stream(0, "a"), 50_000), "norm").pvalue > 0.01
    kept = [
        np.mean(random_mask(333, 151, 0.3, seed % 10, seed // 10, 0) > 0) for seed in range(200)
    ]
    expected = scipy.stats.norm(0.3, (0.21 / 333 / 151) ** 0.5)
    assert scipy.stats.kstest(kept, expected.cdf).pvalue > 0.01
    orders = [tuple(Stream(seed, "a").permutation(4)) for seed in range(2400)]
    counts = [orders.count(order) for order in set(orders)]
    assert len(counts) == math.factorial(4)
    assert scipy.stats.chisquare(counts).pvalue > 0.01


def test_streams_differ_by_seed_purpose_and_index():
    keys = [(0, "a", 0), (0, "a", 0), (1, "a", 0), (0, "b", 0), (0, "a", 1)]
    assert len({Stream(*key).uniform(1)[0] for key in keys}) == 4
