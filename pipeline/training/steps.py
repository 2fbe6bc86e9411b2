"""The steps that DVC, the Hydra app, the API and the studies share, on digits in memory."""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.images.augmentation import augmented
from pipeline.network.model import Network
from pipeline.settings.schema import Settings
from pipeline.training.checkpoint import Checkpoint
from pipeline.training.history import Epoch, best_epoch
from pipeline.training.optimisers import OPTIMISERS
from pipeline.training.training import Training

OnEpoch = Callable[[Epoch], object]


def augment_and_train(
    digits: Digits,
    validation: Digits,
    start: Preparation | Network,
    settings: Settings,
    on_epoch: OnEpoch | None = None,
    quiet: bool = False,
) -> tuple[Network, list[Epoch]]:
    digits = augmented(digits, settings.augment)
    return train(digits, validation, start, settings, on_epoch, quiet)


def train(
    digits: Digits,
    validation: Digits,
    start: Preparation | Network,
    settings: Settings,
    on_epoch: OnEpoch | None = None,
    quiet: bool = False,
    checkpoint: Checkpoint | None = None,
) -> tuple[Network, list[Epoch]]:
    """Return the network and its learning curve, from digits that are already augmented.

    `start` is a network to go on training, or else how the digits were prepared.
    """
    training = Training(
        digits,
        validation,
        settings.model,
        settings.train,
        settings.seed,
        settings.warp,
        start,
    )
    if checkpoint:
        checkpoint.restore(training)

    done = len(training.history) * len(digits.labels)
    with Progress(done, training.epochs.total_samples, quiet) as progress:
        if not settings.train.shuffle and (digits.labels[:-1] <= digits.labels[1:]).all():
            progress.say("warning: the images are sorted by class, so train.shuffle should be true")
        optimizer = settings.train.optimizer
        usual = OPTIMISERS[optimizer].usual_rate
        if np.max(settings.train.learning_rate) > 50 * usual:
            progress.say(f"warning: {optimizer} usually takes a train.learning_rate near {usual}")
        while not training.reason_to_stop:
            epoch = training.run_epoch(progress.update)
            if checkpoint:
                checkpoint.save_if_due(training)
            progress.say(_line(epoch, settings.train.epochs))
            if on_epoch:
                on_epoch(epoch)
        if training.reason_to_stop != "epochs":
            progress.say(f"Stopped by train.{training.reason_to_stop}")
        if settings.train.patience:
            progress.say(f"Keeping the weights of epoch {best_epoch(training.history)}")

    return training.result(), training.history


def _line(epoch: Epoch, epochs: int) -> str:
    line = f"epoch {epoch.epoch}/{epochs}  loss {epoch.train_loss:.4f}"
    if epoch.validation_accuracy is not None:
        line += f"  validation loss {epoch.validation_loss:.4f}"
        line += f"  validation accuracy {epoch.validation_accuracy:.2%}"
    return line


class Progress(tqdm):  # type: ignore[type-arg]
    """A bar, on a terminal only, with lines printed above it."""

    def __init__(self, done: int, total: int, quiet: bool) -> None:
        hidden = True if quiet else None
        super().__init__(
            initial=done, total=total, unit=" images", unit_scale=True, leave=False, disable=hidden
        )
        self._quiet = quiet

    def say(self, line: str) -> None:
        if not self._quiet:
            with self.external_write_mode():
                print(line, flush=True)
