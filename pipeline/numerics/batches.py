"""Pictures as rows of inputs, a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Integers, Pixels
from pipeline.numerics.running import kernels, new_matrix

Scaling = tuple[np.float32, np.float32]  # input = pixel * scale + blank


class Step(NamedTuple):
    number: int  # from 1, over the whole of training
    rates: list[float]  # the learning rate of each layer


@dataclass(frozen=True)
class Batches:
    """One epoch."""

    pixels: Pixels  # (samples, inputs)
    scaling: Scaling
    labels: Integers
    targets: Floats  # row `n` is the output wanted for label `n`
    order: Integers  # the samples to learn from
    size: int
    rates: Floats  # (batches, layers)
    steps_before: int

    def __iter__(self) -> Iterator[tuple[Floats, Floats, Step]]:
        """The inputs, the targets and the step."""
        for n, rates in enumerate(self.rates):
            chosen = self.order[n * self.size : (n + 1) * self.size]
            step = Step(self.steps_before + n + 1, rates.tolist())
            yield as_inputs(self.pixels, chosen, self.scaling), self.targets_of(chosen), step

    def targets_of(self, chosen: Integers) -> Floats:
        return self.targets.take(self.labels.take(chosen), axis=0)


def as_inputs(pixels: Pixels, chosen: Integers, scaling: Scaling) -> Floats:
    """`pixels[chosen] * scale + blank`."""
    x = new_matrix(len(chosen), pixels.shape[1])
    kernels("inputs").scale_rows(x, pixels, chosen[np.newaxis], *scaling)
    return x
