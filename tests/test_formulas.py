"""A formula computes what NumPy computes, compiled or not."""

import warnings

import numpy as np
import pytest

from pipeline.numerics import approval
from pipeline.numerics.formulas import elementwise, flushed, fma
from pipeline.numerics.memory import working_copy
from pipeline.numerics.products import OuterProduct, matmul
from pipeline.numerics.symbols import Formula
from tests.test_numerics import SIZES, sparse

Z = np.float32([*np.linspace(-110, 110, 4401), 1e-9, -1e-9, 1e30, -1e30, np.inf, -np.inf, np.nan])


@pytest.fixture
def compiled(monkeypatch):
    """Approve everything. The list gets an entry whenever compiled code runs a formula."""
    runs, apply = [], Formula.apply
    monkeypatch.setattr(approval, "watched", lambda function: function())
    monkeypatch.setattr(approval, "_said", [])
    monkeypatch.setattr(Formula, "apply", lambda *a: runs.append(1) or apply(*a))
    return runs


def decayed(w, rate):
    step = rate
    step /= 4
    return step * w + rate


def aliased(z, _):
    y = z * 1
    same = y
    same += 1
    return y


FORMULAS = {
    "exp": lambda z, _: np.exp(z),
    "expm1": lambda z, _: np.expm1(z / 50),
    "log": lambda z, _: np.log(z),
    "log1p": lambda z, _: np.log1p(z / 100),
    "tanh": lambda z, _: np.tanh(z / 1000) + np.tanh(z),
    "softplus": lambda z, _: np.log1p(np.exp(z)),
    "a power": lambda z, k: z**3 * k**2,
    "a NaN second": lambda z, k: np.maximum(k, z) + np.minimum(0, z) + np.clip(z, None, k),
    "a number under two names": decayed,
    "an array under two names": aliased,
    "logic": lambda z, k: z * ((z > 0) & ~(z > k) | (z == -1)) * np.sign(z) * np.ones_like(z),
}
NOT_COMPILED = {
    "astype": lambda z, _: (4 * z.clip(-99, 99)[:-1]).astype(int) / 4,
    "float16": lambda z, _: z.astype(np.float16) * 1,
    "bool": lambda z, _: z.astype(bool) * 1,
    "a sum of truths": lambda z, k: (z > 0) + (z > k),
    "whole numbers": lambda z, _: ~np.where(z > 0, 1, 0),
    "float64": lambda z, _: (z + np.float64(1e9)) - 1e9,
    "floor": lambda z, _: np.floor(z),
    "a branch": lambda z, k: z if k > 1 else -z,
}


def assert_is_numpys(function, found):
    with np.errstate(all="ignore"):
        expected = np.float32(function(Z, 2.0))
    assert found.dtype == np.float32 and type(found) is np.ndarray
    np.testing.assert_allclose(found, expected, rtol=2e-6, atol=3e-45)


@pytest.mark.parametrize("function", FORMULAS.values(), ids=FORMULAS)
def test_a_formula_has_numpys_values_and_one_set_of_bits(function, request):
    with warnings.catch_warnings(action="error"):
        as_written = elementwise(function)(Z, 2.0)
    assert_is_numpys(function, as_written)
    runs = request.getfixturevalue("compiled")
    assert np.array_equal(elementwise(function)(Z, 2.0), as_written, equal_nan=True)
    assert len(runs) == 1


@pytest.mark.parametrize("function", NOT_COMPILED.values(), ids=NOT_COMPILED)
def test_what_cannot_be_compiled_is_named_and_runs_in_numpy(function, compiled, capsys):
    assert_is_numpys(function, elementwise(function)(Z, 2.0))
    assert not compiled
    assert "cannot be compiled" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("function", "name"),
    [(lambda z: np.sin(z), "np.sin"), (lambda z: z - z.sum(), "np.add.reduce")],
)
def test_a_function_whose_bits_depend_on_the_cpu_is_named(function, name):
    with pytest.warns(UserWarning, match=f"{name}, whose bits depend on the CPU"):
        assert np.array_equal(elementwise(function)(Z[:99]), function(Z[:99]))


def test_a_print_inside_a_formula_shows_the_values_each_time(capsys):
    @elementwise
    def doubled(x):
        print("x is", x)
        return 2 * x

    assert [doubled(np.float32([n])).item() for n in (1, 2)] == [2, 4]
    assert capsys.readouterr().out == "x is [1.]\nx is [2.]\n"


LEAK, TABLE = 1.0, {"leak": 1.0}


def test_a_compiled_formula_follows_what_it_reads_from_outside(compiled, monkeypatch):
    factor, one = 1.0, np.float32([1])
    product = elementwise(lambda z: z * LEAK * factor)
    from_a_table = elementwise(lambda z: z * TABLE["leak"])
    assert (product(one), from_a_table(one)) == (1, 1)
    monkeypatch.setitem(globals(), "LEAK", 2.0)
    monkeypatch.setitem(TABLE, "leak", 5.0)
    assert (product(one), from_a_table(one)) == (2, 5)
    factor = 3.0
    assert product(one) == 6


def move(w, gradient, velocity, rate):
    velocity *= 0.5
    velocity += gradient
    w -= rate * velocity
    return np.where((w > 0) & ~(velocity > 1), w**2, np.sqrt(abs(w)) / 3)


@pytest.mark.parametrize("seed", range(8))
def test_a_formula_gives_numpys_bits_also_on_a_product_or_a_row(seed, threads, compiled):
    rng = np.random.default_rng(seed)
    m, k, n = rng.choice(SIZES[:-1], 3)
    x, delta = sparse(rng, m, k), sparse(rng, m, n)
    start, matrix = [sparse(rng, k, n), sparse(rng, k, n)], matmul(x.T, delta)
    for gradient, plain in [(matrix, matrix), (OuterProduct(x, delta), matrix), (matrix[0],) * 2]:
        w, velocity = np.array(start)
        expected = move(w, plain, velocity, 0.1), w, velocity
        w, velocity = np.array(start)
        assert np.array_equal(
            [elementwise(move)(w, gradient, velocity, 0.1), w, velocity], expected
        )
    assert len(compiled) >= 3


@pytest.mark.parametrize("layout", [np.float64, np.asfortranarray, lambda a: a.reshape(2, 2, 3)])
def test_arrays_that_no_kernel_takes_are_left_to_numpy(compiled, layout):
    start = np.random.default_rng(0).random((3, 4, 3), np.float32)
    found, expected = ([layout(a.copy()) for a in start] for _ in range(2))
    elementwise(move)(*found, 0.5), move(*expected, 0.5)
    assert np.array_equal(found, expected)
    with pytest.raises(ValueError, match="broadcast"):
        elementwise(move)(start[0], start[1, :3], start[2], 0.5)


def test_a_read_only_array_is_never_changed(compiled):
    w = working_copy(np.ones((2, 2), np.float32))
    w.flags.writeable = False
    for change in (
        lambda: elementwise(move)(w, w, w.copy(), 1),
        lambda: OuterProduct(w, w).add_to(w),
    ):
        with pytest.raises(ValueError, match="read-only"):
            change()


def test_fma_rounds_once():
    a = np.float32([1 + 2**-12])
    assert fma(a, a, -1 - 2**-11) == 2**-24 != a * a - (1 + 2**-11)


def test_tiny_state_becomes_zero_before_it_is_denormal():
    assert flushed(np.float32([1e-31, -1e-31, 1e-29])).tolist() == [0, 0, np.float32(1e-29)]
