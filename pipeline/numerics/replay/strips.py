"""Gives each thread its own memory for its strip of a matrix's columns.

Where two threads write the two halves of each row, a CPU that reads ahead keeps taking cache lines
from the other core. That can cost more than all the arithmetic. On a tape, every use of a matrix is
known, so one that threads only ever use strip by strip can be stored that way.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.replay.tape import Call
from pipeline.numerics.running import kernels
from pipeline.numerics.symbols import Formula

Columns = tuple[int, int]  # left and right


class Strips:
    def __init__(self, calls: list[Call], whole: list[Floats]) -> None:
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

    def matrices(self, call: Call, part: int) -> list[Floats]:
        """Those that this part is to be given in place of `call.matrices`."""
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


def _columns(call: Call, n: int) -> list[Columns]:
    """Of the call's matrix `n`, that each part uses."""
    width = call.matrices[n].shape[1]
    numbers = 0 if isinstance(call.kernel, Formula) else 2 if call.formula else None
    if n == numbers or (call.kernel is PRODUCT and n == 0):
        return [(0, width)] * call.parts
    share_of = kernels("sharing").share_of
    return [share_of(1, width, part, call.parts)[2:] for part in range(call.parts)]


def _placed_at(left: int, strip: Floats, width: int) -> Floats:
    """A matrix in which only the columns from `left` on are real, and are `strip`."""
    before = as_strided(strip, (len(strip), left + 1), (strip.strides[0], -4))[:, left:]
    return as_strided(before, (len(strip), width), strip.strides)
