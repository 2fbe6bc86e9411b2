"""Divides digits into training, validation and test sets."""

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.copies import first_copies
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Data


def split(digits: Digits, test: Digits | None, data: Data) -> dict[str, Digits]:
    """This comes before augmentation, so that no rotated twin of a held-out image is trained on."""
    labels, train = digits.labels, np.arange(len(digits.labels))
    first = first_copies(digits.images) if test is None or data.validation_fraction else train
    if test is None:
        stream = Stream(data.split_seed, "test")
        train, held = _hold_out(train, first, labels, data.test_fraction, stream)
        if not len(held):
            raise UserError(
                f"{len(np.unique(first))} different pictures are too few to hold out a test set; "
                "raise data.test_fraction or add pictures"
            )
        test = digits.take(held)
    stream = Stream(data.split_seed, "validation")
    train, held = _hold_out(train, first, labels, data.validation_fraction, stream)
    if len(np.unique(labels[train])) < 2:
        raise UserError("every training picture has the same label; two classes are needed")
    if data.train_samples:
        train = _subset(train, labels, data.train_samples, Stream(data.split_seed, "subset"))
    kept = digits if len(train) == len(labels) else digits.take(train)
    return {"train": kept, "validation": digits.take(held), "test": test}


def _hold_out(
    places: Integers, first: Integers, labels: Integers, fraction: float, stream: Stream
) -> tuple[Integers, Integers]:
    """The places kept and those held out, both in file order: the same share of every class.

    `first` is the place of each picture's first copy, whose side all its copies take.
    """
    if not fraction:
        return places, places[:0]
    originals = places[first[places] == places]
    by_class = _shuffled_by_class(originals, labels, stream)
    held = np.zeros(len(labels), bool)
    start = 0
    for size in np.bincount(labels[originals]).tolist():
        # Rounding the running total lets small classes add up to their share.
        count = round((start + size) * fraction) - round(start * fraction)
        held[by_class[start : start + max(0, min(count, size - 1))]] = True
        start += size
    is_held = held[first[places]]
    return places[~is_held], places[is_held]


def _subset(places: Integers, labels: Integers, count: int, stream: Stream) -> Integers:
    """The first `count` of one queue, through which each class is spread evenly; in file order."""
    sizes = np.bincount(labels[places])
    if not np.count_nonzero(sizes) <= count <= len(places):
        raise UserError(
            f"data.train_samples is {count:,}; it must be from {np.count_nonzero(sizes)}, one for "
            f"each class, to {len(places):,}, the pictures that are not held out"
        )
    turns = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes[sizes > 0]])
    turns[np.cumsum(sizes[sizes > 0]) - sizes[sizes > 0]] -= 1  # no class is left out
    queue = _shuffled_by_class(places, labels, stream)[np.argsort(turns, kind="stable")]
    return np.sort(queue[:count])


def _shuffled_by_class(places: Integers, labels: Integers, stream: Stream) -> Integers:
    shuffled = places[stream.permutation(len(places))]
    return shuffled[np.argsort(labels[shuffled], kind="stable")]
