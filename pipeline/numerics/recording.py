"""A recorded training step, made ready for kernels/playback.py."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.batches import Batches
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.running import Call, Kernel, kernels, this_thread, write_call
from pipeline.numerics.strips import Strips

_INPUTS, _FACTORED_INPUTS = Kernel("inputs.scaled"), Kernel("inputs.factored")
_TIMES_TRANSPOSE = Kernel("direct.times_transpose")


class Recording:
    """`calls` read the matrices `x`, `targets` and `numbers`, and write `outputs`.

    `numbers` is a row with the step's number and its rates.
    With two matrices in `x`, they are those of background.py.
    """

    def __init__(
        self, calls: list[Call], x: list[Floats], targets: Floats, numbers: Floats, outputs: Floats
    ) -> None:
        self.is_factored, self.strips = len(x) > 1, Strips(calls)
        self._buffers = targets, numbers, outputs
        self._threads = max(call.parts for call in calls)
        # Making its own inputs is quicker for a thread than fetching them from another core.
        copies = [x, *([memory.working_copy(m) for m in x] for _ in range(1, self._threads))]
        self._alive = calls, copies

        size = kernels("calls").CALL_SIZE
        self._tape = np.zeros((1 + len(calls), self._threads, size), np.int64)
        for part, own in enumerate(copies):
            first = _FACTORED_INPUTS if self.is_factored else _INPUTS
            write_call(self._tape[0, part], first, (own[0], own[-1]), None, self._threads)
            for n, call in enumerate(calls, 1):
                if part < call.parts:
                    matrices = [_moved(m, x[0], own[0]) for m in self.strips.matrices(call, part)]
                    write_call(self._tape[n, part], *call._replace(matrices=tuple(matrices)))

    def play(self, batches: Batches, steps: slice) -> tuple[Floats, Floats]:
        """The outputs and the targets."""
        order = batches.order[steps.start * batches.size : steps.stop * batches.size]
        team, targets = this_thread.team, batches.targets_of(order)
        team.recruit(self._threads)
        outputs, scaling = np.empty_like(targets), np.array([batches.scaling])
        counts = np.arange(steps.start, steps.stop) + batches.steps_before + 1
        numbers = np.column_stack([counts.astype(np.float32), batches.rates[steps]])
        data = batches.pixels, scaling, order[np.newaxis], targets, numbers, outputs
        kernels("playback").play(self._tape, team.board, *self._buffers, *data)
        return outputs, targets


def directly(call: Call) -> list[Call]:
    """A product as calls of kernels/direct.py, where that has it."""
    if call.kernel is not PRODUCT or call.formula:
        return [call]
    a, b, start, out = call.matrices
    if start is out and all(map(memory.is_padded, (a.T, b))):
        return _in_registers("direct.add_product", a.T, b, out)
    if len(start) == 1 and all(map(memory.is_padded, (a, b, start))):
        return _in_registers("direct.affine", a, b, start, out)
    if not len(start) and all(map(memory.is_padded, (a, b.T))):
        return [Call(_TIMES_TRANSPOSE, (a, b.T, out), None, 1)]
    return [call]


def _in_registers(name: str, x: Floats, *matrices: Floats) -> list[Call]:
    """One call for the columns that fill the registers, and one for the rest."""
    width, widest = matrices[0].shape[1], kernels("direct").WIDEST
    edge = width - width % widest
    pieces = [(0, edge, widest), (edge, width, -((edge - width) // memory.LINE) * memory.LINE)]
    return [
        Call(Kernel(name, lanes), (x, *(matrix[:, left:right] for matrix in matrices)), None, 1)
        for left, right, lanes in pieces
        if left < right
    ]


def _moved(matrix: Floats, x: Floats, copy: Floats) -> Floats:
    return copy if memory.is_same(matrix, x) else copy.T if memory.is_same(matrix, x.T) else matrix
