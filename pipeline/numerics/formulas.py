"""`@elementwise`: array expressions as one compiled loop, in float32, on several threads."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, wraps
from typing import Any

import numpy as np

from pipeline.numerics.products import OuterProduct
from pipeline.numerics.running import (
    MOST_MATRICES,
    Kernel,
    as_row,
    by_rows,
    kernels,
    new_matrix,
    run,
)
from pipeline.numerics.symbols import Symbol, Unsupported, code_for


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function of numbers and of arrays with one shape, which treats each place alike.

    It may return an array, and may change its arrays in place. symbols.py lists what it may use.
    """
    formula_for = cache(lambda kinds: _traced(function, kinds))

    @wraps(function)
    def apply(*arguments: Any) -> Any:
        kinds = tuple(map(type, arguments))
        formula = formula_for(kinds)
        return formula.apply(arguments) if formula else function(*arguments)

    return apply


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once. Outside a formula it is compiled as one of its own."""
    symbol = next((value for value in (a, b, c) if isinstance(value, Symbol)), None)
    return _fma(a, b, c) if symbol is None else symbol.then("fma({}, {}, {})", a, b, c)


def flushed(x: Any, least: float = 1e-30) -> Any:
    """With zero for what is tiny. An idle value would otherwise decay into denormal numbers,
    on which some CPUs are a hundred times slower.
    """
    return np.where(abs(x) < least, np.float32(0), x)


_fma = elementwise(fma)


class Formula(Kernel):
    """A function, traced for arguments of certain kinds."""

    def __init__(self, function: Callable[..., Any], kinds: Sequence[type]) -> None:
        is_array = [hasattr(kind, "__len__") for kind in kinds]
        self._numbers = [n for n in range(len(kinds)) if not is_array[n]]
        self._arrays = [n for n in range(len(kinds)) if is_array[n]]
        # A product goes last, after the result, where blocked.py expects it.
        self._arrays.sort(key=lambda n: kinds[n] is OuterProduct)
        self._lines: list[str] = []
        names = {n: f"k{k}" for k, n in enumerate(self._numbers)}
        names |= {n: f"a{n}" for n in self._arrays}
        symbols = [Symbol(names[n], self._lines) for n in range(len(kinds))]
        result = function(*symbols)

        self._returns = result is not None
        self._changed = [n for n in self._arrays if symbols[n].code != names[n]]
        rows = {n: f"m{m}[n]" for m, n in enumerate(self._arrays, 1 + self._returns)}
        self._lines[:0] = [f"{names[n]} = {rows[n]}" for n in self._arrays]
        self._lines += [f"{rows[n]} = {symbols[n].code}" for n in self._changed]
        self._lines += [f"m1[n] = {code_for(result)}"] if self._returns else []
        if not 0 < len(self._arrays) <= MOST_MATRICES - 2 - self._returns:
            raise Unsupported(f"{len(self._arrays)} arrays")

    @cached_property
    def address(self) -> int:
        counts = len(self._numbers), len(self._arrays) + self._returns
        return kernels("formula").formula_kernel(tuple(self._lines), *counts).address

    def apply(self, arguments: Sequence[Any]) -> Any:
        numbers = as_row([arguments[n] for n in self._numbers])
        shape = arguments[self._arrays[0]].shape
        matrices = [new_matrix(*(1, *shape)[-2:])] if self._returns else []
        product = None
        for n in self._arrays:
            array = arguments[n]
            if array.shape != shape:
                raise ValueError(
                    f"a formula needs arrays of one shape, not {shape} and {array.shape}"
                )
            if type(array) is OuterProduct:
                if n == self._arrays[-1] and n not in self._changed and not array.is_edited:
                    product = array
                    break
                array = array.matrix
            rows = by_rows(array)
            if rows is not array and n in self._changed:
                raise ValueError("a formula can change only float32 arrays with contiguous rows")
            matrices.append(rows if len(shape) == 2 else rows[np.newaxis])
        if product is None:
            run(self, numbers, *matrices, work=matrices[0].size)
        else:
            product.feed(self, numbers, *matrices)
        if not self._returns:
            return None
        return matrices[0] if len(shape) == 2 else matrices[0][0]


def _traced(function: Callable[..., Any], kinds: Sequence[type]) -> Formula | None:
    if Symbol in kinds:  # one formula inside another
        return None
    try:
        if not {"print", "breakpoint"}.isdisjoint(function.__code__.co_names):
            raise Unsupported("a print or breakpoint")
        return Formula(function, kinds)
    except (TypeError, AttributeError) as error:
        where = f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}"
        warnings.warn(
            f"the formula in {where} runs in plain NumPy, because of {error}: "
            "that is slower, and its bits may depend on the CPU",
            stacklevel=2,
        )
        return None
