"""The matrix products of back-propagation. Each output is one chain of multiply-adds, in order."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pipeline.base.arrays import Floats
from pipeline.numerics.memory import has_room, working_copy
from pipeline.numerics.running import FLOAT32, Kernel, Runner, by_rows, this_thread

PRODUCT = Kernel("blocked.product")


def affine(x: Floats, weights: Floats, biases: Floats) -> Floats:
    """`x @ weights + biases`: (m, k) @ (k, n) + (n,)."""
    if biases.shape != weights.shape[1:]:
        raise ValueError(f"cannot add {biases.shape} biases for {weights.shape} weights")
    runner = this_thread.runner
    if runner.background and weights is runner.background.weights:
        x, weights = _factored(runner, x, for_update=False)
    out = runner.new_matrix(len(x), len(biases))
    _multiply(runner, x, weights, (by_rows(biases)[np.newaxis], out))
    return out


def matmul(a: Floats, b: Floats) -> Floats:
    """`a @ b`: (m, k) @ (k, n)."""
    runner = this_thread.runner
    out = runner.new_matrix(len(a), b.shape[1])
    _multiply(runner, a, b, (out[:0], out))
    return out


class OuterProduct(NDArrayOperatorsMixin):
    """`x.T @ delta`, a layer's weight gradient. NumPy takes it for that matrix.

    It is multiplied out only on demand, because a formula can use each block as it is made.
    """

    def __init__(self, x: Floats, delta: Floats) -> None:
        self.x, self.delta = x, delta
        self._matrix: Floats | None = None
        self.shape = x.shape[1], delta.shape[1]

    @property
    def matrix(self) -> Floats:
        if self._matrix is None:
            self._matrix = matmul(self.x.T, self.delta)
        return self._matrix

    @property
    def is_edited(self) -> bool:
        """Someone has changed the matrix, so `x` and `delta` do not stand for it."""
        if self._matrix is None:
            return False
        return not np.array_equal(self._matrix, matmul(self.x.T, self.delta), equal_nan=True)

    def add_to(self, weights: Floats) -> None:
        """`weights += x.T @ delta`."""
        if weights.shape != self.shape:
            raise ValueError(f"cannot add a {self.shape} product to {weights.shape} weights")
        runner = this_thread.runner
        if runner.background and weights is runner.background.weights:
            x, split = _factored(runner, self.x, for_update=True)
            _multiply(runner, x.T, self.delta, (split, split))
            runner.background.renew_weights()
        elif has_room(weights) and weights.flags.writeable:
            _multiply(runner, self.x.T, self.delta, (weights, weights))
        else:
            padded = working_copy(weights)
            self.add_to(padded)
            weights[...] = padded

    def feed(self, formula: Kernel, *matrices: Floats) -> None:
        """Run a formula on `matrices` and this."""
        _multiply(this_thread.runner, self.x.T, self.delta, matrices, formula)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.matrix, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **more: Any) -> Any:
        if "out" in more:  # as in `gradient += decay * weights`
            more["out"] = tuple(a.matrix if a is self else a for a in more["out"])
        return getattr(ufunc, method)(*(a.matrix if a is self else a for a in inputs), **more)

    def __getitem__(self, place: Any) -> Any:
        return self.matrix[place]

    def __setitem__(self, place: Any, value: Any) -> None:
        self.matrix[place] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.matrix, name)

    def __repr__(self) -> str:
        return repr(self.matrix)


def _factored(runner: Runner, x: Floats, for_update: bool) -> tuple[Floats, Floats]:
    background = runner.background
    if x.shape[1:] != background.weights.shape[:1]:
        raise ValueError(f"cannot compute {x.shape} @ {background.weights.shape}")
    return background.extended(x, for_update), background.split


def _multiply(
    runner: Runner, a: Floats, b: Floats, rest: tuple[Floats, ...], formula: Kernel | None = None
) -> None:
    (rows, inner), (inner_of_b, columns) = a.shape, b.shape
    if inner != inner_of_b:
        raise ValueError(f"cannot compute {a.shape} @ {b.shape}")
    # The kernel takes a matrix that is contiguous along its rows or along its columns.
    if a.dtype != FLOAT32 or 4 not in a.strides:
        a = by_rows(a)
    if b.dtype != FLOAT32 or 4 not in b.strides:
        b = by_rows(b)
    work = rows * inner * (1 + columns // 64) + inner * columns + rows * columns
    runner.run(PRODUCT, (a, b, *rest), work, formula)
