"""A network: a list of layers, and how pictures become its inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.base.preparation import Preparation, feature_count
from pipeline.network.layers import Activation, Gradients, Layer, Softmax
from pipeline.numerics.batches import Step


@dataclass(init=False, eq=False, repr=False)
class Network:
    layers: list[Layer]  # the last one turns logits into scores
    preparation: Preparation

    def __init__(
        self, layers: Sequence[Layer], preparation: Preparation, **arrays: Sequence[Floats]
    ) -> None:
        """It takes copies of the built `layers`, which share their arrays.

        `arrays` replace those of one name, as in `dataclasses.replace(network, weights=[...])`.
        """
        self.layers, self.preparation = [layer.bare_copy() for layer in layers], preparation
        for name, values in arrays.items():
            owners = [layer for layer in self.layers if name in layer.array_shapes]
            for layer, array in zip(owners, values, strict=True):
                setattr(layer, name, array)

    def forward(self, x: Floats, step: Step | None = None) -> Floats:
        """Return the last layer's output. `signals` keeps that of each."""
        self.signals = []
        for layer in self.layers:
            x = layer.forward(x, step)
            self.signals.append(x)
        return x

    def backward(
        self, error: Floats, from_logits: bool = False, pass_raw_error: bool = False
    ) -> list[Gradients]:
        """Return each layer's gradients. `errors` keeps the error at each layer's output.

        With `from_logits`, `error` has been passed back through the last layer already.
        `pass_raw_error` is Rashid's shortcut, which leaves the slopes out of what is passed back.
        """
        gradients: list[Gradients] = [{} for _ in self.layers]
        self.errors, raw_error = {}, error
        first = min(n for n, layer in enumerate(self.layers) if layer.array_shapes)
        for n in reversed(range(first, len(self.layers) - from_logits)):
            layer, self.errors[n] = self.layers[n], error
            gradients[n] = layer.gradients(error)
            if n > first:  # nothing before that layer learns, so nothing there needs an error
                error = layer.backward(raw_error if pass_raw_error else error)
                raw_error = raw_error if isinstance(layer, Activation) else error
        return gradients

    def named(self, name: str) -> tuple[Floats, ...]:
        """Return the array of that name from each layer that has one."""
        return tuple(getattr(layer, name) for layer in self.layers if name in layer.array_shapes)

    @property
    def weights(self) -> tuple[Floats, ...]:
        """Each matrix of weights is (inputs, units)."""
        return self.named("weights")

    @property
    def biases(self) -> tuple[Floats, ...]:
        return self.named("biases")

    @property
    def activations(self) -> tuple[str, ...]:
        layers = (layer for layer in self.layers if isinstance(layer, Activation | Softmax))
        return tuple(getattr(layer, "name", layer.kind) for layer in layers)

    @property
    def sizes(self) -> tuple[int, ...]:
        """These are the number of inputs, and then of units in each layer that has weights."""
        return (*self.layers[0].input_shape, *(weights.shape[-1] for weights in self.weights))

    def with_arrays(self, change: Callable[[Floats], Floats]) -> "Network":
        """Return a copy that has `change(array)` in the place of each array."""
        network = Network(self.layers, self.preparation)
        for layer in network.layers:
            vars(layer).update({name: change(array) for name, array in layer.arrays().items()})
        return network

    def check(self) -> None:
        """Raise a ValueError unless it adds up. No other network is saved or loaded."""
        if not self.activations or not isinstance(self.layers[-1], Activation | Softmax):
            raise ValueError("the last layer must be an activation")
        if not self.weights or self.layers[-1].output_shape != self.sizes[-1:]:
            raise ValueError("the last weights must give the outputs")
        for layer in self.layers:
            for name, array in layer.arrays().items():
                if array.shape != layer.array_shapes[name] or not array.size:
                    raise ValueError(f"the {name} of a {layer.kind} layer have the wrong shape")
                if array.dtype != np.float32 or not np.isfinite(array).all():
                    raise ValueError(f"the {name} must be finite float32 numbers")
        side, kind = self.preparation.side, self.preparation.features
        # BPNetwork's files may have any number of inputs, so for pixels a remainder is allowed.
        taken = math.isqrt(self.sizes[0]) ** 2 if kind == "pixels" else self.sizes[0]
        if taken != feature_count(kind, side):
            raise ValueError(f"{self.sizes[0]} inputs are not the {kind} of {side}x{side} pictures")

    def __repr__(self) -> str:
        sizes, side = "-".join(map(str, self.sizes)), self.preparation.side
        inputs = f"{self.preparation.features} of {side}x{side} pictures"
        kinds = (getattr(layer, "name", layer.kind) for layer in self.layers)
        return f"<Network {sizes}: {', '.join(kinds)}; on {inputs}>"
