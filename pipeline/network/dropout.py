"""Dropout: in training, each sample goes without a random share of the hidden units."""

from typing import NamedTuple

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Layer
from pipeline.numerics.masks import random_mask


class Dropout(NamedTuple):
    share: float
    seed: int

    def masks(self, layers: list[Layer], batch_size: int, step: int) -> list[Floats]:
        """For each hidden layer, (batch, units): 0 for a unit that is left out.

        The others are scaled up to keep the mean, so a trained network runs with no masks at all.
        """
        if not self.share:
            return []
        return [
            random_mask(batch_size, len(layer.biases), 1 - self.share, self.seed, step, n)
            for n, layer in enumerate(layers[:-1])
        ]
