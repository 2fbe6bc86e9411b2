"""Vector instructions for Numba, which has no way to write them itself.

A `Lanes` value is a run of float32 numbers held in registers. LLVM maps it onto whatever the CPU
has (AVX-512, AVX2, SSE, NEON), and each lane is computed as it would be alone. Nothing here checks
bounds: the caller makes sure that a row has room.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LINE = 16  # float32 numbers in a cache line
TILE = 64  # numbers that fit in registers at once; their non-zeros fit in the bits of a uint64


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.FloatType(), lanes.count))


def _address(context: Any, builder: Any, signature: Any, args: Any, target: Any) -> Any:
    """A pointer to the `target` at `matrix[row, column]`, which are the first three arguments."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2))
    pointer = cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])
    return builder.bitcast(pointer, context.get_value_type(target).as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """The `count` numbers in memory from `matrix[row, column]` on, for a constant `count`."""
    lanes = Lanes(count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, lanes), align=4)

    return lanes(matrix, row, column, count), generate


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    """Lanes of zeros, for a constant `count`."""
    lanes = Lanes(count.literal_value)
    return lanes(count), lambda context, *_: context.get_constant_null(lanes)


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`matrix[row, column : column + len(lanes)] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args, lanes), align=4)

    return types.void(matrix, row, column, lanes), generate


@intrinsic
def fma(_: Any, factor: Any, b: Any, c: Any) -> Any:
    """`factor * b + c`, rounded once. `b` and `c` are both float32, or both lanes."""
    if factor != types.float32 or b != c:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar, *rest = args
        kind, name = rest[0].type, "llvm.fma.f32"
        if isinstance(b, Lanes):
            name = f"llvm.fma.v{b.count}f32"
            first = builder.insert_element(kind(ir.Undefined), scalar, cgutils.int32_t(0))
            scalar = builder.shuffle_vector(
                first, first, ir.VectorType(cgutils.int32_t, b.count)(None)
            )
        function = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind, [kind] * 3), name
        )
        return builder.call(function, [scalar, *rest])

    return b(factor, b, c), generate


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Any:
    """An integer whose bit `n` is set where lane `n` is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(lanes.count)), ir.IntType(64))

    return types.uint64(lanes), generate


@intrinsic
def interleave(_: Any, a: Any, b: Any) -> Any:
    """`a[0], b[0], a[1], b[1], ...`, as a first half and a second half."""
    pair = types.UniTuple(a, 2)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane + side for lane in range(a.count) for side in (0, a.count)]
        indices = ir.VectorType(cgutils.int32_t, a.count)
        halves = order[: a.count], order[a.count :]
        shuffled = [builder.shuffle_vector(*args, indices(half)) for half in halves]
        return context.make_tuple(builder, pair, shuffled)

    return pair(a, b), generate


@intrinsic
def onwards(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:]` as a bare pointer: threads would contend for a view's use count."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _address(context, builder, signature, args, types.float32)

    return types.CPointer(types.float32)(matrix, row, column), generate
