"""How this project calls Numba."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from pipeline.numerics.kernels.caching import cached

Function = TypeVar("Function", bound=Callable[..., Any])

# Division follows IEEE 754 instead of raising, which lets loops that divide use vectors.
_OPTIONS = {"error_model": "numpy"}


def compiled(*argument_types: Any) -> Callable[[Function], Function]:
    """Decorate a function for Python to call. Its first call compiles it for every later run."""

    def decorate(function: Function) -> Function:
        jit = numba.njit(argument_types, cache=True, nogil=True, no_cfunc_wrapper=True, **_OPTIONS)
        machine_code = cache(lambda: cached(jit, function))
        call: Any = wraps(function)(lambda *arguments: machine_code()(*arguments))
        call.machine_code = (
            machine_code  # for a caller that cannot spare the tenth of a microsecond
        )
        return cast(Function, call)

    return decorate


def inner(function: Function) -> Function:
    """Let compiled code call a function. Called from Python, it stays plain Python."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """Do as `inner` does, for a function that makes no array and so counts no references."""
    jit = register_jitable(_nrt=False, forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)
    return cast(Function, jit(function))


def as_c_function(kernel: Callable[..., None]) -> Any:
    """Return `kernel(call, part)` as machine code with an address; see calls.py."""
    signature = numba.void(numba.types.CPointer(numba.int64), numba.intp)
    return cached(numba.cfunc(signature, cache=True, **_OPTIONS), kernel)


def read_only(element: Any, dimensions: int, layout: str = "C") -> Any:
    """Return the type of an array that is only read, and so may be a mapped file."""
    return numba.types.Array(element, dimensions, layout, readonly=True)
