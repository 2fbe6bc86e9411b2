"""Dropout: in training, each sample goes without a random share of the hidden units."""

from pipeline.base.arrays import Floats
from pipeline.network.layers import Activation, Layer, no_weights
from pipeline.numerics.batches import Step
from pipeline.numerics.random import random_mask


class Dropout(Layer, listed=False):
    """The other units are scaled up to keep the mean, so a trained network needs no such layer."""

    share: float
    number: int  # among the network's, so that each has masks of its own

    def forward(self, x: Floats, step: Step | None) -> Floats:
        if step is None:
            return x
        rows, units = x.shape
        self.mask = random_mask(rows, units, 1 - self.share, step.seed, step.number, self.number)
        return x * self.mask

    def backward(self, error: Floats) -> Floats:
        return error * self.mask


def with_dropout(layers: list[Layer], share: float) -> list[Layer]:
    """Return the layers with dropout after each hidden activation, except on pictures."""
    result, number = [], 0
    for layer in layers:
        result.append(layer)
        is_hidden = isinstance(layer, Activation) and layer is not layers[-1]
        if share and is_hidden and len(layer.output_shape) == 1:
            result.append(Dropout(share, number))
            result[-1].connect(layer.output_shape, no_weights)
            number += 1
    return result
