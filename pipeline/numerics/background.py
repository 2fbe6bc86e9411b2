"""Keeps the first layer sparse when a blank pixel is not zero.

Rashid's inputs are `x = ink + c` with c = 0.01, so no input is zero and every step would touch
every weight. But the `c` part moves all rows of the weights alike. Keep that common movement in
one row `u`, so that `W = V + u`, and the column sums of `V` in another row `s`. Then

    x @ W          is    [ink, c, sum(x)] @ [V; s; u]
    W += x.T @ d   is    [V; s; u] += [ink, sum(ink), c].T @ d

It is the same network and the same update, with two more inputs in place of hundreds. products.py
computes both lines this way, in the plain loop and in the replay alike, so both round alike.
"""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import memory
from pipeline.numerics.running import Kernel, by_rows, kernels, this_thread
from pipeline.numerics.sums import column_sums

_EXTEND = Kernel("factoring.extend")


class Background:
    """`weights` is `W`, and `split` is `[V; s; u]`.

    The plain loop may read or change `W` at any time, so it is kept whole beside `split`.
    """

    def __init__(self, weights: Floats, blank: np.float32) -> None:
        self.weights, self._blank = weights, float(blank)
        self.split = memory.zeros(len(weights) + 2, weights.shape[1])
        self._split()

    def extended(self, x: Floats, for_update: bool) -> Floats:
        """Return what multiplies `split` in the place of `x`."""
        self.take_in_edits()
        runner = this_thread.runner
        out = runner.new_matrix(len(x), len(self.split))
        runner.run(_EXTEND, (runner.row_of([self._blank, for_update]), by_rows(x), out))
        return out

    def take_in_edits(self) -> None:
        if kernels("factoring").differs(self.weights, self.split):
            self._split()

    def renew_weights(self) -> None:
        kernels("factoring").join(self.weights, self.split)

    def _split(self) -> None:
        self.split[:-2], self.split[-2], self.split[-1] = self.weights, column_sums(self.weights), 0
