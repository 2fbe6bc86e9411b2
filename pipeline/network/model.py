"""A trained network: all that is needed to classify a picture."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.preparation import Preparation, feature_count
from pipeline.network.activations import ACTIVATIONS
from pipeline.network.losses import OUTPUT_ACTIVATIONS


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    weights: tuple[Floats, ...]  # (inputs, units) for each layer
    biases: tuple[Floats, ...]  # (units,)
    activations: tuple[str, ...]
    preparation: Preparation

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
        if not set(hidden) <= set(ACTIVATIONS) or output not in OUTPUT_ACTIVATIONS:
            raise ValueError(f"unknown activations {' '.join(self.activations)[:80]!r}")
        side, kind = self.preparation.side, self.preparation.features
        # BPNetwork's files may have any number of inputs, so for pixels a remainder is allowed.
        taken = math.isqrt(self.sizes[0]) ** 2 if kind == "pixels" else self.sizes[0]
        if taken != feature_count(kind, side):
            raise ValueError(f"{self.sizes[0]} inputs are not the {kind} of {side}x{side} pictures")

    def __repr__(self) -> str:
        sizes, side = "-".join(map(str, self.sizes)), self.preparation.side
        inputs = f"{self.preparation.features} of {side}x{side} pictures"
        return f"<Network {sizes}: {', '.join(self.activations)}; on {inputs}>"

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, then of units in each layer."""
        return (len(self.weights[0]), *(len(biases) for biases in self.biases))
