"""A tape, made ready for kernels/playback.py."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.batches import Batches
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.replay.strips import Strips
from pipeline.numerics.replay.tape import Call, Tape
from pipeline.numerics.running import INPUTS, Kernel, kernels, this_thread, write_call

SMALL_BATCH = 16  # up to this, kernels/direct.py is quicker than kernels/blocked.py
_TIMES_TRANSPOSE = Kernel("direct.times_transpose")


class Recording:
    def __init__(self, tape: Tape) -> None:
        calls = tape.calls
        if len(tape.x) <= SMALL_BATCH:
            calls = [direct for call in calls for direct in _directly(call)]
        self._tape, self.strips = tape, Strips(calls, [tape.x, tape.targets, tape.outputs])
        self._threads = max(call.parts for call in calls)
        # Making its own inputs is quicker for a thread than fetching them from another core.
        self._inputs = [tape.x, *(memory.working_copy(tape.x) for _ in range(1, self._threads))]

        size = kernels("calls").CALL_SIZE
        self._program = np.zeros((1 + len(calls), self._threads, size), np.int64)
        for part, own in enumerate(self._inputs):
            write_call(self._program[0, part], INPUTS, (own,), None, self._threads)
            for row, call in zip(self._program[1:, part], calls, strict=True):
                if part < call.parts:
                    matrices = [_moved(m, tape.x, own) for m in self.strips.matrices(call, part)]
                    write_call(row, call.kernel, matrices, call.formula, call.parts)

    def play(self, batches: Batches, steps: slice) -> tuple[Floats, Floats]:
        """Return the outputs and the targets."""
        order = batches.order[steps.start * batches.size : steps.stop * batches.size]
        tape, team, targets = self._tape, this_thread.runner.team, batches.targets_of(order)
        team.recruit(self._threads)
        outputs, scaling = np.empty_like(targets), np.array([batches.scaling])
        numbers = np.empty((steps.stop - steps.start, len(tape.columns)), np.float32)
        for n, column in enumerate(tape.columns):
            numbers[:, n] = column[steps] if np.ndim(column) else column
        buffers = tape.targets, tape.numbers[:, : len(tape.columns)], tape.outputs
        data = batches.pixels, scaling, order[np.newaxis], targets, numbers, outputs
        kernels("playback").play(self._program, team.board, *buffers, *data)
        return outputs, targets


def _directly(call: Call) -> list[Call]:
    """Return a product as calls of kernels/direct.py, where that has it."""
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
    """Return one call for the columns that fill the registers, and one for the rest."""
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
