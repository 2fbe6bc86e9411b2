"""Records the kernels that one training step runs, so that compiled code can repeat them.

The step is called on stand-ins for its arrays. Whatever a tape could not repeat faithfully, such
as a print, a look at a value or a count kept in Python, raises `Unrecordable`.
"""

import dis
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.formulas import elementwise
from pipeline.numerics.running import Call, this_thread
from pipeline.numerics.symbols import Symbol

_SIDE_EFFECTS = {"print", "breakpoint", "set_trace", "logging", "write", "random", "time"}
_ASSIGNMENTS = {"STORE_ATTR", "STORE_GLOBAL", "STORE_SUBSCR"}


class Unrecordable(Exception):
    pass


class Number:
    """Stands in for a number that changes from step to step, and is read from `cell`."""

    def __init__(self, cell: Floats) -> None:
        self.cell = cell

    def _has_no_value(self, *_: Any, **__: Any) -> Any:
        raise Unrecordable

    __bool__ = __eq__ = __repr__ = __format__ = __array__ = _has_no_value


class Array(NDArrayOperatorsMixin):
    """Stands in for `array`."""

    def __init__(self, array: Floats) -> None:
        self.array = array
        self.shape, self.size = array.shape, array.size
        self.strides, self.dtype = array.strides, array.dtype

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, place: Any) -> "Array":
        if not (
            place is None or type(place) is slice or type(place) is int and len(self.shape) == 2
        ):
            raise Unrecordable
        return Array(self.array[place])

    @property
    def T(self) -> "Array":
        return Array(self.array.T)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **more: Any) -> Any:
        exact = np.add, np.subtract, np.multiply, np.divide, np.negative
        plain = all(type(value) in (Array, int, float) for value in inputs)
        if ufunc not in exact or method != "__call__" or more or not plain:
            raise Unrecordable
        return _formula_of(ufunc)(*inputs)

    __bool__ = __repr__ = __format__ = __array__ = __iter__ = Number._has_no_value


class Tape:
    def __init__(self) -> None:
        self._calls: list[Call] = []
        self._matrices: list[Floats] = []
        self._used = 0

    def note(self, call: Call) -> None:
        if not all(isinstance(matrix, Array) for matrix in call.matrices):
            raise Unrecordable  # an array from elsewhere, which may differ at the next step
        matrices: Any = call.matrices
        self._calls.append(call._replace(matrices=tuple(matrix.array for matrix in matrices)))

    def new_matrix(self, rows: int, columns: int) -> Array:
        if self._used == len(self._matrices):
            self._matrices.append(memory.zeros(rows, columns))
        matrix, self._used = self._matrices[self._used], self._used + 1
        if matrix.shape != (rows, columns):
            raise Unrecordable
        return Array(matrix)

    def row_of(self, numbers: list[Any]) -> Array:
        row = self.new_matrix(1, max(1, len(numbers)))
        for n, number in enumerate(numbers):
            if isinstance(number, Number):
                _copy(Array(row.array[:, n : n + 1]), Array(number.cell))
            else:
                row.array[0, n] = number
        return row

    def rewind(self) -> list[Call]:
        """Return the calls so far. The next step gets the same matrices, in the same order."""
        calls, self._calls, self._used = self._calls, [], 0
        return calls

    def constants(self) -> list[bytes]:
        return [matrix[0].tobytes() for matrix in self._matrices]


def record(loop: Any, learner: Any, batch: Any) -> tuple[list[Call], Any] | None:
    """The calls that `loop(learner, batches)` makes for each batch, and what it yields."""

    def check(frame: FrameType, event: str, _: Any) -> None:
        if event != "call" or frame.f_globals.get("__package__") != loop.__globals__["__package__"]:
            return
        if Symbol not in map(type, frame.f_locals.values()):  # a formula is compiled, not run
            names = frame.f_code.co_names
            keeps_a_list = any(isinstance(frame.f_globals.get(name), list) for name in names)
            if keeps_a_list or _has_side_effects(frame.f_code):
                raise Unrecordable

    def on_stand_ins(threads: int) -> tuple[list[Call], Any] | None:
        this_thread.tape, this_thread.threads = Tape(), threads
        sys.setprofile(check)
        try:
            return _two_equal_steps(loop, learner, batch, this_thread.tape)
        except Exception:  # a true fault is raised again, where it belongs, by the plain loop
            return None

    # On a thread of its own, so that a profiler or debugger on this one is left alone.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(on_stand_ins, this_thread.threads).result()


def _two_equal_steps(loop: Any, learner: Any, batch: Any, tape: Tape) -> tuple[list[Call], Any]:
    """A loop that counts, or carries something from one batch to the next, fails this."""
    before_the_loop: dict[str, Any] = {}

    def batches() -> Iterator[Any]:
        before_the_loop.update(steps.gi_frame.f_locals)
        yield from (batch, batch)

    def next_step() -> tuple[list[Call], Any, Any]:
        result, calls, variables = next(steps), tape.rewind(), steps.gi_frame.f_locals
        if any(variables[name] is not value for name, value in before_the_loop.items()):
            raise Unrecordable
        counts = [v for v in variables.values() if isinstance(v, int | float)]
        counts += [len(v) for v in variables.values() if isinstance(v, list | dict)]
        places = [[(m.ctypes.data, m.shape) for m in call.matrices] for call in calls]
        kernels = [(call.kernel, call.formula) for call in calls]
        return calls, result, (counts, places, kernels, tape.constants())

    steps = loop(learner, batches())
    (*_, first), (calls, result, second) = next_step(), next_step()
    if first != second or list(steps) or tape.rewind():
        raise Unrecordable
    return calls, result


@cache
def _has_side_effects(code: CodeType) -> bool:
    assigns = any(step.opname in _ASSIGNMENTS for step in dis.get_instructions(code))
    return assigns or not _SIDE_EFFECTS.isdisjoint(code.co_names)


@cache
def _formula_of(ufunc: Any) -> Callable[..., Any]:
    return elementwise(lambda *inputs: ufunc(*inputs))


@elementwise
def _copy(to: Any, source: Any) -> None:
    to[...] = source
