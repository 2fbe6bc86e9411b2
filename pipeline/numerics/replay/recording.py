"""A tape, made ready for kernels/playback.py. Each thread gets its own strips of the matrices."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.batches import Batches
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.replay.tape import RecordedCall, Tape
from pipeline.numerics.running import INPUTS, Kernel, kernels, this_thread, write_call
from pipeline.numerics.symbols import Formula

SMALL_BATCH = 16  # up to this, kernels/direct.py is quicker than kernels/blocked.py
_TIMES_TRANSPOSE = Kernel("direct.times_transpose")

Columns = tuple[int, int]  # left and right


class Recording:
    def __init__(self, tape: Tape) -> None:
        calls = tape.calls
        if len(tape.x) <= SMALL_BATCH:
            calls = [direct for call in calls for direct in _calls_for_few_samples(call)]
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


def _calls_for_few_samples(call: RecordedCall) -> list[RecordedCall]:
    """Return a product as calls of kernels/direct.py, where that has it."""
    if call.kernel is not PRODUCT or call.formula:
        return [call]
    a, b, start, out = call.matrices
    if start is out and all(map(memory.is_padded, (a.T, b))):
        return _in_registers("direct.add_product", a.T, b, out)
    if len(start) == 1 and all(map(memory.is_padded, (a, b, start))):
        return _in_registers("direct.affine", a, b, start, out)
    if not len(start) and all(map(memory.is_padded, (a, b.T))):
        return [RecordedCall(_TIMES_TRANSPOSE, (a, b.T, out), None, 1)]
    return [call]


def _in_registers(name: str, x: Floats, *matrices: Floats) -> list[RecordedCall]:
    """Return one call for the columns that fill the registers, and one for the rest."""
    width, widest = matrices[0].shape[1], kernels("direct").WIDEST
    edge = width - width % widest
    pieces = [(0, edge, widest), (edge, width, -((edge - width) // memory.LINE) * memory.LINE)]
    return [
        RecordedCall(
            Kernel(name, lanes), (x, *(matrix[:, left:right] for matrix in matrices)), None, 1
        )
        for left, right, lanes in pieces
        if left < right
    ]


def _moved(matrix: Floats, x: Floats, copy: Floats) -> Floats:
    return copy if memory.is_same(matrix, x) else copy.T if memory.is_same(matrix, x.T) else matrix


class Strips:
    def __init__(self, calls: list[RecordedCall], whole: list[Floats]) -> None:
        """`whole` are the matrices that playback reads or writes between the calls."""
        uses = [(m, _columns(call, n)) for call in calls for n, m in enumerate(call.matrices)]
        uses += [(matrix, [(0, matrix.shape[1])]) for matrix in whole]
        self._strips: dict[tuple[int, Columns], tuple[Floats, Floats]] = {}
        divided = {m.ctypes.data: (m, set(c)) for m, c in uses if len(m) > 1 and len(set(c)) > 1}
        for address, (matrix, columns) in divided.items():
            others = (use for use in uses if np.may_share_memory(use[0], matrix))
            if all(memory.is_same(m, matrix) and set(c) == columns for m, c in others):
                for left, right in columns:
                    part = matrix[:, left:right]
                    self._strips[address, (left, right)] = part, memory.zeros(*part.shape)

    def matrices(self, call: RecordedCall, part: int) -> list[Floats]:
        """Return the matrices that this part is to be given in place of `call.matrices`."""
        matrices = list(call.matrices)
        for n, matrix in enumerate(matrices):
            left, right = _columns(call, n)[part]
            if len(matrix) and (found := self._strips.get((matrix.ctypes.data, (left, right)))):
                matrices[n] = _placed_at(left, found[1], matrix.shape[1])
        return matrices

    def fill(self) -> None:
        for whole, strip in self._strips.values():
            strip[...] = whole

    def write_back(self) -> None:
        for whole, strip in self._strips.values():
            whole[...] = strip


def _columns(call: RecordedCall, n: int) -> list[Columns]:
    """Return the columns of the call's matrix `n` that each part uses."""
    width = call.matrices[n].shape[1]
    numbers = 0 if isinstance(call.kernel, Formula) else 2 if call.formula else None
    if n == numbers or (call.kernel is PRODUCT and n == 0):
        return [(0, width)] * call.parts
    share_of = kernels("sharing").share_of
    return [share_of(1, width, part, call.parts)[2:] for part in range(call.parts)]


def _placed_at(left: int, strip: Floats, width: int) -> Floats:
    """Return a matrix in which only the columns from `left` on are real, and are `strip`."""
    before = as_strided(strip, (len(strip), left + 1), (strip.strides[0], -4))[:, left:]
    return as_strided(before, (len(strip), width), strip.strides)
