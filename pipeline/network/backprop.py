"""The forward pass and back-propagation, for a batch of any size. A sample is a row."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from pipeline.base.arrays import Floats
from pipeline.network.activations import Activation
from pipeline.numerics.products import OuterProduct, affine, matmul
from pipeline.numerics.sums import column_sums


class Layer(NamedTuple):
    weights: Floats  # (inputs, units)
    biases: Floats  # (units,)
    activation: Activation


class Signal(NamedTuple):
    """What passed through a layer."""

    x: Floats  # (batch, inputs)
    z: Floats  # (batch, units)
    y: Floats  # (batch, units)
    mask: Floats | None  # dropout's factor for each y


class Gradient(NamedTuple):
    """Of the batch's mean loss, with respect to a layer."""

    weights: OuterProduct  # x.T @ delta: (inputs, units)
    biases: Floats  # (units,)


def forward(layers: list[Layer], x: Floats, masks: Sequence[Floats] = ()) -> list[Signal]:
    """Only training passes `masks`, one for each hidden layer."""
    signals = []
    for layer, mask in zip_longest(layers, masks):
        z = affine(x, layer.weights, layer.biases)  # x @ W + b
        y = layer.activation.function(z)
        signals.append(Signal(x, z, y, mask))
        x = y if mask is None else y * mask
    return signals


def backward(
    layers: list[Layer], signals: list[Signal], targets: Floats, pass_raw_error: bool = False
) -> list[Gradient]:
    """`pass_raw_error` is Rashid's shortcut, which leaves the slope out of what is passed back."""
    gradients: list[Gradient] = []
    error = (signals[-1].y - targets) / len(targets)
    for n in reversed(range(len(layers))):
        layer, (x, z, y, mask) = layers[n], signals[n]
        if mask is not None:
            error = error * mask
        delta = error * layer.activation.slope(z, y)  # (batch, units)
        gradients.insert(0, Gradient(OuterProduct(x, delta), column_sums(delta)))
        if n > 0:
            error = matmul(error if pass_raw_error else delta, layer.weights.T)  # (batch, inputs)
    return gradients
