"""The learning rate at each step. To add a schedule, add an entry: see docs/extending.md."""

from collections.abc import Callable

import numpy as np

from pipeline.base.arrays import Doubles, Floats
from pipeline.numerics.elementary import sine_and_cosine
from pipeline.settings.schema import Train


def _triangle(done: Doubles, train: Train) -> Doubles:
    return _warmed_up((1 - done) / (1 - train.warmup), done, train)


def _cosine(done: Doubles, train: Train) -> Doubles:
    fallen = np.maximum(done - train.warmup, 0) / (1 - train.warmup)
    _, cosine = sine_and_cosine(180 * fallen)
    return _warmed_up((1 + cosine) / 2, done, train)


def _warmed_up(factors: Doubles, done: Doubles, train: Train) -> Doubles:
    return np.minimum(factors, done / train.warmup) if train.warmup else factors


# From the share of training that is done at each step to the factor for `train.learning_rate`.
SCHEDULES: dict[str, Callable[[Doubles, Train], Doubles]] = {
    "constant": lambda done, train: np.ones_like(done),
    "triangle": _triangle,
    "cosine": _cosine,
}


def learning_rates(train: Train, layers: int, steps: range, total_steps: int) -> Floats:
    """Return the rate of each layer that has weights, at each of `steps`: (steps, layers)."""
    done = (np.arange(steps.start, steps.stop) + 0.5) / total_steps
    factors = np.broadcast_to(SCHEDULES[train.schedule](done, train), done.shape)
    return np.outer(factors, np.ones(layers) * train.learning_rate).astype(np.float32)
