"""Finds out what a function of arrays does to one element, by calling it on stand-ins."""

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# Each gives a float32; a comparison gives 0 or 1.
_OPERATIONS: dict[Any, str] = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
    np.absolute: "abs({})",
    np.square: "{0} * {0}",
    np.sqrt: "np.sqrt({})",
    np.maximum: "{1} if {0} < {1} else {0}",
    np.minimum: "{1} if {0} > {1} else {0}",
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
    np.log: "np.float32(log({}))",
}
_IN_OTHER_TERMS: dict[Any, Any] = {
    np.tanh: lambda z: 1 - 2 / (1 + np.exp(2 * z)),
    np.expm1: lambda z: np.where(
        abs(z) < 0.1, z + z * z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z / 120))), np.exp(z) - 1
    ),
    np.log1p: lambda z: np.log(1 + z),
    np.clip: lambda z, low, high: np.minimum(np.maximum(z, low), high),
    np.ones_like: lambda _: 1,
    np.zeros_like: lambda _: 0,
}


class Unsupported(TypeError):
    """Its argument names what a formula cannot do."""


class Symbol(NDArrayOperatorsMixin):
    """A value in a formula. Arithmetic on it adds lines of code to `lines`."""

    dtype = np.dtype(np.float32)

    def __init__(self, code: str, lines: list[str]) -> None:
        self.code, self.lines = code, lines

    def then(self, operation: str, *operands: Any) -> "Symbol":
        name = f"v{len(self.lines)}"
        self.lines.append(f"{name} = {operation.format(*map(code_for, operands))}")
        return Symbol(name, self.lines)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **more: Any
    ) -> Any:
        if method != "__call__" or more:
            raise Unsupported(f"{ufunc.__name__}.{method}")
        result = self.__array_function__(ufunc, (), inputs, {})
        if out:
            out[0][...] = result
        return out[0] if out else result

    def __array_function__(self, function: Any, _: Any, arguments: Any, more: Any) -> Any:
        if function in _OPERATIONS and not more:
            return self.then(_OPERATIONS[function], *arguments)
        if function in _IN_OTHER_TERMS and not more:
            return _IN_OTHER_TERMS[function](*arguments)
        if function is np.power and type(arguments[1]) is int and arguments[1] > 0:
            return self.then(" * ".join(["{0}"] * arguments[1]), self)
        raise Unsupported(function.__name__)

    def __setitem__(self, everything: Any, value: Any) -> None:
        if everything not in (..., slice(None)):
            raise Unsupported("indexing")
        self.code = code_for(value)

    def astype(self, _: Any) -> "Symbol":
        return Symbol(self.code, self.lines)

    def _has_no_value(self, *_: Any, **__: Any) -> Any:
        raise Unsupported("a look at its values")

    __bool__ = __array__ = __repr__ = __format__ = __getitem__ = _has_no_value


def code_for(value: Any) -> str:
    if isinstance(value, Symbol):
        return value.code
    if np.ndim(value):
        raise Unsupported("an array that is not one of its arguments")
    return f"np.float32({float(value)!r})"
