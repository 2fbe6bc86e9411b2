"""Pictures as rows of inputs, a batch at a time."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.memory import working_copy
from pipeline.numerics.running import on_all_cores, this_thread

Scaling = tuple[np.float32, np.float32]  # input = pixel * scale + blank

_SAMPLES_AT_ONCE = 64  # small batches have their inputs made together
_ROWS_PER_THREAD, _NUMBERS_PER_THREAD = 192, 2**19  # in a layer, when classifying
_PIXELS_PER_THREAD = 2**17  # a block passes over its pictures three times, so they must stay near
_WEIGHTS_IN_A_CACHE = 250_000  # up to this, each core can keep them all


class Step(NamedTuple):
    number: int  # from 1, over the whole of training
    rates: list[float]  # the learning rate of each layer that has weights
    epoch: int  # from 1
    seed: int


@dataclass(frozen=True)
class Batches:
    """One epoch."""

    pixels: Pixels  # (samples, inputs)
    scaling: Scaling
    labels: Integers
    targets: Floats  # row `n` is the output wanted for label `n`
    order: Integers  # the samples to learn from
    size: int
    rates: Floats  # (batches, layers that have weights)
    steps_before: int
    epoch: int
    seed: int

    def __iter__(self) -> Iterator[tuple[Floats, Floats, Step]]:
        """Yield the inputs, the targets and the step."""
        size, at_once = self.size, max(1, _SAMPLES_AT_ONCE // self.size)
        for first in range(0, len(self.rates), at_once):
            chosen = self.order[first * size : (first + at_once) * size]
            x, targets = as_inputs(self.pixels, chosen, self.scaling), self.targets_of(chosen)
            for n, rates in enumerate(self.rates[first : first + at_once].tolist()):
                rows = slice(n * size, (n + 1) * size)
                step = Step(self.steps_before + first + n + 1, rates, self.epoch, self.seed)
                yield x[rows], targets[rows], step

    def targets_of(self, chosen: Integers) -> Floats:
        return self.targets.take(self.labels.take(chosen), axis=0)

    def last(self) -> "Batches":
        before = len(self.rates) - 1
        return replace(
            self,
            order=self.order[before * self.size :],
            rates=self.rates[before:],
            steps_before=self.steps_before + before,
        )


def as_inputs(pixels: Pixels, chosen: Integers, scaling: Scaling) -> Floats:
    """`pixels[chosen] * scale + blank`."""
    return this_thread.runner.inputs(pixels, chosen, scaling)


def forward_in_batches(network: Any, pixels: Pixels, scaling: Scaling, out: Floats) -> None:
    """Fill `out` with `network.forward` of the rows as inputs, in batches that fit the caches."""
    largest = max(math.prod(layer.output_shape) for layer in network.layers)
    has_pictures = any(layer.takes_pictures for layer in network.layers)
    numbers = _PIXELS_PER_THREAD if has_pictures else _NUMBERS_PER_THREAD
    rows = max(1, min(_ROWS_PER_THREAD, numbers // largest))
    team: AbstractContextManager[Any] = nullcontext()
    if len(pixels) > 2 * rows:  # then threads pay, and so does a good layout
        network = network.with_arrays(working_copy)
        is_small = sum(weights.size for weights in network.weights) < _WEIGHTS_IN_A_CACHE
        team = on_all_cores(by_samples=is_small)
    with team:
        size = rows * max(2, this_thread.runner.threads)
        for start in range(0, len(pixels), size):
            chosen = np.arange(start, min(start + size, len(pixels)))
            out[start : start + size] = network.forward(as_inputs(pixels, chosen, scaling))
