"""Pictures as rows of inputs, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.running import this_thread

Scaling = tuple[np.float32, np.float32]  # input = pixel * scale + blank

_SAMPLES_AT_ONCE = 64  # small batches have their inputs made together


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
