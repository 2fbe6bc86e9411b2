"""Training: epochs, their order, their scores, and when to stop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.images.warping import warped
from pipeline.network.initial import initial_network
from pipeline.network.learner import Learner
from pipeline.network.losses import CROSS_ENTROPY, SQUARED_ERROR, add_losses
from pipeline.network.model import Network
from pipeline.network.plan import learning_rates, target_table, update_rule
from pipeline.network.prediction import features, logits, outputs
from pipeline.numerics.random import Stream
from pipeline.numerics.threads import Pacer
from pipeline.settings.schema import Model, Train, Warp

NO_WARP = Warp()


@dataclass(frozen=True)
class Epoch:
    epoch: int
    updates: int  # so far
    train_loss: float  # the mean over this epoch, as the weights changed
    train_squared_error: float  # the same for ½ e·e, whatever the loss
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Training:
    """Call `run_epoch` until there is a `reason_to_stop`, then take the `result`; or call `run`."""

    def __init__(
        self,
        digits: Digits,
        validation: Digits | None,
        model: Model,
        train: Train,
        seed: int,
        warp: Warp = NO_WARP,
        preparation: Preparation | None = None,
    ) -> None:
        self._digits, self._train, self._seed, self._warp = digits, train, seed, warp
        self._validation = validation if validation and len(validation.labels) else None
        if train.patience and not self._validation:
            raise UserError("train.patience needs validation data; raise data.validation_fraction")
        classes = max(int(d.labels.max()) for d in (digits, self._validation) if d) + 1
        preparation = preparation or Preparation(digits.images.shape[1])
        self._start = initial_network(model, train.loss, preparation, classes, seed)
        self._features = features(self._start, digits.images)
        self._warped: Pixels | None = None
        self._learner = Learner(self._start, update_rule(model, train), train.batch_size)
        self._best = self._learner.network() if train.patience else None
        self._targets = target_table(train, classes)
        self._loss = CROSS_ENTROPY if train.loss == "cross_entropy" else SQUARED_ERROR
        self._pacer = Pacer()
        self._steps_per_epoch = -(-len(digits.labels) // train.batch_size)
        all_steps = self._steps_per_epoch * train.epochs
        self.total_steps = min(all_steps, train.max_updates or all_steps)
        self.history: list[Epoch] = []

    @property
    def steps_done(self) -> int:
        return self.history[-1].updates if self.history else 0

    @property
    def best_epoch(self) -> int:
        """The first epoch with the highest validation accuracy."""
        return max(self.history, key=lambda epoch: epoch.validation_accuracy or 0).epoch

    @property
    def reason_to_stop(self) -> str | None:
        """The setting that ends training now, if one does."""
        if not self.history:
            return None
        last, train = self.history[-1], self._train
        reasons = {
            "max_updates": last.updates == train.max_updates,
            "epochs": last.epoch == train.epochs,
            "error_threshold": last.train_squared_error < train.error_threshold,
            "patience": train.patience and last.epoch - self.best_epoch >= train.patience,
        }
        return next((setting for setting, reached in reasons.items() if reached), None)

    def state(self) -> dict[str, Floats]:
        """With `history`, all that one epoch passes to the next."""
        best = self._best.weights + self._best.biases if self._best else ()
        return self._learner.state() | {f"best.{n}": array for n, array in enumerate(best)}

    def run(self) -> Network:
        while not self.reason_to_stop:
            self.run_epoch()
        return self.result()

    def run_epoch(self, on_steps: Callable[[int], object] = lambda _: None) -> Epoch:
        labels, train, first = self._digits.labels, self._train, self.steps_done
        number, images = len(self.history) + 1, self._features
        if self._warp != NO_WARP:
            stream = Stream(self._seed, "warp", number)
            images = self._warped = warped(images, self._warp, stream, out=self._warped)
        steps = range(first, min(first + self._steps_per_epoch, self.total_steps))
        shuffler = Stream(self._seed, "shuffle", number)
        order = shuffler.permutation(len(labels)) if train.shuffle else np.arange(len(labels))
        order = order[: len(steps) * train.batch_size]

        losses = np.zeros(2)
        for piece in self._pacer.pieces(steps):
            chosen = order[(piece.start - first) * train.batch_size :][
                : len(piece) * train.batch_size
            ]
            rates = learning_rates(train, len(self._start.weights), piece, self.total_steps)
            self._learner.learn(images, chosen, self._targets[labels[chosen]], rates, losses)
            on_steps(len(piece))
            if not np.isfinite(losses).all():
                break
        if not (np.isfinite(losses).all() and self._learner.is_finite()):
            raise self._diverged(f"the weights overflowed in epoch {number}")

        means = (losses / len(order))[[self._loss, SQUARED_ERROR]].tolist()
        scores = self._score(self._learner.network(), self._validation) if self._validation else ()
        self.history.append(Epoch(number, steps.stop, *means, *scores))
        if self._best and self.best_epoch == number:
            self._best = self._learner.network()
        return self.history[-1]

    def result(self) -> Network:
        network = self._best or self._learner.network()
        if self._collapsed(network):
            raise self._diverged("the weights grew until the network was of no use")
        return network

    def _score(self, network: Network, digits: Digits) -> tuple[float, float]:
        """The mean loss and the accuracy."""
        z, losses = logits(network, digits.images), np.zeros(2)
        if not np.isfinite(z).all():
            raise self._diverged("the outputs overflowed")
        targets = self._targets[digits.labels]
        add_losses(losses, outputs(network, z), targets, self._loss == CROSS_ENTROPY)
        correct = int(np.count_nonzero(z.argmax(axis=1) == digits.labels))
        return float(losses[self._loss]) / len(z), correct / len(z)

    def _collapsed(self, network: Network) -> bool:
        """Too high a rate often kills or saturates the units before any number overflows."""
        pairs = zip(network.weights, self._start.weights, strict=True)
        if all(np.abs(now).max() < 10 * np.abs(before).max() for now, before in pairs):
            return False
        sample = self._digits.take(Stream(0, "sample").permutation(len(self._features))[:1000])
        loss, accuracy = self._score(network, sample)
        untrained_loss, _ = self._score(self._start, sample)
        best_guess = int(np.bincount(sample.labels).max()) / len(sample.labels)
        return loss > 2 * untrained_loss or accuracy - best_guess < 0.05 * (1 - best_guess)

    def _diverged(self, how: str) -> UserError:
        rate = np.array(self._train.learning_rate).tolist()
        return UserError(f"training diverged: {how}; lower train.learning_rate, now {rate}")
