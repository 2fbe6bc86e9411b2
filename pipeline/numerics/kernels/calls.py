"""A call of a kernel, written out as numbers, so that another thread or a tape can make it.

A kernel is a function `kernel(call, part)` of matrices. `call` points at the fields named
below, and then at five numbers for each matrix: its address, its shape and its strides.
"""

from typing import Any

from llvmlite import ir
from numba import float32, int64, intp, types
from numba.core import cgutils
from numba.extending import intrinsic

from pipeline.base.arrays import Floats, Integers
from pipeline.numerics.kernels.compiler import compiled, leaf, read_only
from pipeline.numerics.running import MOST_MATRICES

Call = Any  # a pointer to int64

KERNEL, FORMULA, PARTS, COUNT, _MATRICES = range(5)
CALL_SIZE = _MATRICES + 5 * MOST_MATRICES


@compiled(int64[::1], intp, intp, intp, intp, *[read_only(float32, 2, "A")] * MOST_MATRICES)
def write_call(
    call: Integers, kernel: int, formula: int, parts: int, count: int,
    a: Floats, b: Floats, c: Floats, d: Floats, e: Floats, f: Floats, g: Floats, h: Floats,
) -> None:  # fmt: skip
    call[KERNEL], call[FORMULA], call[PARTS], call[COUNT] = kernel, formula, parts, count
    for n, matrix in enumerate((a, b, c, d, e, f, g, h)):
        write_matrix(call, n, matrix)


@leaf
def write_matrix(call: Call, n: int, matrix: Any) -> None:
    at = _MATRICES + 5 * n
    call[at] = matrix.ctypes.data
    call[at + 1], call[at + 2] = matrix.shape
    call[at + 3], call[at + 4] = matrix.strides


def reader_of(element: Any) -> Any:
    @intrinsic
    def read(_: Any, call: Any, n: Any) -> Any:
        """Return the call's matrix `n`."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.gep(args[0], [builder.mul(args[1], cgutils.intp_t(5))])
            fields = [builder.load(cgutils.gep(builder, first, _MATRICES + n)) for n in range(5)]
            return _matrix(context, builder, element, fields[0], fields[1:3], fields[3:])

        return element[:, :](call, intp), generate

    return read


matrix_of = reader_of(float32)


@intrinsic
def window(_: Any, matrix: Any, top: Any, left: Any, rows: Any, columns: Any) -> Any:
    """`matrix[top:, left:][:rows, :columns]`, without a use count to keep up."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = context.make_array(matrix)(context, builder, args[0])
        corner = cgutils.get_item_pointer(context, builder, matrix, whole, args[1:3])
        address = builder.ptrtoint(corner, cgutils.intp_t)
        return _matrix(context, builder, matrix.dtype, address, args[3:], whole.strides)

    return matrix.dtype[:, :](matrix, intp, intp, intp, intp), generate


def _matrix(
    context: Any, builder: Any, element: Any, address: Any, shape: Any, strides: Any
) -> Any:
    matrix = context.make_array(element[:, :])(context, builder)
    data = builder.inttoptr(address, matrix.data.type)
    context.populate_array(
        matrix,
        data=data,
        shape=shape,
        strides=strides,
        itemsize=element.bitwidth // 8,
        meminfo=None,
    )
    return matrix._getvalue()


@intrinsic
def invoke(_: Any, function: Any, call: Any, part: Any) -> Any:
    """`function(call, part)`, where the first two are addresses."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.intp_t] * 2)
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(intp, intp, intp), generate
