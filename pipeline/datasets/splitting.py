"""Divides digits into training, validation and test sets."""

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Data


def split(digits: Digits, test: Digits | None, data: Data) -> dict[str, Digits]:
    """This comes before augmentation, so that no rotated twin of a held-out image is trained on."""
    train = np.arange(len(digits.labels))
    if test is None:
        train, held = _hold_out(
            train, digits.labels, data.test_fraction, Stream(data.split_seed, "test")
        )
        if not len(held):
            raise UserError(
                f"{len(train)} pictures are too few to hold out a test set; "
                "raise data.test_fraction or add pictures"
            )
        test = digits.take(held)
    stream = Stream(data.split_seed, "validation")
    train, held = _hold_out(train, digits.labels, data.validation_fraction, stream)
    if len(np.unique(digits.labels[train])) < 2:
        raise UserError(
            f"every training picture in {data.path} has the same label; two classes are needed"
        )
    return {"train": digits.take(train), "validation": digits.take(held), "test": test}


def _hold_out(
    places: Integers, labels: Integers, fraction: float, stream: Stream
) -> tuple[Integers, Integers]:
    """The places kept and those held out, both in file order: the same share of every class."""
    shuffled = places[stream.permutation(len(places))]
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    held = np.zeros(len(labels), bool)
    start = 0
    for size in np.bincount(labels[places]).tolist():
        # Rounding the running total lets small classes add up to their share.
        count = round((start + size) * fraction) - round(start * fraction)
        held[by_class[start : start + max(0, min(count, size - 1))]] = True
        start += size
    return places[~held[places]], places[held[places]]
