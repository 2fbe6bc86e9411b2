"""Vector instructions for Numba, which has no way to write them itself.

A `Lanes` value is a run of float32 numbers held in registers. LLVM maps it onto whatever the CPU
has (AVX-512, AVX2, SSE, NEON), and each lane is computed as it would be alone. Nothing here checks
bounds: the caller makes sure that a row has room.
"""

import operator
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pipeline.numerics.memory import LINE as LINE

WORD = 64  # numbers whose non-zeros are noted in the bits of one uint64

_CPU_FEATURES = (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
TILE = 128 if "+avx512f" in _CPU_FEATURES else 64  # numbers that are summed in registers at once


class Lanes(types.Type):
    """Whole lines, or part of one. LLVM handles a single vector of an odd length badly."""

    def __init__(self, count: int) -> None:
        self.lines, self.vector = -(-count // LINE), ir.VectorType(ir.FloatType(), min(count, LINE))
        self.array = ir.ArrayType(self.vector, self.lines)
        super().__init__(f"Lanes({count})")

    # These write LLVM instructions.

    def load(self, builder: Any, pointer: Any) -> Any:
        lines = [builder.load(line, align=4) for line in self._lines_at(builder, pointer)]
        return cgutils.pack_array(builder, lines)

    def store(self, builder: Any, pointer: Any, lanes: Any) -> None:
        for n, line in enumerate(self._lines_at(builder, pointer)):
            builder.store(builder.extract_value(lanes, n), line, align=4)

    def fma(self, builder: Any, factor: Any, b: Any, c: Any) -> Any:
        if factor.type == ir.FloatType():
            line = _repeated(builder, factor, self.vector.count)
            factor = cgutils.pack_array(builder, [line] * self.lines)
        lines = zip(*(cgutils.unpack_tuple(builder, x) for x in (factor, b, c)), strict=True)
        name = f"llvm.fma.v{self.vector.count}f32"
        return cgutils.pack_array(builder, [_call(builder, name, self.vector, *x) for x in lines])

    def _lines_at(self, builder: Any, pointer: Any) -> list[Any]:
        first = builder.bitcast(pointer, self.vector.as_pointer())
        return [cgutils.gep(builder, first, n) for n in range(self.lines)]


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.array)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Return a pointer to `matrix[row, column]`, which are the first three arguments."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    row, column = (context.cast(builder, args[n], signature.args[n], types.intp) for n in (1, 2))
    return cgutils.get_item_pointer(context, builder, kind, matrix, [row, column])


def _repeated(builder: Any, value: Any, count: int) -> Any:
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    return shuffled(builder, first, first, [0] * count)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic(prefer_literal=True)
def load(_: Any, matrix: Any, row: Any, column: Any, count: Any) -> Any:
    """Return the `count` numbers from `matrix[row, column]` on, for a constant `count`."""
    lanes = Lanes(count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return lanes.load(builder, _address(context, builder, signature, args))

    return lanes(matrix, row, column, count), generate


@intrinsic(prefer_literal=True)
def zeros(_: Any, count: Any) -> Any:
    """Return lanes of zeros, for a constant `count`."""
    lanes = Lanes(count.literal_value)
    return lanes(count), lambda context, *_: context.get_constant_null(lanes)


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`matrix[row, column : column + len(lanes)] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes.store(builder, _address(context, builder, signature, args), args[3])

    return types.void(matrix, row, column, lanes), generate


@intrinsic
def load_some(_: Any, pointer: Any, at: Any, count: Any) -> Any:
    """Return one line, from `pointer[at]` on. Beyond `count`, it reads nothing and has zeros."""
    line = Lanes(LINE)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, found = builder.gep(args[0], [args[1]]), cgutils.alloca_once(builder, line.array)
        with _if_whole(builder, args[2]) as (whole, partial):
            with whole:
                builder.store(line.load(builder, start), found)
            with partial:
                name, masked = "llvm.masked.load.v16f32.p0", _masked(builder, start, args[2])
                some = _call(builder, name, line.vector, *masked, line.vector(None))
                builder.store(cgutils.pack_array(builder, [some]), found)
        return builder.load(found)

    return line(pointer, types.intp, types.intp), generate


@intrinsic
def store_some(_: Any, pointer: Any, at: Any, line: Any, count: Any) -> Any:
    """`pointer[at : at + count] = line[:count]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.gep(args[0], [args[1]])
        with _if_whole(builder, args[3]) as (whole, partial):
            with whole:
                line.store(builder, start, args[2])
            with partial:
                values, masked = builder.extract_value(args[2], 0), _masked(builder, start, args[3])
                _call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), values, *masked)

    return types.void(pointer, types.intp, line, types.intp), generate


def _if_whole(builder: Any, count: Any) -> Any:
    """Some CPUs are slow with a mask, even one that lets everything through."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(LINE)), likely=True)


def _masked(builder: Any, pointer: Any, count: Any) -> tuple[Any, Any, Any]:
    """Return a line's address, its alignment, and which of its lanes come before `count`."""
    counts = _repeated(builder, builder.trunc(count, cgutils.int32_t), LINE)
    mask = builder.icmp_signed("<", counts.type(list(range(LINE))), counts)
    return builder.bitcast(pointer, Lanes(LINE).vector.as_pointer()), cgutils.int32_t(4), mask


@intrinsic(prefer_literal=True)
def lanes_at(_: Any, pointer: Any, at: Any, count: Any) -> Any:
    """`pointer[at : at + count]`, for a constant `count`."""
    lanes = Lanes(count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return lanes.load(builder, builder.gep(args[0], [args[1]]))

    return lanes(pointer, types.intp, count), generate


@intrinsic
def put(_: Any, pointer: Any, at: Any, lanes: Any) -> Any:
    """`pointer[at : at + len(lanes)] = lanes`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes.store(builder, builder.gep(args[0], [args[1]]), args[2])

    return types.void(pointer, types.intp, lanes), generate


@intrinsic
def add_multiples(_: Any, totals: Any, factors: Any, places: Any, line: Any) -> Any:
    """Return `totals` with `factors[places[n]] * line` added to each line `n` of it.

    `places` is a pointer to them, or else a number that they are the multiples of.
    """
    is_a_step = isinstance(places, types.Integer)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        one, sums = Lanes(LINE), []
        for n, total in enumerate(cgutils.unpack_tuple(builder, args[0])):
            if is_a_step:
                place = builder.mul(args[2], cgutils.intp_t(n))
            else:
                place = builder.load(cgutils.gep(builder, args[2], n))
            factor = builder.load(builder.gep(args[1], [place]))
            more = one.fma(builder, factor, args[3], cgutils.pack_array(builder, [total]))
            sums.append(builder.extract_value(more, 0))
        return cgutils.pack_array(builder, sums)

    return totals(totals, factors, types.intp if is_a_step else places, line), generate


@intrinsic(prefer_literal=True)
def gather(_: Any, pointer: Any, places: Any, count: Any) -> Any:
    """Return the lines that start at `pointer[places[n]]`, a constant `count` of numbers in all."""
    lanes = Lanes(count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (builder.load(cgutils.gep(builder, args[1], n)) for n in range(lanes.lines))
        lines = (Lanes(LINE).load(builder, builder.gep(args[0], [start])) for start in starts)
        return cgutils.pack_array(builder, [builder.extract_value(line, 0) for line in lines])

    return lanes(pointer, places, count), generate


def _allow(operation: Any, instruction: str) -> None:
    """Let Python's operator work on two single lines."""

    @type_callable(operation)
    def result_type(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Lanes) and a == b and a.lines == 1 else None

    @lower_builtin(operation, Lanes, Lanes)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lines = (builder.extract_value(lanes, 0) for lanes in args)
        return cgutils.pack_array(builder, [getattr(builder, instruction)(*lines)])


_allow(operator.add, "fadd")
_allow(operator.sub, "fsub")


@intrinsic
def filled(_: Any, value: Any) -> Any:
    """Return one line, with `value` in every lane."""
    lanes = Lanes(LINE)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [_repeated(builder, args[0], LINE)])

    return lanes(types.float32), generate


@intrinsic
def where_above(_: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    """`np.where(a > b, yes, no)`, for one line."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, yes, no = (builder.extract_value(lanes, 0) for lanes in args)
        return cgutils.pack_array(
            builder, [builder.select(builder.fcmp_ordered(">", a, b), yes, no)]
        )

    return a(a, b, yes, no), generate


@intrinsic
def fma(_: Any, factor: Any, b: Any, c: Any) -> Any:
    """`factor * b + c`, rounded once. `b` and `c` are float32 or lanes, and `factor` may be too."""
    if factor not in (types.float32, b) or b != c:
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(b, Lanes):
            return b.fma(builder, *args)
        return _call(builder, "llvm.fma.f32", args[0].type, *args)

    return b(factor, b, c), generate


@intrinsic
def nonzero_bits(_: Any, lanes: Any) -> Any:
    """Return an integer whose bit `n` is set where lane `n` is not zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.IntType(64)(0)
        for n, line in enumerate(cgutils.unpack_tuple(builder, args[0])):
            flags = builder.fcmp_unordered("!=", line, line.type(None))
            more = builder.zext(builder.bitcast(flags, ir.IntType(line.type.count)), bits.type)
            bits = builder.or_(bits, builder.shl(more, bits.type(n * LINE)))
        return bits

    return types.uint64(lanes), generate


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    """Return the sum of whole lines of lanes: first line by line, and then half onto half."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = reduce(builder.fadd, cgutils.unpack_tuple(builder, args[0]))
        while half := total.type.count // 2:
            halves = ([*range(start, start + half)] for start in (0, half))
            total = builder.fadd(*(shuffled(builder, total, total, order) for order in halves))
        return builder.extract_element(total, cgutils.int32_t(0))

    return types.float32(lanes), generate


@intrinsic
def interleave(_: Any, a: Any, b: Any) -> Any:
    """`a[0], b[0], a[1], b[1], ...`, as a first half and a second half. For a line or less."""
    pair, count = types.UniTuple(a, 2), a.vector.count

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane + side for lane in range(count) for side in (0, count)]
        first, second = (builder.extract_value(lanes, 0) for lanes in args)
        halves = (shuffled(builder, first, second, half) for half in (order[:count], order[count:]))
        return context.make_tuple(builder, pair, [cgutils.pack_array(builder, [h]) for h in halves])

    return pair(a, b), generate


def shuffled(builder: Any, a: Any, b: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(cgutils.int32_t, len(order))(order))


@intrinsic
def pointer_to(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Return the address of `matrix[row, column]`. A loop over it is known to be contiguous."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _address(context, builder, signature, args)

    return types.CPointer(matrix.dtype)(matrix, row, column), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start to bring `matrix[row, column]` into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep_close, data)

    return types.void(matrix, row, column), generate
