"""The matrix product for large batches: in cache-sized blocks, on several threads.

Each output is one chain of fused multiply-adds, over the non-zero `a[row, k]` in order of `k`.
Blocks and threads only decide which chain advances when, so they can be tuned without changing a
bit. Skipping zeros is most of the speed: four in five MNIST pixels are zero, and so are most ReLU
outputs.
"""

from collections.abc import Callable
from functools import lru_cache
from math import ceil

import numpy as np
from numba import float32, get_num_threads, intp, prange, typeof
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import compiled, leaf, threaded
from pipeline.numerics.descent import STANDSTILL, Step, move
from pipeline.numerics.lanes import (
    LINE,
    TILE,
    fma,
    interleave,
    load,
    nonzero_bits,
    onwards,
    store,
    zeros,
)
from pipeline.numerics.memory import aligned, round_up

_TALLEST_BLOCK = 128
_WIDE_STRIP = 256
_ALL = ~np.uint64(0)
_MATRIX = float32[:, :]


def multiply(
    out: Floats, a: Floats, b: Floats, start: Floats, velocity: Floats, step: Step
) -> None:
    """Compute `a @ b + start`: (m, k) @ (k, n) + (n,).

    With an empty `velocity` the result goes into `out`. Otherwise it is the gradient of `out`,
    which takes `step` while each block is still in the cache.
    """
    height, width = _block_shape(len(a), b.shape[1], get_num_threads())
    _all_blocks(out, a, b, start, velocity, step, height, width)


@lru_cache
def _block_shape(rows: int, columns: int, threads: int) -> tuple[int, int]:
    """Equal blocks, as many for each thread.

    Threads divide the rows, unless these are too few, or one block holds them all and `b` is so
    wide that packing it once for each thread would cost more than packing `a`.
    """
    wide = rows <= _TALLEST_BLOCK and columns >= _WIDE_STRIP * threads
    bands = 1 if wide else max(1, min(threads, rows // TILE))
    strips = threads // bands
    bands *= ceil(rows / bands / _TALLEST_BLOCK)
    return round_up(ceil(rows / bands), 4), round_up(ceil(columns / strips), LINE)


@threaded(_MATRIX, _MATRIX, _MATRIX, float32[::1], _MATRIX, typeof(STANDSTILL), intp, intp)
def _all_blocks(
    out: Floats,
    a: Floats,
    b: Floats,
    start: Floats,
    velocity: Floats,
    step: Step,
    height: int,
    width: int,
) -> None:
    per_strip = round_up(len(a), height) // height
    for block in prange(round_up(b.shape[1], width) // width * per_strip):
        strip, band = divmod(int(np.intp(block)), per_strip)  # prange counts unsigned
        _one_block(out, a, b, start, velocity, step, band * height, strip * width, height, width)


@compiled
def _one_block(
    out: Floats, a: Floats, b: Floats, start: Floats, velocity: Floats, step: Step,
    top: int, left: int, height: int, width: int,
) -> None:  # fmt: skip
    rows, columns = min(height, len(a) - top), min(width, b.shape[1] - left)
    room = round_up(columns, TILE)
    sums = aligned(rows, room + LINE)  # an odd number of lines spreads the rows over the cache
    a_block, b_block = aligned(rows, TILE), aligned(TILE, TILE)
    tail = aligned(TILE, TILE)
    nonzeros = np.empty(rows, np.uint64)
    for column in range(room):
        sums[0, column] = start[left + column] if column < columns else 0
    for row in range(1, rows):
        for column in range(0, columns, TILE):
            store(sums, row, column, load(sums, 0, column, TILE))

    for k in range(0, len(b), TILE):
        _pack(a_block, a, top, k, _ALL)
        needed = np.uint64(0)
        for row in range(rows):
            nonzeros[row] = nonzero_bits(load(a_block, row, 0, TILE))
            needed |= nonzeros[row]
        for column in range(0, columns, TILE):
            _pack(b_block, b, k, left + column, needed)
            rest = columns - column
            if rest <= LINE:
                _advance_line(sums, column, a_block, nonzeros, b_block, tail)
            elif TILE < rest <= TILE + LINE:  # a last few columns ride along with the tile
                _pack(tail, b, k, left + column + TILE, needed)
                _advance_both(sums, column, a_block, nonzeros, b_block, tail)
                break
            else:
                _advance_tile(sums, column, a_block, nonzeros, b_block, tail)

    for row in range(rows):
        target, result = onwards(out, top + row, left), onwards(sums, row, 0)
        if len(velocity):
            move(target, onwards(velocity, top + row, left), result, step, columns)
        else:
            for column in range(columns):
                target[column] = result[column]


def _advance(lanes: int, with_tail: bool) -> Callable[..., None]:
    @leaf
    def advance(
        sums: Floats, column: int, a: Floats, nonzeros: NDArray[np.uint64], b: Floats, tail: Floats
    ) -> None:
        """`sums[:, column:] += a @ [b, tail]`: the loop where the time goes."""
        for row in range(len(nonzeros)):
            bits = nonzeros[row]
            if bits:
                total = load(sums, row, column, lanes)
                extra = load(sums, row, column + TILE, LINE) if with_tail else zeros(LINE)
                while bits:
                    k = trailing_zeros(bits)
                    total = fma(a[row, k], load(b, k, 0, lanes), total)
                    if with_tail:
                        extra = fma(a[row, k], load(tail, k, 0, LINE), extra)
                    bits &= bits - np.uint64(1)
                store(sums, row, column, total)
                if with_tail:
                    store(sums, row, column + TILE, extra)

    return advance


_advance_line, _advance_tile = _advance(LINE, False), _advance(TILE, False)
_advance_both = _advance(TILE, True)


@leaf
def _pack(block: Floats, source: Floats, top: int, left: int, needed: np.uint64) -> None:
    """Fill `block` from `source[top:, left : left + TILE]`; short rows end in zeros.

    The copy stays in the first-level cache, whatever the layout of `source`. A row whose bit in
    `needed` is clear may be left out.
    """
    height, width = min(len(block), source.shape[0] - top), min(TILE, source.shape[1] - left)
    if width < TILE:
        for row in range(height):
            store(block, row, 0, zeros(TILE))
    done_height = done_width = 0
    if source.strides[1] == source.itemsize:
        if width == TILE:
            for row in range(height):
                if needed >> np.uint64(row % TILE) & np.uint64(1):
                    store(block, row, 0, load(source, top + row, left, TILE))
            return
        done_height, done_width = height, width - width % 4
        for column in range(0, done_width, 4):
            for row in range(height):
                store(block, row, column, load(source, top + row, left + column, 4))
    elif source.strides[0] == source.itemsize:  # a transposed matrix: turn it 4 x 4 at a time
        done_height, done_width = height - height % 4, width - width % 4
        for column in range(0, done_width, 4):
            for row in range(0, done_height, 4):
                i, j = top + row, left + column
                p, q = interleave(load(source, i, j, 4), load(source, i, j + 2, 4))
                r, s = interleave(load(source, i, j + 1, 4), load(source, i, j + 3, 4))
                first, second = interleave(p, r)
                third, fourth = interleave(q, s)
                store(block, row, column, first)
                store(block, row + 1, column, second)
                store(block, row + 2, column, third)
                store(block, row + 3, column, fourth)
    for row in range(height):
        for column in range(done_width if row < done_height else 0, width):
            block[row, np.uint64(column)] = source[np.uint64(top + row), np.uint64(left + column)]
