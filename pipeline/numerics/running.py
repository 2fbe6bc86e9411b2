"""Runs a kernel, on this thread or on a team. replay/tape.py notes it for later instead."""

import math
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.memory import LINE, zeros
from pipeline.numerics.threads import thread_count

MOST_MATRICES = 8
FLOAT32 = np.dtype(np.float32)
NOTHING = np.zeros((0, 0), np.float32)  # in the place of a matrix that a call does not need
_LEAST_WORK_PER_THREAD = 6000  # numbers read: about a microsecond
_UNUSED = (NOTHING,) * MOST_MATRICES


@cache
def kernels(module: str) -> Any:
    """Import a file in kernels/. That imports Numba, which many commands can do without."""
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


INPUTS = Kernel("scaling.scaled")


class Runner:
    """Runs each kernel at once. With `by_samples`, its threads divide a batch by rows."""

    background: Any = None  # see background.py

    def __init__(self, threads: int = 1, by_samples: bool = False) -> None:
        self._by_samples = by_samples
        self.threads, self.team = threads, kernels("team").Team()
        self._blocks: list[list[Any]] = []
        self._make, self._board = kernels("team").make.machine_code(), self.team.board

    def run(
        self,
        kernel: Kernel,
        matrices: Any,
        work: int = 0,
        formula: Kernel | None = None,
        by_samples: bool = False,
    ) -> None:
        """`work` says whether threads would pay; without it, the kernel is not divided."""
        parts, count = 1, len(matrices)
        if work > _LEAST_WORK_PER_THREAD:
            self.team.recruit(parts := self.parts_for(work))
            if by_samples or self._by_samples:
                parts = -parts  # see kernels/sharing.py
        # Each matrix that Python passes takes time, and most kernels have four at most.
        if count > 4:
            write_call(self.team.call, kernel, matrices, formula, parts)
        a, b, c, d = (matrices + _UNUSED)[:4] if count != 4 else matrices
        formula_address = formula.address if formula else 0
        self._make(self._board, kernel.address, formula_address, parts, count, a, b, c, d)

    def parts_for(self, work: int) -> int:
        return min(self.threads, work // _LEAST_WORK_PER_THREAD) or 1

    def new_matrix(self, rows: int, columns: int) -> Floats:
        """Return room for a kernel's result, which may be written in whole cache lines."""
        if rows == 1:  # NumPy is quicker, and one row need not start on a line
            return np.empty((1, columns + LINE), FLOAT32)[:, :columns]
        return kernels("packing").new_matrix(rows, columns)

    def new_array(self, *shape: int) -> Floats:
        """Return room with no gaps. It is used again once nothing refers to it.

        The system takes large blocks back when they are freed, and is slow to hand them out again.
        """
        size = math.prod(shape)
        for entry in self._blocks:
            block, user = entry
            if size <= len(block) <= 2 * size and user() is None:
                break
        else:
            self._blocks.append(entry := [block := zeros(size), None])
        # Every view of this array refers to it, and not to the block.
        array = np.frombuffer(block.data, FLOAT32, size)
        entry[1] = weakref.ref(array)
        return array.reshape(shape)

    def inputs(self, pixels: Pixels, chosen: Integers, scaling: tuple[Any, Any]) -> Floats:
        x = self.new_matrix(len(chosen), pixels.shape[1])
        self.team.recruit(parts := self.parts_for(x.size))
        matrices = x, pixels, np.array([scaling]), chosen[np.newaxis]
        kernels("scaling").make_scaled(self._board, INPUTS.address, parts, *matrices)
        return x

    def row_of(self, numbers: list[Any]) -> Floats:
        """Return them as a matrix, for a kernel that takes numbers."""
        return np.array(numbers, FLOAT32)[np.newaxis]


class _ThisThread(threading.local):
    @cached_property
    def runner(self) -> Runner:
        return Runner()


this_thread = _ThisThread()


@contextmanager
def on_all_cores(by_samples: bool = False) -> Iterator[Runner]:
    """Within this, the kernels that this thread runs are shared with a team."""
    before = this_thread.runner
    runner = this_thread.runner = Runner(thread_count(), by_samples)
    try:
        yield runner
    finally:
        this_thread.runner = before
        runner.team.dismiss()


def write_call(
    row: Integers, kernel: Kernel, matrices: Any, formula: Kernel | None, parts: int
) -> None:
    count, formula_address = len(matrices), formula.address if formula else 0
    kernels("calls").write_call(
        row, kernel.address, formula_address, parts, count, *matrices, *_UNUSED[count:]
    )


def by_rows(array: Floats) -> Floats:
    """Return it as the kernels need it: in float32, with each row contiguous."""
    if array.dtype == FLOAT32 and array.strides[-1] == 4:
        return array
    return np.array(array, np.float32, order="C")
