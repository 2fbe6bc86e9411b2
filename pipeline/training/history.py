"""How training is going: the learning curve, when it says to stop, and whether it has failed."""

from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Floats, Integers
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.network.losses import LOSSES
from pipeline.network.model import Network
from pipeline.network.prediction import logits, outputs
from pipeline.numerics.random import Stream
from pipeline.numerics.sums import add_up
from pipeline.settings.schema import Train
from pipeline.training.epochs import target_table
from pipeline.training.optimisers import OPTIMISERS

_SAMPLE = 1000


@dataclass(frozen=True)
class Epoch:
    epoch: int
    updates: int  # so far
    train_loss: float  # the mean over this epoch, as the weights changed
    train_squared_error: float  # the same for ½ e·e, whatever the loss
    train_accuracy: float  # and for the share of samples whose largest output is the right one
    validation_loss: float | None = None
    validation_accuracy: float | None = None


def best_epoch(history: list[Epoch]) -> int:
    """Return the first epoch with the highest validation accuracy."""
    return max(history, key=lambda epoch: epoch.validation_accuracy or 0).epoch


def reason_to_stop(history: list[Epoch], train: Train) -> str | None:
    """Return the setting that ends training now, if one does."""
    if not history:
        return None
    last = history[-1]
    reasons = {
        "max_updates": last.updates == train.max_updates,
        "epochs": last.epoch == train.epochs,
        "error_threshold": last.train_squared_error < train.error_threshold,
        "patience": train.patience and last.epoch - best_epoch(history) >= train.patience,
    }
    return next((setting for setting, reached in reasons.items() if reached), None)


def loss_and_accuracy(network: Network, digits: Digits, train: Train) -> tuple[float, float]:
    z = logits(network, digits.images)
    correct = int(np.count_nonzero(z.argmax(axis=1) == digits.labels))
    return _mean_loss(network, z, digits.labels, train), correct / len(z)


def check_not_collapsed(
    network: Network, untrained: Network, digits: Digits, train: Train, updates: int
) -> None:
    """Too high a rate often kills or saturates the units before any number overflows.

    A network that is merely at the start of its training passes, however poor it is.
    """
    images, labels = digits.take(Stream(0, "sample").permutation(len(digits.labels))[:_SAMPLE])
    z, untrained_z = logits(network, images), logits(untrained, images)
    answers = z.argmax(axis=1)
    best_guess = np.bincount(labels).max() / len(labels)
    gain = (np.mean(answers == labels) - best_guess) / max(1 - best_guess, 1e-9)

    pairs = zip(network.weights, untrained.weights, strict=True)
    if any(np.abs(now).max() >= 10 * np.abs(before).max() for now, before in pairs):
        untrained_loss = _mean_loss(untrained, untrained_z, labels, train)
        if gain < 0.05 or _mean_loss(network, z, labels, train) > 2 * untrained_loss:
            raise diverged("the weights grew until the network was of no use", train)

    if gain < 0.1 and np.bincount(answers).max() >= 0.85 * len(answers):
        ignores_its_input = np.ptp(z, axis=0).max() <= np.ptp(untrained_z, axis=0).max() / 2
        had_time = updates >= 1000 or updates * min(train.batch_size, len(digits.labels)) >= 20_000
        if ignores_its_input or had_time:
            raise UserError(
                f"training collapsed: the network takes nearly every picture for a "
                f"{np.bincount(answers).argmax()}; change {_rate(train)}, or the model settings"
            )


def diverged(how: str, train: Train) -> UserError:
    return UserError(f"training diverged: {how}; lower {_rate(train)}")


def _rate(train: Train) -> str:
    rate, usual = np.array(train.learning_rate).tolist(), OPTIMISERS[train.optimizer].usual_rate
    return f"train.learning_rate, now {rate} ({train.optimizer} usually takes about {usual})"


def _mean_loss(network: Network, z: Floats, labels: Integers, train: Train) -> float:
    if not np.isfinite(z).all():
        raise diverged("the outputs overflowed", train)
    targets = target_table(train, network.sizes[-1])[labels]
    return add_up(0.0, LOSSES[train.loss].value(outputs(network, z), targets)) / len(z)
