"""How wrong the outputs are. Training only reports these; it learns from their gradients."""

import numpy as np

from pipeline.base.arrays import Doubles, Floats
from pipeline.numerics.compiler import compiled
from pipeline.numerics.elementary import log

# A running total of each loss is kept at these places in an array.
SQUARED_ERROR, CROSS_ENTROPY = range(2)


@compiled
def add_losses(totals: Doubles, outputs: Floats, targets: Floats, cross_entropy: bool) -> None:
    """Add each sample's ½ e·e to `totals` and, if asked, its -t·log(o)."""
    o, t = outputs.ravel(), targets.ravel()
    squares, entropy = totals[SQUARED_ERROR], totals[CROSS_ENTROPY]
    for n in range(len(o)):
        error = np.float64(t[n] - o[n])
        squares += 0.5 * error * error
    if cross_entropy:
        logs = np.empty(len(o))
        for n in range(len(o)):  # apart from the sum, so that this loop can use vectors
            logs[n] = log(o[n])
        for n in range(len(o)):
            entropy -= t[n] * logs[n]
    totals[SQUARED_ERROR], totals[CROSS_ENTROPY] = squares, entropy
