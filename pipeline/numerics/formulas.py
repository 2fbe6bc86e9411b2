"""`@elementwise`: array expressions in float32, with an exp and a log that no CPU changes.

A formula is ordinary NumPy code, and runs as that. Once it is approved (see approval.py), it is
compiled into one loop for several threads, which gives the same bits.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, wraps
from numbers import Real
from operator import attrgetter, itemgetter
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from pipeline.numerics import approval
from pipeline.numerics.products import OuterProduct
from pipeline.numerics.symbols import OPERATIONS, Formula, Symbol, Unsupported, in_other_terms

# A value that a formula read from outside its arguments: how to read it, from what, and the value.
Reading = tuple[Callable[[Any], Any], Any, Any]

_CODE, _CONTENTS = attrgetter("__code__"), attrgetter("cell_contents")
_UNCHANGING = int, float, np.float32, FunctionType, CodeType, np.ufunc
_ALSO_EXACT = {np.floor, np.ceil, np.rint, np.trunc, np.reciprocal, np.positive, np.copysign}
_ALSO_EXACT |= {np.fmax, np.fmin, np.fabs, np.heaviside, np.remainder, np.floor_divide}


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function of numbers and arrays that treats each place in the arrays alike.

    It may return an array, and may change its arrays in place. Its numbers and its result are
    float32. symbols.py lists what can be compiled.
    """
    known: dict[tuple[type, ...], tuple[Formula | None, list[Reading]]] = {}

    @wraps(function)
    def apply(*arguments: Any) -> Any:
        kinds = (*map(type, arguments),)
        if not (found := known.get(kinds)):
            if Symbol in kinds or Portable in kinds:  # one formula inside another
                return _in_float32(function(*arguments))
            found = known[kinds] = _compiled(function, kinds)
        formula, readings = found
        for read, owner, value in readings:
            if read(owner) is not value:
                formula, _ = known[kinds] = _compiled(function, kinds)
                break
        if formula and not approval.is_debugged():
            result = formula.apply(arguments)
            if result is not NotImplemented:
                return result
        return _as_written(function, arguments)

    return apply


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    for value in (a, b, c):
        if isinstance(value, Symbol):
            return value.then("fma({}, {}, {})", (a, b, c))
    result = _in_a_kernel(fma, (a, b, c))
    return _portable(result) if Portable in map(type, (a, b, c)) else result


def flushed(x: Any, least: float = 1e-30) -> Any:
    """Return it with zero for what is tiny.

    An idle value would otherwise decay into denormal numbers, on which some CPUs are a hundred
    times slower.
    """
    return np.where(abs(x) < least, np.float32(0), x)


class Portable(np.ndarray[Any, Any]):
    """An array whose exp, log, tanh and whole powers have the same bits on any CPU."""

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = (), **more: Any
    ) -> Any:
        if out and not out[0].ndim:  # `+=` on a number makes a new one
            out = ()
        is_plain_call = method == "__call__" and not more
        result = in_other_terms(ufunc, inputs) if is_plain_call else None
        if is_plain_call and ufunc in (np.exp, np.log):
            result = _in_a_kernel(ufunc, inputs)
        if result is None:
            more |= {"out": tuple(map(_plain, out))} if out else {}
            result = getattr(ufunc, method)(*map(_plain, inputs), **more)
            _warn_unless_exact(ufunc, method, result)
        elif out:
            out[0][...] = result
        return out[0] if len(out) == 1 else _portable(result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, more: Any) -> Any:
        return _portable(super().__array_function__(function, types, arguments, more))

    def __repr__(self) -> str:
        return repr(_plain(self))


def _as_written(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    values = [_portable(np.float32(a) if isinstance(a, Real) else a) for a in arguments]
    with np.errstate(all="ignore"):  # as in compiled code
        result = function(*values)
        if result is None:
            return None
        result = np.asarray(result, np.float32)
    if result.ndim:
        return result
    shapes = (value.shape for value in values if type(value) is Portable)
    return np.full(np.broadcast_shapes(*shapes), result)


def _in_float32(result: Any) -> Any:
    if isinstance(result, Symbol):
        return Symbol(result.code, result.lines, result.is_array)
    return result.astype(np.float32) if isinstance(result, Portable) else result


def _portable(value: Any) -> Any:
    is_numpys = isinstance(value, np.ndarray | np.generic | OuterProduct)
    return np.asarray(value).view(Portable) if is_numpys else value


def _plain(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Portable | OuterProduct) else value


def _in_a_kernel(operation: Any, operands: Sequence[Any]) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, operands))
    if 0 in shape:
        return np.empty(shape, np.float32)
    flat = [
        np.full(shape, _plain(a), np.float32).ravel() if np.ndim(a) or not shape else float(a)
        for a in operands
    ]
    return formula_of(operation, tuple(map(type, flat))).apply(flat).reshape(shape)


formula_of = cache(Formula)  # for this package's own operations, which need no approval


def _warn_unless_exact(ufunc: Any, method: str, result: Any) -> None:
    is_exact = ufunc in OPERATIONS or ufunc in _ALSO_EXACT or ufunc.__name__ == "clip"
    if ufunc in (np.exp, np.log) or (method != "__call__" and ufunc in (np.add, np.multiply)):
        is_exact = False
    if not is_exact and np.asarray(result).dtype.kind == "f":
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        warnings.warn(f"a formula uses np.{name}, whose bits depend on the CPU", stacklevel=3)


def _compiled(
    function: Callable[..., Any], kinds: Sequence[type]
) -> tuple[Formula | None, list[Reading]]:
    """Return the formula if it may be compiled, and the values for which that holds."""
    readings: list[Reading] = [(attrgetter("APPROVED"), approval, approval.APPROVED)]
    try:
        readings += _readings(function, set())
        formula = approval.watched(lambda: Formula(function, kinds))
        for _, _, value in readings[1:]:
            if not isinstance(value, _UNCHANGING) and value is not np:
                raise Unsupported(f"a {type(value).__name__} from outside a formula")
        return formula, readings
    except (approval.Unapproved, Unsupported) as reason:
        if approval.is_watched():
            raise
        approval.say_it_is_slower(reason)
        return None, readings


def _readings(function: Any, seen: set[Any]) -> Iterator[Reading]:
    """Yield the code, globals and closure of the function, and of the functions among those."""
    if not isinstance(function, FunctionType) or function in seen:
        return
    seen.add(function)
    code, names = function.__code__, function.__globals__
    yield _CODE, function, code
    if names is globals():  # this file's own are approved with it, all but a formula inside another
        yield from _readings(getattr(function, "__wrapped__", None), seen)
        return
    found: list[tuple[Any, Any]] = [(_CONTENTS, cell) for cell in function.__closure__ or ()]
    found += [(itemgetter(name), names) for name in code.co_names if name in names]
    for read, owner in found:
        yield read, owner, read(owner)
        yield from _readings(read(owner), seen)
