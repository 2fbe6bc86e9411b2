"""Transposing matrices of bytes."""

from typing import Any

from llvmlite import ir
from numba import intp, types
from numba.core import cgutils
from numba.extending import intrinsic

from pipeline.base.arrays import Pixels
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import pointer_to, shuffled

_SIDE = 16


@leaf
def transpose(out: Pixels, source: Pixels) -> None:
    """`out[j, i] = source[i, j]`, wherever both exist. Rows must be contiguous."""
    rows, columns = min(len(source), out.shape[1]), min(source.shape[1], len(out))
    if rows < _SIDE or columns < _SIDE:
        for i in range(rows):
            for j in range(columns):
                pointer_to(out, j, i)[0] = pointer_to(source, i, j)[0]
        return
    for left in range(0, columns, _SIDE):
        for top in range(0, rows, _SIDE):
            i, j = min(top, rows - _SIDE), min(left, columns - _SIDE)  # the last ones overlap
            _transpose_square(
                pointer_to(out, j, i), out.strides[0], pointer_to(source, i, j), source.strides[0]
            )


@intrinsic
def _transpose_square(_: Any, out: Any, out_step: Any, source: Any, source_step: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def rows_at(first: Any, step: Any) -> list[Any]:
            kind = ir.VectorType(cgutils.int8_t, _SIDE).as_pointer()
            return [
                cgutils.pointer_add(builder, first, builder.mul(step, step.type(n)), kind)
                for n in range(_SIDE)
            ]

        # Four perfect shuffles of sixteen rows are a transposition.
        rows, half = [builder.load(row, align=1) for row in rows_at(*args[2:])], _SIDE // 2
        order = [lane + side for lane in range(_SIDE) for side in (0, _SIDE)]
        for _ in range(4):
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [
                shuffled(builder, a, b, part)
                for a, b in pairs
                for part in (order[:_SIDE], order[_SIDE:])
            ]
        for row, pointer in zip(rows, rows_at(*args[:2]), strict=True):
            builder.store(row, pointer, align=1)

    return types.void(out, intp, source, intp), generate
