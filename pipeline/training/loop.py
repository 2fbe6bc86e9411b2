"""The training loop. Start reading here; training.py runs it once for each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.base.arrays import Floats
from pipeline.network.losses import Loss
from pipeline.network.model import Network
from pipeline.numerics.batches import Batches
from pipeline.training.optimisers import Optimiser


@dataclass
class Learner:
    network: Network
    loss: Loss
    optimiser: Optimiser
    pass_raw_error: bool


def learn(learner: Learner, batches: Batches) -> Iterator[tuple[Floats, Floats]]:
    """Learn for one epoch. Yield each batch's outputs and targets, for the learning curve."""
    network, loss, optimiser = learner.network, learner.loss, learner.optimiser
    for x, targets, step in batches:  # x is (batch, inputs), and targets is (batch, classes)
        outputs = network.forward(x, step)
        error = loss.gradient(outputs, targets) / len(x)
        gradients = network.backward(error, loss.from_logits, learner.pass_raw_error)
        optimiser.step(network.layers, gradients, step)
        yield outputs, targets
