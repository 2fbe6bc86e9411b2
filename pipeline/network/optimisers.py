"""From gradients to new weights. To add an optimiser, add a class: see docs/extending.md."""

from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Gradient, Layer
from pipeline.numerics import memory
from pipeline.numerics.batches import Step
from pipeline.numerics.elementary import power
from pipeline.numerics.formulas import elementwise, flushed, fma
from pipeline.numerics.products import OuterProduct
from pipeline.settings.schema import Train

OPTIMISERS: dict[str, type["Optimiser"]] = {}


class Optimiser:
    """A subclass writes `update`. Its name, in lower case, is a choice for `train.optimizer`."""

    remembers = 0  # how many arrays it keeps for each array of parameters; they start as zeros
    usual_rate = 0.1

    def __init_subclass__(cls) -> None:
        OPTIMISERS[cls.__name__.lower()] = cls

    def __init__(self, layers: list[Layer], settings: Train, learn_biases: bool) -> None:
        self.settings, self.learn_biases = settings, learn_biases
        self.weight_states = [self._new_state(layer.weights) for layer in layers]
        self.bias_states = [self._new_state(layer.biases) for layer in layers]

    def step(self, layers: list[Layer], gradients: list[Gradient], step: Step) -> None:
        decay = self.settings.weight_decay  # biases do not decay
        for n, (layer, gradient) in enumerate(zip(layers, gradients, strict=True)):
            rate, t = step.rates[n], step.number
            self.update(layer.weights, gradient.weights, self.weight_states[n], rate, decay, t)
            if self.learn_biases:
                self.update(layer.biases, gradient.biases, self.bias_states[n], rate, 0.0, t)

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

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        momentum = self.settings.momentum
        if isinstance(gradient, OuterProduct) and not momentum and not decay:
            # w -= rate * x.T @ delta, which need not touch the weights of inputs that are zero.
            OuterProduct(gradient.x, self._downhill(gradient.delta, rate)).add_to(w)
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

    @staticmethod
    @elementwise
    def _downhill(delta: Floats, rate: float) -> Floats:
        return -rate * delta


class Adam(Optimiser):
    """Kingma and Ba's: each weight moves by its mean gradient, over the root of its mean square."""

    remembers = 2
    usual_rate = 0.001

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        beta1, beta2, epsilon = self.settings.momentum or 0.9, 0.999, 1e-8
        # Both means start at zero; these factors make up for that.
        mean_factor, root_factor = 1 / (1 - power(beta1, t)), 1 / np.sqrt(1 - power(beta2, t))
        numbers = decay, 1 - beta1, 1 - beta2, rate * mean_factor, root_factor, epsilon
        self._move(w, gradient, *state, *numbers)

    @staticmethod
    @elementwise
    def _move(
        w: Floats, gradient: Floats, mean: Floats, square: Floats, decay: float,
        mean_pace: float, square_pace: float, rate: float, root_factor: float, epsilon: float,
    ) -> None:  # fmt: skip
        gradient = flushed(gradient + decay * w, 1e-15)  # because it is squared
        mean[...] = flushed(mean + mean_pace * (gradient - mean))
        square[...] = flushed(square + square_pace * (gradient * gradient - square))
        w -= rate * mean / (np.sqrt(square) * root_factor + epsilon)
