"""The matrix products for a sample or a few, with the same bits as blocked.py.

Copying blocks of the weights would cost more than the arithmetic, so these loops work on the
weights where they lie, whole cache lines at a time. Every matrix is padded, as in ../memory.py.
A kernel for some number of `lanes` takes matrices whose padded width is a multiple of it.
"""

from typing import Any

import numpy as np

from pipeline.numerics.kernels.calls import Call, matrix_of
from pipeline.numerics.kernels.lanes import LINE, TILE, WORD, fma, load, pointer_to, store
from pipeline.numerics.kernels.sparse import lowest_bit, nonzeros_of

# One pass over the rows is quicker than two, so these use more registers than blocked.py.
WIDEST = 2 * TILE if TILE > WORD else TILE + 2 * LINE


def affine(lanes: int) -> Any:
    def kernel(call: Call, _: int) -> None:
        """`out = biases + x @ weights`, for the matrices `x, weights, biases, out`."""
        x, weights, biases, out = (
            matrix_of(call, 0),
            matrix_of(call, 1),
            matrix_of(call, 2),
            matrix_of(call, 3),
        )
        for row in range(len(x)):
            for column in range(0, out.shape[1], lanes):
                total = load(biases, 0, column, lanes)
                for start in range(0, x.shape[1], WORD):
                    bits, factors = nonzeros_of(x, row, start), pointer_to(x, row, start)
                    while bits:
                        n, bits = lowest_bit(bits)
                        total = fma(factors[n], load(weights, start + n, column, lanes), total)
                store(out, row, column, total)

    return kernel


def add_product(lanes: int) -> Any:
    def kernel(call: Call, _: int) -> None:
        """`weights += x.T @ change`, for the matrices `x, change, weights`."""
        x, change, weights = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
        for row in range(len(x)):
            for column in range(0, change.shape[1], lanes):
                held = load(change, row, column, lanes)
                # Backwards, because the weights that `affine` read last are still in the cache.
                for start in range((x.shape[1] - 1) // WORD * WORD, -1, -WORD):
                    bits, factors = nonzeros_of(x, row, start), pointer_to(x, row, start)
                    while bits:
                        n, bits = lowest_bit(bits)
                        moved = fma(factors[n], held, load(weights, start + n, column, lanes))
                        store(weights, start + n, column, moved)

    return kernel


def times_transpose(call: Call, _: int) -> None:
    """`out = delta @ weights.T`, for the matrices `delta, weights, out`."""
    delta, weights, out = matrix_of(call, 0), matrix_of(call, 1), matrix_of(call, 2)
    last = len(weights) - 1
    for row in range(len(delta)):
        values, results = pointer_to(delta, row, 0), pointer_to(out, row, 0)
        # Four chains at a time, because each link of one chain must wait for the link before.
        for i in range(0, len(weights), 4):
            j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
            w0, w1 = pointer_to(weights, i, 0), pointer_to(weights, j, 0)
            w2, w3 = pointer_to(weights, k, 0), pointer_to(weights, m, 0)
            a = b = c = d = np.float32(0)
            for n in range(delta.shape[1]):
                a, b = fma(values[n], w0[n], a), fma(values[n], w1[n], b)
                c, d = fma(values[n], w2[n], c), fma(values[n], w3[n], d)
            results[i], results[j], results[k], results[m] = a, b, c, d
