"""Where machine code is kept, and how stale or damaged code is kept from running."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core.caching import UserWideCacheLocator
from platformdirs import user_cache_path

from pipeline.base.origin import source_digest

_CODE_SWITCHES = ("NUMBA_CPU_", "NUMBA_OPT", "NUMBA_BOUNDSCHECK")
_LOADED: dict[Path, Any] = {}  # which also keeps the code at its address
_COMPILING = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a compiler that is mid-way
    os.register_at_fork(
        before=_COMPILING.acquire,
        after_in_parent=_COMPILING.release,
        after_in_child=_COMPILING.release,
    )


def cached(compile_or_load: Callable[[Any], Any], function: Callable[..., Any]) -> Any:
    """Apply a Numba decorator that has `cache=True` and a signature."""
    folder = _folder_of(function)
    checksum = folder / "checksum"
    with _COMPILING, _one_process_in(folder):
        if folder in _LOADED:
            return _LOADED[folder]
        intact = checksum.exists() and checksum.read_bytes() == _checksum(folder)
        if not intact:  # without its index, Numba compiles again
            for index in folder.glob("*.nbi"):
                index.unlink(missing_ok=True)
        usual = numba.config.CACHE_LOCATOR_CLASSES
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.Locator,{usual or 'UserWideCacheLocator'}"
        try:
            _LOADED[folder] = compile_or_load(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = usual
        if not intact:
            checksum.write_bytes(_checksum(folder))
    return _LOADED[folder]


@cache
def cache_folder() -> Path:
    """Return one folder for each version of the compiled source, compiler and CPU.

    Numba alone notices an edit to a function's own file but not to the files that it calls, and
    would run stale code. It also compiles again for every copy of the project, and DVC makes a
    copy for each queued experiment.
    """
    cpu = (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        numba.core.codegen.get_host_cpu_features(),
    )
    switches = sorted(item for item in os.environ.items() if item[0].startswith(_CODE_SWITCHES))
    key = source_digest("images", "numerics"), sys.version, numba.__version__, cpu, switches
    root = Path(numba.config.CACHE_DIR or user_cache_path("digit-pipeline"))
    with suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
    if not os.access(root, os.W_OK):  # containers and clusters often have no home folder
        root = Path(__file__).with_name("__pycache__")
    return root / hashlib.sha256(repr(key).encode()).hexdigest()[:16]


def _folder_of(function: Callable[..., Any]) -> Path:
    return cache_folder() / f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


def _one_process_in(folder: Path) -> AbstractContextManager[Any]:
    """Windows cannot delete or replace a file that another job of a sweep is reading."""
    if os.name != "nt":
        return nullcontext()
    from filelock import FileLock

    return FileLock(folder / "lock")


def _checksum(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.nb[ic]")):
        with suppress(FileNotFoundError):  # another process is mending it too
            digest.update(path.read_bytes())
    return digest.digest()


class Locator(UserWideCacheLocator):
    """Points Numba at `cache_folder` for this package, and passes on all other code."""

    def __init__(self, py_func: Callable[..., Any], py_file: str) -> None:
        super().__init__(py_func, py_file)
        self._folder = _folder_of(py_func)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return cache_folder().name

    @classmethod
    def from_function(cls, py_func: Callable[..., Any], py_file: str) -> Any:
        return cls(py_func, py_file) if py_func.__module__.startswith("pipeline.") else None
