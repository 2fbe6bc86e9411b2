"""The forward pass and back-propagation, for a batch of any size. A sample is a row."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.activations import activate, times_slope
from pipeline.numerics.compiler import any_layout, inner
from pipeline.numerics.descent import Step, descend_biases
from pipeline.numerics.product import affine, descend, times_transpose


@any_layout
class Layer(NamedTuple):
    weights: Floats  # (inputs, units)
    biases: Floats  # (units,)
    activation: int


@any_layout
class Velocity(NamedTuple):
    """What momentum remembers of a layer's earlier gradients."""

    weights: Floats
    biases: Floats


class Rule(NamedTuple):
    """The parts of the update rule that stay the same throughout training."""

    momentum: np.float32
    weight_decay: np.float32
    learn_biases: bool
    pass_raw_error: bool  # Rashid's shortcut: pass back the error instead of delta


@inner
def forward(layers: list[Layer], x: Floats) -> list[Floats]:
    """The input `x`, (batch, inputs), followed by the output of each layer."""
    signals = [x]
    for layer in layers:
        z = affine(signals[-1], layer.weights, layer.biases)  # x @ W + b: (batch, units)
        signals.append(activate(layer.activation, z))
    return signals


@inner
def backward(
    layers: list[Layer],
    velocities: list[Velocity],
    signals: list[Floats],
    targets: Floats,
    rates: Floats,
    rule: Rule,
) -> None:
    """Move every layer one step down the gradient of the batch's mean loss."""
    error = (signals[-1] - targets) / np.float32(len(targets))  # (batch, classes)
    for n in range(len(layers) - 1, -1, -1):
        layer, velocity, x, y = layers[n], velocities[n], signals[n], signals[n + 1]
        delta = times_slope(layer.activation, error, y)  # error * f'(z): (batch, units)
        if n > 0:  # delta @ W.T, with W as it was before this step: (batch, inputs)
            error = times_transpose(error if rule.pass_raw_error else delta, layer.weights)

        step = Step(rates[n], rule.momentum, rule.weight_decay)
        descend(layer.weights, velocity.weights, x, delta, step)  # W -= rate * x.T @ delta
        if rule.learn_biases:
            descend_biases(layer.biases, velocity.biases, delta, step)  # b -= rate * sum(delta)
