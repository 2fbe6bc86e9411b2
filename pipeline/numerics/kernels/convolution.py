"""The kernels of ../pictures.py that convolve. Threads divide the samples, which are rows.

Each kernel's first matrix is `[[height, width, channels, size, padding]]`, of its pictures `x`.
"""

from typing import Any

import numpy as np

from pipeline.base.arrays import Floats, Integers
from pipeline.numerics.kernels.calls import (
    CALL_SIZE,
    FORMULA,
    PARTS,
    Call,
    invoke,
    matrix_of,
    transposed,
    window,
    write_matrix,
)
from pipeline.numerics.kernels.compiler import inner, leaf
from pipeline.numerics.kernels.lanes import (
    LINE,
    WORD,
    fma,
    load_from,
    nonzero_bits,
    pointer_to,
    store_to,
)
from pipeline.numerics.kernels.packing import scratch
from pipeline.numerics.kernels.sharing import piece_of

_ONE = np.float32(1)


def gather(lanes: int) -> Any:
    multiply = _dense_product(lanes)

    def kernel(call: Call, part: int) -> None:
        """Each output is a chain over its patch. The other matrices are `x, weights, biases, out`."""
        x, weights, out = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 4)
        frame, corners, offsets = _frame(call)
        filters, biases = weights.shape[1], pointer_to(matrix_of(call, 3), 0, 0)
        first, last = piece_of(0, len(x), part, abs(call[PARTS]), 1)
        for sample in range(first, last):
            _fill(frame, x, sample, call)
            to = pointer_to(out, sample, 0)
            multiply(to, filters, biases, 0, frame, corners, offsets, weights)

    return kernel


def dense_gradients(lanes: int) -> Any:
    multiply = _dense_product(lanes)

    def kernel(call: Call, part: int) -> None:
        """Add `patches.T @ error`, and then the sum of `error`, to each group's row of `sums`.

        The other matrices are `x, error, sums`.
        """
        x, error, sums = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 3)
        frame, corners, offsets = _frame(call)
        filters = error.shape[1] // len(corners)
        own = scratch(len(corners), filters)  # a copy of the error, which can be read in lines
        own[:] = 0
        first, last = piece_of(0, len(sums), part, abs(call[PARTS]), 1)
        for group in range(first, last):
            to = _cleared(sums, group)
            start, stop = piece_of(0, len(x), group, len(sums), 1)
            for sample in range(start, stop):
                _fill(frame, x, sample, call)
                for pixel in range(len(own)):
                    values = pointer_to(error, sample, pixel * filters)
                    _copy(pointer_to(own, pixel, 0), values, filters)
                    _add(pointer_to(sums, group, len(offsets) * filters), values, filters)
                multiply(to, filters, to, filters, frame, offsets, corners, own)

    return kernel


def _dense_product(lanes: int) -> Any:
    @leaf
    def multiply(
        out: Any, width: int, start: Any, start_step: int,
        a: Floats, rows: Integers, terms: Integers, b: Floats,
    ) -> None:  # fmt: skip
        """`out[i] = start[i] + sum(a[rows[i] + terms[n]] * b[n] for each n)`.

        Six rows stay in registers. The last row stands in for any that are missing.
        """
        last = len(rows) - 1
        for column in range(0, width, lanes):
            count = width - column
            for i in range(0, len(rows), 6):
                j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                p, q = min(i + 4, last), min(i + 5, last)
                a_i, a_j = pointer_to(a, 0, rows[i]), pointer_to(a, 0, rows[j])
                a_k, a_m = pointer_to(a, 0, rows[k]), pointer_to(a, 0, rows[m])
                a_p, a_q = pointer_to(a, 0, rows[p]), pointer_to(a, 0, rows[q])
                t = load_from(start, i * start_step + column, lanes, count)
                u = load_from(start, j * start_step + column, lanes, count)
                v = load_from(start, k * start_step + column, lanes, count)
                w = load_from(start, m * start_step + column, lanes, count)
                y = load_from(start, p * start_step + column, lanes, count)
                z = load_from(start, q * start_step + column, lanes, count)
                for n in range(len(terms)):
                    line, at = load_from(pointer_to(b, n, column), 0, lanes, lanes), terms[n]
                    t, u, v = fma(a_i[at], line, t), fma(a_j[at], line, u), fma(a_k[at], line, v)
                    w, y, z = fma(a_m[at], line, w), fma(a_p[at], line, y), fma(a_q[at], line, z)
                store_to(out, i * width + column, t, count)
                store_to(out, j * width + column, u, count)
                store_to(out, k * width + column, v, count)
                store_to(out, m * width + column, w, count)
                store_to(out, p * width + column, y, count)
                store_to(out, q * width + column, z, count)

    return multiply


def scatter(call: Call, part: int) -> None:
    """Each input pixel is multiplied by all the weights, and adds its terms to the outputs near it.

    That makes one wide product, which skips zeros. The other matrices are `x, weights, biases,
    out`, where `weights` is (channels, patch * filters) with each patch's rows back to front.
    """
    x, weights, out = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 4)
    height, width, channels, size, padding = _geometry(call)
    biases, filters = pointer_to(matrix_of(call, 3), 0, 0), weights.shape[1] // (size * size)
    out_height, out_width = height + 2 * padding - size + 1, width + 2 * padding - size + 1
    inputs, terms = scratch(WORD, channels), scratch(WORD, weights.shape[1])
    places, product = np.empty((WORD, 3), np.int64), np.zeros(CALL_SIZE, np.int64)
    first, last = piece_of(0, len(x), part, abs(call[PARTS]), 1)
    count = 0
    for sample in range(first, last):
        for pixel in range(out_height * out_width):
            _copy(pointer_to(out, sample, pixel * filters), biases, filters)
        for pixel in range(height * width):
            values = pointer_to(x, sample, pixel * channels)
            if _any(values, channels):
                _copy(pointer_to(inputs, count, 0), values, channels)
                places[count, 0], places[count, 1] = sample, pixel // width + padding
                places[count, 2], count = pixel % width + padding - size + 1, count + 1
            if count == WORD or (sample == last - 1 and pixel == height * width - 1):
                found = window(terms, 0, 0, count, weights.shape[1])
                a = window(inputs, 0, 0, count, channels)
                _multiply(call, product, a, weights, window(terms, 0, 0, 0, 0), found)
                for n in range(count):
                    owner, bottom, left = places[n, 0], places[n, 1], places[n, 2]
                    skipped, stop = max(0, -left), min(size, out_width - left)
                    for row in range(max(0, bottom - out_height + 1), min(size, bottom + 1)):
                        at = (bottom - row) * out_width + left + skipped
                        source = pointer_to(terms, n, (row * size + skipped) * filters)
                        _add(
                            pointer_to(out, owner, at * filters), source, (stop - skipped) * filters
                        )
                count = 0


def sparse_gradients(call: Call, part: int) -> None:
    """Like `dense_gradients`, for `error.T @ patches`, which skips the zeros of the error."""
    x, error, sums = matrix_of(call, 1), matrix_of(call, 2), matrix_of(call, 3)
    frame, corners, offsets = _frame(call)
    size = _geometry(call)[3]
    filters, run = error.shape[1] // len(corners), len(offsets) // size
    errors, patches = scratch(WORD, filters), scratch(WORD, len(offsets))
    totals, product = scratch(filters, len(offsets)), np.zeros(CALL_SIZE, np.int64)
    patches[:] = 0
    first, last = piece_of(0, len(sums), part, abs(call[PARTS]), 1)
    for group in range(first, last):
        _cleared(sums, group)
        totals[:], count = 0, 0
        start, stop = piece_of(0, len(x), group, len(sums), 1)
        for sample in range(start, stop):
            _fill(frame, x, sample, call)
            for pixel in range(len(corners)):
                values = pointer_to(error, sample, pixel * filters)
                if _any(values, filters):
                    _copy(pointer_to(errors, count, 0), values, filters)
                    _add(pointer_to(sums, group, len(offsets) * filters), values, filters)
                    for n in range(0, len(offsets), run):
                        source = pointer_to(frame, 0, corners[pixel] + offsets[n])
                        _copy(pointer_to(patches, count, n), source, run)
                    count += 1
                if count == WORD or (count and sample == stop - 1 and pixel == len(corners) - 1):
                    a, b = (
                        window(errors, 0, 0, count, filters),
                        window(patches, 0, 0, count, len(offsets)),
                    )
                    out = window(totals, 0, 0, filters, len(offsets))
                    _multiply(call, product, transposed(a), b, out, out)
                    count = 0
        for n in range(filters):
            _copy(pointer_to(sums, group, n * len(offsets)), pointer_to(totals, n, 0), len(offsets))


@leaf
def _geometry(call: Call) -> tuple[int, int, int, int, int]:
    numbers = pointer_to(matrix_of(call, 0), 0, 0)
    return int(numbers[0]), int(numbers[1]), int(numbers[2]), int(numbers[3]), int(numbers[4])


@inner
def _frame(call: Call) -> tuple[Floats, Integers, Integers]:
    """Return room for a picture and its padding, each patch's start in it, and a patch's offsets."""
    height, width, channels, size, padding = _geometry(call)
    height, width = height + 2 * padding, width + 2 * padding
    across, run = width - size + 1, size * channels
    corners, offsets = (
        np.empty((height - size + 1) * across, np.int64),
        np.empty(size * run, np.int64),
    )
    for n in range(len(corners)):
        corners[n] = (n // across * width + n % across) * channels
    for n in range(len(offsets)):
        offsets[n] = n // run * width * channels + n % run
    frame = scratch(1, height * width * channels)
    frame[:] = 0
    return frame, corners, offsets


@leaf
def _fill(frame: Floats, x: Floats, sample: int, call: Call) -> None:
    height, width, channels, _, padding = _geometry(call)
    for row in range(height):
        to = pointer_to(frame, 0, ((row + padding) * (width + 2 * padding) + padding) * channels)
        _copy(to, pointer_to(x, sample, row * width * channels), width * channels)


@leaf
def _multiply(call: Call, product: Any, a: Floats, b: Floats, start: Floats, out: Floats) -> None:
    """Call blocked.product, which `call` has as its formula."""
    product[PARTS] = 1
    write_matrix(product, 0, a)
    write_matrix(product, 1, b)
    write_matrix(product, 2, start)
    write_matrix(product, 3, out)
    invoke(call[FORMULA], product.ctypes.data, 0)


@leaf
def _cleared(matrix: Floats, row: int) -> Any:
    values = pointer_to(matrix, row, 0)
    for n in range(matrix.shape[1]):
        values[n] = 0
    return values


@leaf
def _any(values: Any, count: int) -> bool:
    for n in range(0, count, LINE):
        if nonzero_bits(load_from(values, n, LINE, count - n)):
            return True
    return False


@leaf
def _copy(to: Any, source: Any, count: int) -> None:
    for n in range(0, count, LINE):
        store_to(to, n, load_from(source, n, LINE, count - n), count - n)


@leaf
def _add(to: Any, source: Any, count: int) -> None:
    for n in range(0, count, LINE):
        total = fma(_ONE, load_from(source, n, LINE, count - n), load_from(to, n, LINE, count - n))
        store_to(to, n, total, count - n)
