"""The pieces that all the matrix products share.

Each output is one chain of fused multiply-adds, over the non-zero `a[row, k]` in order of `k`.
Blocks and threads only decide which chain advances when, so they can be tuned without changing a
bit. Skipping zeros is most of the speed: four in five MNIST pixels are zero, and so are most ReLU
outputs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy.typing import NDArray

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import LINE, TILE, WORD, Lanes, load, nonzero_bits, pointer_to

_ONE = np.uint64(1)


@leaf
def nonzeros_of(a: Floats, row: int, start: int) -> np.uint64:
    """Bit `n` is set where `a[row, start + n]` is not zero. The row must be contiguous."""
    count = a.shape[1] - start
    if count >= WORD:
        return nonzero_bits(load(a, row, start, WORD))
    bits, whole_lines = np.uint64(0), count // LINE * LINE
    for n in range(0, whole_lines, LINE):
        bits |= nonzero_bits(load(a, row, start + n, LINE)) << np.uint64(n)
    for n in range(whole_lines, count):
        bits |= np.uint64(a[np.uint64(row), np.uint64(start + n)] != 0) << np.uint64(n)
    return bits


@leaf
def find_nonzeros(nonzeros: NDArray[np.uint64], a: Floats) -> np.uint64:
    """Note those of each row of `a`, which is at most `WORD` wide. Return the columns with any."""
    rows, columns = a.shape
    if a.strides[1] == 4:
        for row in range(rows):
            nonzeros[row] = nonzeros_of(a, row, 0)
    else:  # a transposed matrix: the loops over its rows use vectors
        for row in range(rows):
            nonzeros[row] = 0
        for first in range(0, columns - columns % 8, 8):
            numbers, step = pointer_to(a, 0, first), a.strides[1] >> 2
            for row in range(rows):
                eight = np.uint32(0)
                for n in range(8):
                    eight |= np.uint32(1 << n if numbers[n * step + row] != 0 else 0)
                nonzeros[row] |= np.uint64(eight) << np.uint64(first)
        for n in range(columns - columns % 8, columns):
            numbers = pointer_to(a, 0, n)
            for row in range(rows):
                nonzeros[row] |= np.uint64(numbers[row] != 0) << np.uint64(n)
    needed = np.uint64(0)
    for row in range(rows):
        needed |= nonzeros[row]
    return needed


@leaf
def lowest_bit(bits: np.uint64) -> tuple[int, np.uint64]:
    """Return the lowest set bit's place, and the bits without it."""
    return int(np.intp(trailing_zeros(bits))), bits & (bits - _ONE)


@intrinsic
def multiply_add(
    _: Any, to: Any, start: Any, lines: Any, bits: Any, factors: Any, step: Any, b: Any
) -> Any:
    """The loop where the time goes, on the first `lines` cache lines at two pointers:

        to[:] = start[:] + sum(factors[k * step] * b[k] for each k whose bit is set)

    The sum stays in registers, which takes a copy of the loop for each number of lines. Written as
    Python, those would take Numba several seconds longer to compile.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to, start, lines, bits, factors, step, b = args
        b = context.make_array(signature.args[-1])(context, builder, b)
        row_bytes = builder.extract_value(b.strides, 0)
        done = builder.append_basic_block()
        switch = builder.switch(lines, done)
        for count in range(1, TILE // LINE + 1):
            lanes, case = Lanes(count * LINE), builder.append_basic_block()
            switch.add_case(count, case)
            builder.position_at_end(case)
            total = cgutils.alloca_once_value(builder, lanes.load(builder, start))
            left = cgutils.alloca_once_value(builder, bits)
            with _while_any(builder, left) as k:
                factor = builder.load(builder.gep(factors, [builder.mul(k, step)]))
                row = lanes.load(
                    builder, cgutils.pointer_add(builder, b.data, builder.mul(k, row_bytes))
                )
                builder.store(lanes.fma(builder, factor, row, builder.load(total)), total)
            lanes.store(builder, to, builder.load(total))
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(to, start, types.intp, types.uint64, factors, types.intp, b), generate


@contextmanager
def _while_any(builder: Any, variable: Any) -> Iterator[Any]:
    """Emit a loop that clears the lowest bit of `variable`, and gives its place."""
    test = builder.append_basic_block()
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(variable)
    with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0))):
        builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), variable)
        yield builder.cttz(bits, cgutils.true_bit)
        builder.branch(test)
