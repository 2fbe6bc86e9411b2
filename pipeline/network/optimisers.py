"""From gradients to new weights. To add an optimiser, add a class: see docs/extending.md."""

from typing import Any

import numpy as np

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Gradient, Layer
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
    recordable = False

    def __init_subclass__(cls, recordable: bool = False) -> None:
        """`recordable` promises that `update` keeps nothing but `state`; see numerics/replay.py."""
        cls.recordable = recordable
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


class SGD(Optimiser, recordable=True):
    """Gradient descent, with momentum."""

    remembers = 1

    def update(
        self, w: Floats, gradient: Any, state: list[Floats], rate: float, decay: float, t: int
    ) -> None:
        momentum = self.settings.momentum
        if isinstance(gradient, OuterProduct) and not (momentum or decay or gradient.is_edited):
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


class Adam(Optimiser, recordable=True):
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
