"""The three matrix operations of back-propagation.

Each has two forms. Python hands a large batch to the threaded code of `blocked.py`. For a sample
or a few, even the calls would cost more than the sums, so the whole training loop is compiled and
takes in the loops of `direct.py`. The batch size alone decides, never the machine.
"""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics import blocked, direct
from pipeline.numerics.compiler import in_compiled_code
from pipeline.numerics.descent import STANDSTILL, Step

LARGEST_DIRECT_BATCH = 16
_NO_VELOCITY = np.empty((0, 0), np.float32)


@in_compiled_code(direct.affine)
def affine(x: Floats, weights: Floats, biases: Floats) -> Floats:
    """`x @ weights + biases`: (m, k) @ (k, n) + (n,)."""
    if (x.shape[1], len(biases)) != weights.shape:
        raise ValueError(f"cannot compute {x.shape} @ {weights.shape} + {biases.shape}")
    out = np.empty((len(x), len(biases)), np.float32)
    blocked.multiply(out, x, weights, biases, _NO_VELOCITY, STANDSTILL)
    return out


@in_compiled_code(direct.times_transpose)
def times_transpose(delta: Floats, weights: Floats) -> Floats:
    """`delta @ weights.T`: (m, n) @ (n, k)."""
    return affine(delta, weights.T, np.zeros(len(weights), np.float32))


@in_compiled_code(direct.descend)
def descend(weights: Floats, velocity: Floats, x: Floats, delta: Floats, step: Step) -> None:
    """Move `weights` one step down their gradient, `x.T @ delta`: (k, m) @ (m, n)."""
    blocked.multiply(weights, x.T, delta, np.zeros(delta.shape[1], np.float32), velocity, step)
