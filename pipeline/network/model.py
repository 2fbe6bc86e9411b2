"""A trained network: all that is needed to classify a picture."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Floats

HIDDEN_ACTIVATIONS = ("sigmoid", "tanh", "relu")


@dataclass(frozen=True, eq=False)
class Network:
    weights: tuple[Floats, ...]  # (inputs, units) for each layer
    biases: tuple[Floats, ...]  # (units,)
    activations: tuple[str, ...]
    input_range: tuple[float, float]  # the inputs that pixels 0 and 255 become
    deskew: bool = False  # whether pictures are stood upright first

    def __post_init__(self) -> None:
        """Compiled code checks no bounds, so a network that does not add up must never exist."""
        if not 0 < len(self.weights) == len(self.biases) == len(self.activations):
            raise ValueError("each layer needs weights, biases and an activation")
        inputs = None
        for weights, biases in zip(self.weights, self.biases, strict=True):
            if weights.ndim != 2 or not weights.size or biases.shape != weights.shape[1:]:
                raise ValueError("a layer's weights and biases do not match")
            if inputs not in (None, len(weights)):
                raise ValueError("a layer's inputs do not match the layer before")
            if not all(a.dtype == np.float32 and np.isfinite(a).all() for a in (weights, biases)):
                raise ValueError("weights and biases must be finite float32 numbers")
            inputs = len(biases)
        *hidden, output = self.activations
        if not set(hidden) <= set(HIDDEN_ACTIVATIONS) or output not in ("sigmoid", "softmax"):
            raise ValueError(f"unknown activations {' '.join(self.activations)[:80]!r}")
        if len(self.input_range) != 2 or not all(abs(end) <= 255 for end in self.input_range):
            raise ValueError("the input range must be two numbers from -255 to 255")
        if self.deskew and self.side**2 != self.sizes[0]:
            raise ValueError("deskewing needs square pictures")

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer."""
        return (len(self.weights[0]), *(len(biases) for biases in self.biases))

    @property
    def side(self) -> int:
        """Of the square pictures that it takes."""
        return math.isqrt(self.sizes[0])

    @property
    def input_scaling(self) -> tuple[np.float32, np.float32]:
        """`scale` and `blank`, where `input = pixel * scale + blank`."""
        low, high = self.input_range
        return np.float32((high - low) / 255), np.float32(low)
