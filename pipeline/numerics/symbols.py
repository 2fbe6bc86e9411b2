"""Compiles a formula: calling it on symbols shows what it does to one element."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pipeline.numerics.products import OuterProduct
from pipeline.numerics.running import (
    FLOAT32,
    MOST_MATRICES,
    NOTHING,
    Kernel,
    by_rows,
    kernels,
    this_thread,
)

_NARROW = 64  # rows shorter than this make poor use of vectors

# Compiled code holds each value as a float32, with 0 and 1 for false and true.
OPERATIONS: dict[Any, str] = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
    np.absolute: "abs({})",
    np.square: "{0} * {0}",
    np.sqrt: "np.sqrt({})",
    np.maximum: "{1} if ({0} < {1}) | ({1} != {1}) else {0}",
    np.minimum: "{1} if ({0} > {1}) | ({1} != {1}) else {0}",
    np.where: "{1} if {0} != 0 else {2}",
    np.sign: "np.sign({})",
    np.less: "np.float32({} < {})",
    np.less_equal: "np.float32({} <= {})",
    np.greater: "np.float32({} > {})",
    np.greater_equal: "np.float32({} >= {})",
    np.equal: "np.float32({} == {})",
    np.not_equal: "np.float32({} != {})",
    np.bitwise_and: "np.float32(({} != 0) & ({} != 0))",
    np.bitwise_or: "np.float32(({} != 0) | ({} != 0))",
    np.invert: "np.float32({} == 0)",
    # NumPy's own vary from one CPU to the next; these are the ones in kernels/exponential.py.
    np.exp: "exp({})",
    np.log: "log({})",
}


def _expm1(z: Any) -> Any:
    series = z + z * z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z / 120)))
    return np.where(abs(z) < 0.1, series, np.exp(z) - 1)


def _tanh(z: Any) -> Any:
    grown = _expm1(2 * np.clip(z, -20, 20))
    return grown / (grown + 2)


def _log1p(z: Any) -> Any:
    rounded = 1 + z  # the second factor makes up for what this loses of a small z
    return np.where(rounded == 1, z, np.log(rounded) * np.where(z < 1, z / (rounded - 1), 1))


def _power(z: Any, exponent: int) -> Any:
    return z * 1 if exponent == 1 else _power(z, exponent - 1) * z


def _clip(z: Any, low: Any, high: Any) -> Any:
    z = z if low is None else np.maximum(z, low)
    return z if high is None else np.minimum(z, high)


_IN_OTHER_TERMS: dict[Any, Any] = {np.expm1: _expm1, np.tanh: _tanh, np.log1p: _log1p}


def in_other_terms(function: Any, arguments: Sequence[Any]) -> Any:
    """Return the function's value from `OPERATIONS` alone, or None if that is not known."""
    if function in _IN_OTHER_TERMS:
        return _IN_OTHER_TERMS[function](*arguments)
    if function is np.power and type(arguments[1]) is int and 0 < arguments[1] <= 64:
        return _power(*arguments)
    return None


class Unsupported(TypeError):
    """Its argument names what compiled code cannot do."""


class Symbol(NDArrayOperatorsMixin):
    """A value in a formula. Arithmetic on it adds lines of code to `lines`."""

    def __init__(self, code: str, lines: list[str], is_array: bool, dtype: Any = FLOAT32) -> None:
        self.code, self.lines, self.is_array, self.dtype = code, lines, is_array, dtype

    def then(self, operation: str, operands: Sequence[Any], dtype: Any = FLOAT32) -> "Symbol":
        symbols = [operand for operand in operands if isinstance(operand, Symbol)]
        for symbol in symbols:
            if symbol.dtype not in (FLOAT32, bool):
                raise Unsupported(f"arithmetic in {symbol.dtype}")
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {operation.format(*map(_code_for, operands))}")
        return Symbol(name, self.lines, any(symbol.is_array for symbol in symbols), dtype)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **more: Any
    ) -> Any:
        if method != "__call__" or more or (out and not isinstance(out[0], Symbol)):
            raise Unsupported(f"np.{ufunc.__name__}.{method}")
        result = self.__array_function__(ufunc, (), inputs, {})
        if out and out[0].is_array:  # `+=` on a number makes a new one
            out[0][...] = result
            return out[0]
        return result

    def __array_function__(self, function: Any, _: Any, arguments: Any, more: Any) -> Any:
        if more:
            raise Unsupported(f"np.{function.__name__} with {', '.join(more)}")
        if function is np.clip:
            return _clip(*arguments)
        if function in (np.ones_like, np.zeros_like):
            return self.then(_code_for(function is np.ones_like), [self], self.dtype)
        if (result := in_other_terms(function, arguments)) is not None:
            return result
        if function not in OPERATIONS:
            raise Unsupported(f"np.{function.__name__}")
        # NumPy itself says what type the result has.
        dtype = function(
            *(np.empty(0, a.dtype) if type(a) is Symbol else a for a in arguments)
        ).dtype
        is_logic = "np.float32(" in OPERATIONS[function]
        if dtype != FLOAT32 and not is_logic and function is not np.where:
            raise Unsupported(f"arithmetic in {dtype}")
        return self.then(OPERATIONS[function], arguments, dtype)

    def __setitem__(self, everything: Any, value: Any) -> None:
        if everything is not ... and not (type(everything) is slice and everything == slice(None)):
            raise Unsupported("indexing")
        if self.dtype != FLOAT32:
            raise Unsupported(f"assigning to {self.dtype}")
        self.code = _code_for(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unsupported(f"an array's .{name}")

    def _has_no_value(self, *_: Any, **__: Any) -> Any:
        raise Unsupported("a look at an array's values")

    __bool__ = __array__ = __repr__ = __format__ = __getitem__ = __len__ = _has_no_value


def _code_for(value: Any) -> str:
    if isinstance(value, Symbol):
        return value.code
    if type(value) not in (bool, int, float, np.float32):
        raise Unsupported(f"a {type(value).__name__} that is not one of the formula's arguments")
    return f"np.float32({float(value)!r})"


class Formula(Kernel):
    """A function, traced for arguments of certain kinds."""

    def __init__(self, function: Callable[..., Any], kinds: Sequence[type]) -> None:
        is_array = [hasattr(kind, "__array_ufunc__") and hasattr(kind, "__len__") for kind in kinds]
        for kind in kinds:
            if not (issubclass(kind, (int, float, np.number)) or hasattr(kind, "__array_ufunc__")):
                raise Unsupported(f"a formula of a {kind.__name__}")
        self._numbers = [n for n in range(len(kinds)) if not is_array[n]]
        self._arrays = [n for n in range(len(kinds)) if is_array[n]]
        self._lines: list[str] = []
        names = {n: f"k{k}" for k, n in enumerate(self._numbers)}
        names |= {n: f"a{n}" for n in self._arrays}
        symbols = [Symbol(names[n], self._lines, is_array[n]) for n in range(len(kinds))]
        result = function(*symbols)

        self._returns = result is not None
        self._changed = [n for n in self._arrays if symbols[n].code != names[n]]
        # A product goes last, after the result, where blocked.py expects it.
        self._arrays.sort(key=lambda n: kinds[n] is OuterProduct)
        self._may_be_a_row = () if OuterProduct in kinds else {*self._arrays} - {*self._changed}
        rows = {n: f"m{m}[n]" for m, n in enumerate(self._arrays, 1 + self._returns)}
        self._lines[:0] = [f"{names[n]} = {rows[n]}" for n in self._arrays]
        self._lines += [f"{rows[n]} = {symbols[n].code}" for n in self._changed]
        self._lines += [f"m1[n] = {_code_for(result)}"] if self._returns else []
        if not 0 < len(self._arrays) <= MOST_MATRICES - 2 - self._returns:
            raise Unsupported(f"a formula of {len(self._arrays)} arrays")

    @cached_property
    def address(self) -> int:
        counts = len(self._numbers), len(self._arrays) + self._returns
        return kernels("formula").formula_kernel(tuple(self._lines), *counts).address

    def apply(self, arguments: Sequence[Any]) -> Any:
        """Return `NotImplemented`, having done nothing, for arrays that the kernel cannot take.

        It takes float32 arrays with contiguous rows. All have the shape of the first, or are one
        row of it that is only read.
        """
        shape, matrices, product = arguments[self._arrays[0]].shape, [], None
        is_a_row = len(shape) == 1
        if not (is_a_row or len(shape) == 2):
            return self._apply_to_pictures(arguments, shape)
        for n in self._arrays:
            array = arguments[n]
            if type(array) is OuterProduct:
                is_last = n == self._arrays[-1] and array.shape == shape
                if is_last and n not in self._changed and not array.is_edited:
                    product = array
                    break
                array = array.matrix
            if array.shape == shape:
                matrices.append(array[None] if is_a_row else array)
            elif not is_a_row and array.shape == shape[1:] and n in self._may_be_a_row:
                matrices.append(array[None])
            else:
                return NotImplemented
            if array.dtype != FLOAT32 or array.strides[-1] != 4:
                return NotImplemented
            if n in self._changed and not array.flags.writeable:
                return NotImplemented

        runner, (rows, columns) = this_thread.runner, (1, shape[0]) if is_a_row else shape
        if rows > _NARROW > columns and not product and all(_is_whole(m, shape) for m in matrices):
            flat = [a.reshape(-1) if n in self._arrays else a for n, a in enumerate(arguments)]
            return self.apply(flat).reshape(shape) if self._returns else self.apply(flat)
        numbers = runner.row_of([arguments[n] for n in self._numbers]) if self._numbers else NOTHING
        result = runner.new_matrix(rows, columns) if self._returns else None
        all_matrices = (numbers, *matrices) if result is None else (numbers, result, *matrices)
        if product is None:
            runner.run(self, all_matrices, rows * columns)
        else:
            product.feed(self, *all_matrices)
        return result[0] if is_a_row and result is not None else result

    def _apply_to_pictures(self, arguments: Sequence[Any], shape: tuple[int, ...]) -> Any:
        """A row of pixels is one long row of numbers, along which a channel's number repeats."""
        if len(shape) < 3 or 0 in shape or self._changed or not self._returns:
            return NotImplemented
        matrices, columns = [], shape[-2] * shape[-1]
        for n in self._arrays:
            array = arguments[n]
            if type(array) is not np.ndarray or array.dtype != FLOAT32:
                return NotImplemented
            if array.shape == shape:
                matrices.append(by_rows(array.reshape(-1, columns)))
            elif array.shape == shape[-1:]:
                matrices.append(array[None].repeat(shape[-2], axis=0).reshape(1, -1))
            else:
                return NotImplemented
        runner = this_thread.runner
        numbers, result = (
            runner.row_of([arguments[n] for n in self._numbers]),
            runner.new_array(*shape),
        )
        runner.run(
            self, (numbers, result.reshape(-1, columns), *matrices), result.size, by_samples=True
        )
        return result


def _is_whole(matrix: Any, shape: tuple[int, ...]) -> bool:
    """Say whether it has this shape, with no gap between its rows."""
    return matrix.shape == shape and matrix.strides[0] == 4 * shape[1]
