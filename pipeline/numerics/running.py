"""Runs a kernel: at once, on this thread or on a team; or later, by noting it on a tape."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers
from pipeline.numerics.threads import thread_count

MOST_MATRICES = 8
_LEAST_WORK_PER_THREAD = 6000  # numbers read: about a microsecond
_FLOAT32 = np.dtype(np.float32)
_UNUSED = (np.zeros((0, 0), np.float32),) * MOST_MATRICES


@cache
def kernels(module: str) -> Any:
    """A file in kernels/. Importing one imports Numba, which many commands can do without."""
    return import_module(f"{__package__}.kernels.{module}")


class Kernel:
    """A function in kernels/, such as `sums.softmax`. It is compiled when it is first needed.

    With `lanes`, that function makes the kernel.
    """

    def __init__(self, name: str, lanes: int = 0) -> None:
        self.name, self._lanes = name, lanes

    @cached_property
    def address(self) -> int:
        module, function = self.name.split(".")
        kernel = getattr(kernels(module), function)
        if self._lanes:
            kernel = kernel(self._lanes)
            kernel.__name__ = f"{function}_{self._lanes}"  # by which it is cached
        return kernels("compiler").as_c_function(kernel).address


class Call(NamedTuple):
    kernel: Kernel
    matrices: tuple[Floats, ...]
    formula: Kernel | None
    parts: int


class _ThisThread(threading.local):
    team: Any = None
    tape: Any = None
    threads = 1


this_thread = _ThisThread()


def run(kernel: Kernel, *matrices: Floats, formula: Kernel | None = None, work: int = 0) -> None:
    """`work` says whether threads would pay; without it, the kernel is not divided."""
    parts = min(this_thread.threads, work // _LEAST_WORK_PER_THREAD) or 1
    if this_thread.tape is not None:
        this_thread.tape.note(Call(kernel, matrices, formula, parts))
        return
    team = this_thread.team or _new_team()
    write_call(team.call, kernel, matrices, formula, parts)
    team.run(parts)


def write_call(
    row: Integers, kernel: Kernel, matrices: tuple[Floats, ...], formula: Kernel | None, parts: int
) -> None:
    count, formula_address = len(matrices), formula.address if formula else 0
    kernels("calls").write_call(
        row, kernel.address, formula_address, parts, count, *matrices, *_UNUSED[count:]
    )


def new_matrix(rows: int, columns: int) -> Floats:
    """For a kernel's result."""
    if this_thread.tape is not None:
        return this_thread.tape.new_matrix(rows, columns)
    return kernels("packing").new_matrix(rows, columns)


def as_row(numbers: list[Any]) -> Floats:
    """For a kernel that takes numbers."""
    if this_thread.tape is not None:
        return this_thread.tape.row_of(numbers)
    return np.array([numbers], np.float32)


def by_rows(array: Floats) -> Floats:
    """As the kernels need it: in float32, with each row contiguous."""
    if array.dtype == _FLOAT32 and array.strides[-1] == 4:
        return array
    return np.array(array, np.float32, order="C")


@contextmanager
def on_all_cores() -> Iterator[None]:
    """Within this, the kernels that this thread runs are shared with a team."""
    this_thread.threads = thread_count()
    team = _new_team()
    try:
        yield
    finally:
        this_thread.threads, this_thread.team = 1, None
        team.dismiss()


def _new_team() -> Any:
    this_thread.team = kernels("team").Team()
    return this_thread.team
