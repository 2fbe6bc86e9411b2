"""Keeps the first layer sparse when a blank pixel is not zero.

Rashid's inputs are `x = ink + c` with c = 0.01, so no input is zero and every step would touch
every weight. But the `c` part moves all rows of the weights alike. Keep that common movement in
one row `u`, so that `W = V + u`, and the column sums of `V` in another row `s`. Then

    x @ W          is    [ink, c, sum(x)] @ [V; s; u]
    W += x.T @ d   is    [V; s; u] += [ink, sum(ink), c].T @ d

It is the same network and the same update, with two more inputs in place of hundreds. It holds
only if those two lines are all that a step does with `x` and `W`, which the tape shows.
"""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.memory import is_same, working_copy
from pipeline.numerics.products import PRODUCT
from pipeline.numerics.running import Call
from pipeline.numerics.sums import column_sums


def split_weights(weights: Floats) -> Floats:
    """`W` as `[V; s; u]`: (pixels, units) to (pixels + 2, units)."""
    return working_copy(np.vstack([weights, column_sums(weights), np.zeros_like(weights[0])]))


def join_weights(split: Floats) -> Floats:
    """`[V; s; u]` as `W`."""
    return split[:-2] + split[-1]


def factored(
    calls: list[Call], x: Floats, weights: Floats, inputs: list[Floats], split: Floats
) -> list[Call] | None:
    """The calls, with `split` for `weights` and the two matrices in `inputs` for `x`."""
    uses = [
        n
        for n, call in enumerate(calls)
        if any(np.may_share_memory(m, x) or np.may_share_memory(m, weights) for m in call.matrices)
    ]
    if len(uses) != 2 or any(calls[n].kernel is not PRODUCT or calls[n].formula for n in uses):
        return None
    forward, update = (calls[n].matrices for n in uses)
    found = forward[0], forward[1], update[0], update[2], update[3]
    if not all(map(is_same, found, (x, weights, x.T, weights, weights))):
        return None
    calls = list(calls)
    calls[uses[0]] = calls[uses[0]]._replace(matrices=(inputs[0], split, *forward[2:]))
    calls[uses[1]] = calls[uses[1]]._replace(matrices=(inputs[1].T, update[1], split, split))
    return calls
