"""One step of gradient descent with momentum and weight decay."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import compiled, inner
from pipeline.numerics.lanes import fma

# An idle velocity decays into denormal numbers, on which some CPUs are a hundred times slower.
_NEGLIGIBLE = np.float32(1e-30)


class Step(NamedTuple):
    rate: np.float32
    momentum: np.float32
    decay: np.float32


STANDSTILL = Step(np.float32(0), np.float32(0), np.float32(0))


@inner
def move(weights: Floats, velocity: Floats, gradient: Floats, step: Step, count: int) -> None:
    """For the first `count` numbers of three contiguous rows:

    velocity = momentum * velocity + decay * weights + gradient
    weights -= rate * velocity
    """
    for n in range(count):
        speed = fma(step.momentum, velocity[n], fma(step.decay, weights[n], gradient[n]))
        speed = np.float32(0) if abs(speed) < _NEGLIGIBLE else speed
        velocity[n] = speed
        weights[n] = fma(-step.rate, speed, weights[n])


@compiled
def descend_biases(biases: Floats, velocity: Floats, delta: Floats, step: Step) -> None:
    """Move `biases` down their gradient, the sum of the rows of `delta`. Biases do not decay."""
    gradient = np.zeros(len(biases), np.float32)
    for row in range(len(delta)):
        for column in range(len(biases)):
            gradient[column] += delta[row, column]
    move(biases, velocity, gradient, Step(step.rate, step.momentum, np.float32(0)), len(biases))
