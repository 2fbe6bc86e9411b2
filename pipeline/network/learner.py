"""A network in the middle of training."""

from dataclasses import replace

import numpy as np

from pipeline.base.arrays import Doubles, Floats, Integers, Pixels
from pipeline.base.digits import flat
from pipeline.network.activations import SOFTMAX
from pipeline.network.backprop import Layer, Rule, Velocity, backward, forward
from pipeline.network.losses import add_losses
from pipeline.network.model import Network
from pipeline.network.prediction import working_layers
from pipeline.numerics.background import forward_inputs, join_weights, turn_for_update
from pipeline.numerics.compiler import compiled
from pipeline.numerics.memory import padded
from pipeline.numerics.product import LARGEST_DIRECT_BATCH


class Learner:
    def __init__(self, network: Network, rule: Rule, batch_size: int) -> None:
        self._start, self._rule, self._batch_size = network, rule, batch_size
        self.layers = working_layers(network)
        self.velocities = [
            Velocity(padded(np.zeros_like(layer.weights)), np.zeros_like(layer.biases))
            for layer in self.layers
        ]

    def learn(
        self, images: Pixels, order: Integers, targets: Floats, rates: Floats, losses: Doubles
    ) -> None:
        """Learn from `images[order]`, a batch at a time, and add to the running `losses`.

        `targets` is (len(order), classes) and `rates` is (batches, layers).
        """
        loop = _compiled_loop if self._batch_size <= LARGEST_DIRECT_BATCH else _loop
        scale, blank = self._start.preparation.input_scaling
        loop(
            self.layers, self.velocities, self._rule,
            flat(images), scale, blank, order, targets, self._batch_size, rates, losses,
        )  # fmt: skip

    def state(self) -> dict[str, Floats]:
        """Every array that learning changes. Writing into them restores an earlier state."""
        arrays: dict[str, Floats] = {}
        for n, (layer, velocity) in enumerate(zip(self.layers, self.velocities, strict=True)):
            arrays |= {f"weights.{n}": layer.weights, f"biases.{n}": layer.biases}
            arrays |= {
                f"velocity.weights.{n}": velocity.weights,
                f"velocity.biases.{n}": velocity.biases,
            }
        return arrays

    def is_finite(self) -> bool:
        return all(np.isfinite(array).all() for layer in self.layers for array in layer[:2])

    def network(self) -> Network:
        first, *rest = (layer.weights for layer in self.layers)
        return replace(
            self._start,
            weights=(join_weights(first), *(weights.copy() for weights in rest)),
            biases=tuple(layer.biases.copy() for layer in self.layers),
        )


def _loop(
    layers: list[Layer],
    velocities: list[Velocity],
    rule: Rule,
    images: Pixels,
    scale: np.float32,
    blank: np.float32,
    order: Integers,
    targets: Floats,
    batch_size: int,
    rates: Floats,
    losses: Doubles,
) -> None:
    for step in range(len(rates)):
        batch = slice(step * batch_size, (step + 1) * batch_size)
        x = forward_inputs(images, order[batch], scale, blank)
        signals = forward(layers, x)
        add_losses(losses, signals[-1], targets[batch], layers[-1].activation == SOFTMAX)
        turn_for_update(x)
        backward(layers, velocities, signals, targets[batch], rates[step], rule)


_compiled_loop = compiled(_loop)
