"""How this project calls Numba, and where the machine code is kept."""

import hashlib
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
import numpy as np
from numba.core.caching import UserWideCacheLocator
from numba.extending import overload, register_jitable, typeof_impl
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])
Record = TypeVar("Record", bound=type)

_NUMERICAL_PACKAGES = ("base", "images", "network", "numerics")
_CODE_SWITCHES = ("NUMBA_CPU_", "NUMBA_OPT", "NUMBA_BOUNDSCHECK")

# Division follows IEEE 754 instead of raising, which lets loops that divide use vectors.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function at its first call, and keep the machine code for the next run."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Let compiled code call a function. Called from Python, it stays plain Python."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """Like `inner`, for a function that makes no array: it need not count references to any."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


def threaded(*argument_types: Any) -> Callable[[Function], Function]:
    """Like `compiled`, with the turns of a `prange` loop shared among threads.

    Threaded code is slow to compile, so one version with these types serves every array layout.
    """

    def decorate(function: Function) -> Function:
        jit = numba.njit(argument_types, cache=True, parallel=True, **_OPTIONS)
        machine_code = cache(lambda: jit(function))
        return cast(Function, wraps(function)(lambda *args: machine_code()(*args)))

    return decorate


def in_compiled_code(replacement: Callable[..., Any]) -> Callable[[Function], Function]:
    """Where compiled code calls the decorated function, call `replacement` instead."""

    def decorate(function: Function) -> Function:
        overload(function, jit_options=_OPTIONS, strict=False)(lambda *_: replacement)
        return function

    return decorate


def any_layout(kind: Record) -> Record:
    """Give all instances of a named tuple one Numba type, so that a list can hold them.

    Otherwise a padded matrix and an unpadded one would count as different types.
    """

    known: dict[tuple[Any, ...], Any] = {}  # numba.typeof is slow, and this runs at every call

    @typeof_impl.register(kind)
    def type_of(record: tuple[Any, ...], _: Any) -> Any:
        key = tuple((np.result_type(field), np.ndim(field)) for field in record)
        if key not in known:
            fields = [numba.typeof(field) for field in record]
            fields = [f.copy(layout="A") if getattr(f, "ndim", 0) == 2 else f for f in fields]
            known[key] = numba.types.BaseTuple.from_types(fields, kind)
        return known[key]

    return kind


@cache
def source_digest() -> str:
    """A hash of all the code that a network's bits depend on."""
    digest = hashlib.sha256()
    for package in _NUMERICAL_PACKAGES:
        for source in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()


@cache
def cache_folder() -> Path:
    """One folder for each version of the compiled source, compiler and CPU.

    Numba alone notices an edit to a function's own file but not to the files that it calls, and
    would run stale code. It also compiles again for every copy of the project, and DVC makes a
    copy for each queued experiment.
    """
    compiler = numba.__version__, platform.machine(), llvmlite.binding.get_host_cpu_name()
    switches = sorted(item for item in os.environ.items() if item[0].startswith(_CODE_SWITCHES))
    digest = hashlib.sha256(repr((source_digest(), compiler, switches)).encode())
    root = Path(numba.config.CACHE_DIR or user_cache_path("digit-pipeline"))
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    if not os.access(root, os.W_OK):  # containers and clusters often have no home folder
        root = Path(__file__).with_name("__pycache__")
    return root / digest.hexdigest()[:16]


class SourceKeyedLocator(UserWideCacheLocator):
    """Points Numba at `cache_folder` for this package, and passes on all other code."""

    def get_cache_path(self) -> str:
        return str(cache_folder())

    def get_source_stamp(self) -> str:
        return cache_folder().name

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Any:
        return cls(py_func, py_file) if py_func.__module__.startswith("pipeline.") else None


numba.core.caching.CacheImpl._locator_classes.insert(0, SourceKeyedLocator)
