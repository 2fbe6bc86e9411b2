"""Dropout: in training, each sample goes without a random share of the hidden units."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Layer
from pipeline.numerics.random import Stream


class Dropout(NamedTuple):
    share: float
    seed: int

    def masks(self, layers: list[Layer], batch_size: int, step: int) -> list[Floats]:
        """For each hidden layer, (batch, units): 0 for a unit that is left out.

        The others are scaled up to keep the mean, so a trained network runs with no masks at all.
        """
        if not self.share:
            return []
        stream, kept = Stream(self.seed, "dropout", step), 1 - self.share
        shapes = [(batch_size, len(layer.biases)) for layer in layers[:-1]]
        return [stream.chances(kept, *shape) * np.float32(1 / kept) for shape in shapes]
