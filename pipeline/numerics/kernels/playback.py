"""Makes the calls on a tape once for each batch."""

from numba import float32, int64, uint8

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.kernels.calls import window, write_matrix
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.kernels.lanes import pointer_to
from pipeline.numerics.kernels.team import lead

_BUFFER, _TABLE = float32[:, :], read_only(float32, 2)


@compiled(
    int64[:, :, ::1], int64[:, ::1], _BUFFER, _BUFFER, _BUFFER,
    read_only(uint8, 2), _TABLE, read_only(int64, 2), _TABLE, _TABLE, _BUFFER,
)  # fmt: skip
def play(
    tape: Integers, board: Integers, t: Floats, row: Floats, y: Floats,
    pixels: Pixels, scaling: Floats, order: Integers, targets: Floats,
    numbers: Floats, outputs: Floats,
) -> None:  # fmt: skip
    """`tape[call, part]` reads `t` and `row`, and writes `y`. Its first call is from scaling.py."""
    for part in range(tape.shape[1]):
        write_matrix(tape[0, part], 1, pixels)
        write_matrix(tape[0, part], 2, scaling)
    for step in range(len(numbers)):
        first = step * len(y)
        for part in range(tape.shape[1]):
            write_matrix(tape[0, part], 3, window(order, 0, first, 1, order.shape[1] - first))
        _copy(t, window(targets, first, 0, len(t), t.shape[1]))
        _copy(row, window(numbers, step, 0, 1, row.shape[1]))
        for n in range(len(tape)):
            lead(tape[n], board)
        _copy(window(outputs, first, 0, len(y), y.shape[1]), y)


@leaf
def _copy(to: Floats, source: Floats) -> None:
    for row in range(len(to)):
        for n in range(to.shape[1]):
            pointer_to(to, row, 0)[n] = pointer_to(source, row, 0)[n]
