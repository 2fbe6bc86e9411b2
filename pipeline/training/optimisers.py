"""From gradients to new weights. To add an optimiser, add a class: see docs/extending.md."""

from itertools import accumulate
from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.layers import Gradients, Layer
from pipeline.numerics import memory
from pipeline.numerics.batches import Step
from pipeline.numerics.formulas import elementwise, flushed, fma
from pipeline.numerics.products import OuterProduct
from pipeline.settings.schema import Train

OPTIMISERS: dict[str, type["Optimiser"]] = {}


class Optimiser:
    """A subclass writes `update`. Its name, in lower case, is a choice for `train.optimizer`."""

    remembers = 0  # how many arrays it keeps for each array of parameters; they start as zeros
    usual_rate = 0.1
    is_sparse = False  # whether it leaves alone the weights of inputs that are zero

    def __init_subclass__(cls) -> None:
        OPTIMISERS[cls.__name__.lower()] = cls

    def __init__(self, layers: list[Layer], settings: Train, learn_biases: bool) -> None:
        self.settings, self.learn_biases = settings, learn_biases
        self.states = [
            {name: self._new_state(array) for name, array in layer.arrays().items()}
            for layer in layers
        ]
        # A layer without weights shares the rate of the last one that has them.
        counts = accumulate("weights" in layer.arrays() for layer in layers)
        self.rate_numbers = [max(0, count - 1) for count in counts]

    def step(self, layers: list[Layer], gradients: list[Gradients], step: Step) -> None:
        for n, layer in enumerate(layers):
            for name, gradient in gradients[n].items():
                if name == "biases" and not self.learn_biases:
                    continue
                rate = step.rates[self.rate_numbers[n]]
                decay = self.settings.weight_decay if name == "weights" else 0.0
                w, state = getattr(layer, name), self.states[n][name]
                self.update(w, gradient, state, rate, decay, step.number)

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        """Change `w` and the arrays of `state`, in place. `t` counts the steps from 1."""
        raise NotImplementedError

    def _new_state(self, w: Floats) -> list[Floats]:
        return [memory.zeros(*w.shape) for _ in range(self.remembers)]


class SGD(Optimiser):
    """Gradient descent, with momentum."""

    remembers = 1

    def __init__(self, layers: list[Layer], settings: Train, learn_biases: bool) -> None:
        super().__init__(layers, settings, learn_biases)
        self.is_sparse = not (settings.momentum or settings.weight_decay)

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        momentum = self.settings.momentum
        if isinstance(gradient, OuterProduct) and not (momentum or decay or gradient.is_edited):
            # w -= rate * x.T @ delta, which need not touch the weights of inputs that are zero.
            OuterProduct(gradient.x, gradient.delta * -rate).add_to(w)
        else:
            self._move(w, gradient, *state, rate, decay, momentum)

    @staticmethod
    @elementwise
    def _move(
        w: Floats, gradient: Floats, velocity: Floats, rate: float, decay: float, momentum: float
    ) -> None:
        gradient = fma(decay, w, gradient)  # fma(a, b, c) is a * b + c
        velocity[...] = flushed(fma(momentum, velocity, gradient))
        w[...] = fma(-rate, velocity, w)


class Adam(Optimiser):
    """Kingma and Ba's: each weight moves by its mean gradient, over the root of its mean square."""

    remembers = 2
    usual_rate = 0.001

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        self._move(w, gradient, *state, rate, decay, t, self.settings.momentum or 0.9, 0.999)

    @staticmethod
    @elementwise
    def _move(
        w: Floats, gradient: Floats, mean: Floats, square: Floats,
        rate: float, decay: float, t: int, beta1: float, beta2: float,
    ) -> None:  # fmt: skip
        gradient = flushed(gradient + decay * w, 1e-15)  # because it is squared
        mean[...] = flushed(beta1 * mean + (1 - beta1) * gradient)
        square[...] = flushed(beta2 * square + (1 - beta2) * gradient * gradient)
        # Both start at zero, so after t steps they are short by a factor of 1 - beta**t.
        short1, short2 = -np.expm1(t * np.log(beta1)), -np.expm1(t * np.log(beta2))
        w -= rate / short1 * mean / (np.sqrt(square * (1 / short2)) + 1e-8)
