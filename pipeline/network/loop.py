"""The training loop. Start reading here; training.py runs it once for each epoch."""

from collections.abc import Iterator
from typing import NamedTuple

from pipeline.base.arrays import Floats
from pipeline.network.backprop import Layer, backward, forward
from pipeline.network.dropout import Dropout
from pipeline.network.optimisers import Optimiser
from pipeline.numerics.batches import Batches


class Learner(NamedTuple):
    layers: list[Layer]
    optimiser: Optimiser
    dropout: Dropout
    pass_raw_error: bool


def learn(learner: Learner, batches: Batches) -> Iterator[tuple[Floats, Floats]]:
    """One epoch. It yields each batch's outputs and targets, for the learning curve."""
    layers, optimiser, dropout, pass_raw_error = learner
    for x, targets, step in batches:  # x is (batch, inputs), and targets is (batch, classes)
        masks = dropout.masks(layers, len(x), step.number)
        signals = forward(layers, x, masks)
        gradients = backward(layers, signals, targets, pass_raw_error)
        optimiser.step(layers, gradients, step)
        yield signals[-1].y, targets
