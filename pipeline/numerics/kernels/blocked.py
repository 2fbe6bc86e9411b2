"""The matrix product for batches: in cache-sized blocks, shared among threads."""

from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.kernels.calls import (
    CALL_SIZE,
    COUNT,
    FORMULA,
    PARTS,
    Call,
    invoke,
    matrix_of,
    window,
    write_matrix,
)
from pipeline.numerics.kernels.compiler import leaf
from pipeline.numerics.kernels.lanes import LINE, TILE, WORD, fma, load, pointer_to, store
from pipeline.numerics.kernels.packing import has_kernel_layout, pack, scratch
from pipeline.numerics.kernels.sharing import piece_of, share_of
from pipeline.numerics.kernels.sparse import find_nonzeros, multiply_add

_TALLEST_BLOCK = 128
_WIDEST_BLOCK = 512
_ALL = np.uint64(2**WORD - 1)


def product(call: Call, part: int) -> None:
    """`out = start + a @ b`, for the matrices `a, b, start, out`.

    `out` is padded, as in ../memory.py. `start` has no row, or one, or is `out`.
    With a formula, the matrices are `a, b` and the formula's own, less its last: each block of
    `a @ b` stands in for that one while it is still in the cache.
    """
    a, b, start = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
    has_formula = call[FORMULA] != 0
    start_rows = 0 if has_formula else len(start)
    top, bottom, left, right = share_of(len(a), b.shape[1], part, call[PARTS])
    bands, strips = -((top - bottom) // _TALLEST_BLOCK), -((left - right) // _WIDEST_BLOCK)
    widest = min(right - left, _WIDEST_BLOCK)
    is_narrow = b.shape[1] <= LINE < len(a) and start_rows <= 1
    block = scratch(min(bottom - top, _TALLEST_BLOCK) * has_formula, widest)
    first_row, packed = scratch(1, widest), scratch(WORD, TILE)
    nonzeros, formula_call = np.empty(_TALLEST_BLOCK, np.uint64), np.empty(CALL_SIZE, np.int64)

    for number in range(strips * bands):
        i, end_i = piece_of(top, bottom, number % bands, bands, 8)
        j, end_j = piece_of(left, right, number // bands, strips, LINE)
        rows, columns = end_i - i, end_j - j
        sums = (
            window(block, 0, 0, rows, columns)
            if has_formula
            else window(matrix_of(call, 3), i, j, rows, columns)
        )
        for n in range(first_row.shape[1]):
            first_row[0, n] = pointer_to(start, 0, j)[n] if start_rows and n < columns else 0

        # A tile of `b` stays in the nearest cache while every row of the block uses it.
        tiles = -(-columns // TILE)
        for k in range(0, max(1, len(b)), WORD):
            depth, is_first = min(WORD, len(b) - k), k == 0 and start_rows <= 1
            factors, step = window(a, i, k, rows, depth), a.strides[1] >> 2
            needed = _ALL if is_narrow else find_nonzeros(nonzeros, factors)
            for n in range(tiles):
                column, end = piece_of(0, columns, n, tiles, LINE)
                tile, lines = (
                    window(b, k, j + column, depth, end - column),
                    -((column - end) // LINE),
                )
                if not has_kernel_layout(tile):
                    pack(packed, tile, needed)
                    tile = window(packed, 0, 0, depth, end - column)
                if is_narrow:
                    _multiply_narrow(
                        sums, window(first_row, 0, 0, 1, LINE) if is_first else sums, factors, tile
                    )
                    continue
                for row in range(rows):
                    if nonzeros[row] or is_first:
                        to = pointer_to(sums, row, column)
                        so_far = pointer_to(first_row, 0, column) if is_first else to
                        multiply_add(
                            to,
                            so_far,
                            lines,
                            nonzeros[row],
                            pointer_to(factors, row, 0),
                            step,
                            tile,
                        )
        if has_formula:
            _run_formula(call, formula_call, sums, i, j)


@leaf
def _multiply_narrow(out: Floats, start: Floats, a: Floats, b: Floats) -> None:
    """`out = start + a @ b`, for one line of columns, as an output layer has.

    A chain that narrow mostly waits for its last link, so several rows advance together. That
    gains more than skipping zeros would. The last row stands in for any that are missing.
    """
    last, step, down = len(a) - 1, a.strides[1] >> 2, len(start) > 1
    for i in range(0, len(a), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        p, q = load(start, i * down, 0, LINE), load(start, j * down, 0, LINE)
        r, s = load(start, k * down, 0, LINE), load(start, m * down, 0, LINE)
        a_i, a_j = pointer_to(a, i, 0), pointer_to(a, j, 0)
        a_k, a_m = pointer_to(a, k, 0), pointer_to(a, m, 0)
        for n in range(len(b)):
            line = load(b, n, 0, LINE)
            p, q = fma(a_i[n * step], line, p), fma(a_j[n * step], line, q)
            r, s = fma(a_k[n * step], line, r), fma(a_m[n * step], line, s)
        store(out, i, 0, p)
        store(out, j, 0, q)
        store(out, k, 0, r)
        store(out, m, 0, s)


@leaf
def _run_formula(call: Call, formula_call: Any, sums: Floats, top: int, left: int) -> None:
    formula_call[PARTS] = 1
    write_matrix(formula_call, 0, matrix_of(call, 2))  # its numbers
    for n in range(3, call[COUNT]):
        write_matrix(
            formula_call, n - 2, window(matrix_of(call, n), top, left, len(sums), sums.shape[1])
        )
    write_matrix(formula_call, call[COUNT] - 2, sums)
    invoke(call[FORMULA], formula_call.ctypes.data, 0)
