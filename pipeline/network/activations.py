"""The activation functions and their derivatives, on (batch, units) matrices."""

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.numerics.compiler import compiled
from pipeline.numerics.elementary import exp

# Compiled code knows an activation by number.
SIGMOID, TANH, RELU, SOFTMAX = range(4)
NUMBERS = {"sigmoid": SIGMOID, "tanh": TANH, "relu": RELU, "softmax": SOFTMAX}

# A plain 1 would turn the arithmetic into float64.
ZERO, ONE, TWO = np.float32(0), np.float32(1), np.float32(2)


@compiled
def activate(kind: int, z: Floats) -> Floats:
    """`y = f(z)`."""
    rows, units = z.shape
    y = np.empty((rows, units), np.float32)
    for i in range(rows):
        if kind == SIGMOID:
            for j in range(units):
                y[i, j] = ONE / (ONE + exp(-z[i, j]))
        elif kind == TANH:
            for j in range(units):
                y[i, j] = ONE - TWO / (ONE + exp(TWO * z[i, j]))
        elif kind == RELU:
            for j in range(units):
                y[i, j] = ZERO if z[i, j] < 0 else z[i, j]
        else:  # softmax; subtracting the largest z keeps the ratios and avoids overflow
            largest, total = z[i, 0], ZERO
            for j in range(units):
                largest = z[i, j] if z[i, j] > largest else largest
            for j in range(units):
                y[i, j] = exp(z[i, j] - largest)
            for j in range(units):
                total += y[i, j]
            for j in range(units):
                y[i, j] /= total
    return y


@compiled
def times_slope(kind: int, error: Floats, y: Floats) -> Floats:
    """`error * f'(z)`, where `y = f(z)`."""
    delta = np.empty(error.shape, np.float32)
    for i in range(len(y)):
        for j in range(y.shape[1]):
            if kind == SIGMOID:
                slope = y[i, j] * (ONE - y[i, j])
            elif kind == TANH:
                slope = ONE - y[i, j] * y[i, j]
            elif kind == RELU:
                slope = ONE if y[i, j] > 0 else ZERO
            else:  # softmax: its derivative cancels against that of the cross-entropy
                slope = ONE
            delta[i, j] = error[i, j] * slope
    return delta
