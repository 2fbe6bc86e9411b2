"""The learning curve, and when it says to stop."""

from dataclasses import dataclass

from pipeline.settings.schema import Train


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
    """The first epoch with the highest validation accuracy."""
    return max(history, key=lambda epoch: epoch.validation_accuracy or 0).epoch


def reason_to_stop(history: list[Epoch], train: Train) -> str | None:
    """The setting that ends training now, if one does."""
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
