"""Notes the kernels that one training step runs, by calling it on stand-ins for its arrays.

Only approved code gets this far (see ../approval.py), so every step of an epoch does the same.
"""

from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pipeline.base.arrays import Doubles, Floats, Integers, Pixels
from pipeline.numerics import memory
from pipeline.numerics.approval import watched
from pipeline.numerics.background import Background
from pipeline.numerics.batches import Batches, Step
from pipeline.numerics.formulas import formula_of
from pipeline.numerics.running import Kernel, Runner, this_thread
from pipeline.numerics.symbols import Unsupported

_ARITHMETIC = np.add, np.subtract, np.multiply, np.divide, np.negative
_MOST_NUMBERS = 4096  # that change from step to step


class RecordedCall(NamedTuple):
    kernel: Kernel
    matrices: tuple[Floats, ...]
    formula: Kernel | None
    parts: int


class Number(NDArrayOperatorsMixin):
    """Stands in for a number that changes from step to step. `values` has it for each step."""

    def __init__(self, values: Doubles) -> None:
        self.values = values

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **more: Any) -> Any:
        if Array in map(type, inputs):
            return NotImplemented
        _check_arithmetic(ufunc, method, inputs, more)
        return Number(ufunc(*(a.values if type(a) is Number else a for a in inputs)))

    def _has_no_value(self, *_: Any, **__: Any) -> Any:
        raise Unsupported("a look at a value")

    __bool__ = __repr__ = __format__ = __array__ = __float__ = __index__ = _has_no_value


class Array(NDArrayOperatorsMixin):
    """Stands in for `array`."""

    def __init__(self, array: Floats) -> None:
        self.array = array
        self.shape, self.size = array.shape, array.size
        self.strides, self.dtype, self.flags = array.strides, array.dtype, array.flags

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, place: Any) -> "Array":
        is_a_row = type(place) is int and len(self.shape) == 2
        if not (place is None or is_a_row or (type(place) is slice and place.step is None)):
            raise Unsupported("indexing")
        return Array(self.array[place])

    def reshape(self, *shape: Any) -> "Array":
        if not self.array.flags.c_contiguous:
            raise Unsupported("reshaping")
        return Array(self.array.reshape(*shape))

    @property
    def T(self) -> "Array":
        return Array(self.array.T)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **more: Any) -> Any:
        _check_arithmetic(ufunc, method, inputs, more)
        result = formula_of(ufunc, tuple(map(type, inputs))).apply(inputs)
        if result is NotImplemented:
            raise Unsupported("arrays of unlike shapes")
        return result

    __bool__ = __repr__ = __format__ = __array__ = __iter__ = Number._has_no_value


def _check_arithmetic(ufunc: Any, method: str, inputs: Any, more: Any) -> None:
    if ufunc not in _ARITHMETIC or method != "__call__":
        raise Unsupported(f"np.{ufunc.__name__} outside an @elementwise formula")
    if more:
        raise Unsupported("arithmetic in place outside an @elementwise formula")
    if not all(type(value) in (Array, Number, int, float) for value in inputs):
        raise Unsupported("an array that belongs to no layer")


class _SplitOnly(Background):
    """On a tape, nothing else uses the whole weights, so they can wait until it has been played."""

    def __init__(self, background: Background, weights: Any) -> None:
        vars(self).update(vars(background), weights=weights, split=Array(background.split))

    def take_in_edits(self) -> None:
        pass

    def renew_weights(self) -> None:
        pass


class Tape(Runner):
    """`calls` read the matrices `x`, `targets` and `numbers`, and write `outputs`.

    `columns` has each of the `numbers`, as a constant or for every step.
    """

    outputs: Floats

    def __init__(self, batches: Batches, runner: Runner) -> None:
        self.threads, self.calls = runner.threads, list[RecordedCall]()
        self.x = memory.zeros(batches.size, batches.pixels.shape[1])
        self.targets = memory.zeros(batches.size, batches.targets.shape[1])
        self.numbers, self.columns = memory.zeros(1, _MOST_NUMBERS), list[Any]()

    def run(
        self,
        kernel: Kernel,
        matrices: Any,
        work: int = 0,
        formula: Kernel | None = None,
        by_samples: bool = False,
    ) -> None:
        if not all(type(matrix) is Array or not matrix.size for matrix in matrices):
            raise Unsupported("an array that belongs to no layer")
        arrays = tuple(getattr(matrix, "array", matrix) for matrix in matrices)
        whole = self.background and self.background.weights.array
        if self.background and any(np.may_share_memory(array, whole) for array in arrays):
            raise Unsupported("the first layer's weights for more than their two products")
        self.calls.append(RecordedCall(kernel, arrays, formula, self.parts_for(work)))

    def new_matrix(self, rows: int, columns: int) -> Any:
        return Array(memory.zeros(rows, columns))

    def new_array(self, *shape: int) -> Floats:
        raise Unsupported("pictures")

    def inputs(self, pixels: Pixels, chosen: Integers, scaling: tuple[Any, Any]) -> Floats:
        return self.x

    def row_of(self, numbers: list[Any]) -> Any:
        if Number not in map(type, numbers):
            return Array(np.array([numbers], np.float32))
        start = len(self.columns)
        self.columns += (n.values if type(n) is Number else n for n in numbers)
        if len(self.columns) > _MOST_NUMBERS:
            raise Unsupported(f"more than {_MOST_NUMBERS} changing numbers in a step")
        return Array(self.numbers[:, start : len(self.columns)])


def record(
    loop: Callable[[Any, Any], Any], learner: Any, arrays: Sequence[Floats], batches: Batches
) -> Tape:
    """Note what `loop(learner, batches)` does with one batch. `arrays` are all that it changes.

    It raises `Unapproved` or `Unsupported` for a step that must run as it is written.
    """
    runner = this_thread.runner
    tape, stand_ins = Tape(batches, runner), {id(array): Array(array) for array in arrays}
    if background := runner.background:
        tape.background = _SplitOnly(background, stand_ins[id(background.weights)])
    counts = np.arange(1.0, 1 + len(batches.rates)) + batches.steps_before
    rates: Any = [Number(column) for column in batches.rates.T.astype(np.float64)]
    step = Step(Number(counts), rates, batches.epoch, batches.seed)  # type: ignore[arg-type]
    targets, learner = Array(tape.targets), deepcopy(learner, copy(stand_ins))

    def one_step() -> Any:
        this_thread.runner = tape
        next(iter(batches))  # playback stands in for this code too, so it must be approved
        return list(loop(learner, [(Array(tape.x), targets, step)]))

    match watched(one_step):
        case [(Array() as outputs, scored)] if scored is targets and outputs.shape == targets.shape:
            tape.outputs = outputs.array
            return tape
    raise Unsupported("other targets than the batch's")
