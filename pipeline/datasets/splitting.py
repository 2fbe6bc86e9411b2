"""Step 4, split: training, validation and test sets, which share no picture."""

import numpy as np

from pipeline.base.arrays import Integers, Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.numerics.random import Stream
from pipeline.photos.measures import Flags
from pipeline.settings.schema import Data

_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, whose powers have well-mixed bits


def split(digits: Digits, hold_out_test: bool, data: Data) -> dict[str, Integers]:
    """Return the positions of each part's pictures.

    This comes before augmentation, so that no rotated twin of a held-out picture is trained on.
    """
    labels, train = digits.labels, np.arange(len(digits.labels))
    first = first_copies(digits.images) if hold_out_test or data.validation_fraction else train
    fraction, stream = data.test_fraction * hold_out_test, Stream(data.split_seed, "test")
    train, test = _hold_out(train, first, labels, fraction, stream)
    if hold_out_test and not len(test):
        raise UserError(
            f"{len(np.unique(first))} different pictures are too few to hold out a test set; "
            "raise data.test_fraction or add pictures"
        )
    stream = Stream(data.split_seed, "validation")
    train, held = _hold_out(train, first, labels, data.validation_fraction, stream)
    if len(np.unique(labels[train])) < 2:
        raise UserError("every training picture has the same label; two classes are needed")
    if data.train_samples:
        train = _subset(train, labels, data.train_samples, Stream(data.split_seed, "subset"))
    return {"train": train, "validation": held, "test": test}


def with_own(
    parts: dict[str, Digits], own: Digits, data: Data, notes: list[str]
) -> dict[str, Digits]:
    """Add the user's digits to the training part, which then has no copy of their test set."""
    train, *held_out = (parts[name] for name in ("train", "validation", "test", "own_test"))
    if len(parts["own_test"].labels):
        train = _without(train, data.path, notes, parts["own_test"])
    if len(own.labels):
        own = _without(own, str(data.own), notes, *held_out)
        added = f"{len(own.labels):,} from {data.own} to training, {data.own_repeats} times each"
        notes.append(f"Added {added}")
        train = _mixed(train, own, data)
    return parts | {"train": train}


def _hold_out(
    places: Integers, first: Integers, labels: Integers, fraction: float, stream: Stream
) -> tuple[Integers, Integers]:
    """Return the positions kept and those held out, which are the same share of every class.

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
    """Return the first `count` of one queue, through which each class is spread evenly."""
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


def _without(digits: Digits, name: str, notes: list[str], *held_out: Digits) -> Digits:
    is_copy = occur_in(digits.images, *(part.images for part in held_out))
    if not is_copy.any():
        return digits
    notes.append(f"Left {is_copy.sum():,} from {name} out of training, as copies of held-out ones")
    return digits.take(np.flatnonzero(~is_copy))


def _mixed(train: Digits, own: Digits, data: Data) -> Digits:
    """Spread the own digits evenly and in a random order, for the recipes that do not shuffle."""
    count = len(own.labels) * data.own_repeats
    if not count:
        return train
    added = own.take(Stream(data.split_seed, "own").permutation(count) % len(own.labels))
    places = np.arange(count) * len(train.labels) // count
    return Digits(
        np.insert(train.images, places, added.images, axis=0),
        np.insert(train.labels, places, added.labels),
    )


def first_copies(*sets: Pixels) -> Integers:
    """Return, for each picture of the sets in turn, the position of the first that equals it."""
    prints = np.concatenate([_fingerprints(images) for images in sets])
    _, which, counts = np.unique(prints, return_inverse=True, return_counts=True)
    first, seen, start = np.arange(len(prints)), dict[bytes, int](), 0
    for images in sets:  # only pictures that share a fingerprint need comparing
        for n in np.flatnonzero(counts[which[start : start + len(images)]] > 1).tolist():
            first[start + n] = seen.setdefault(images[n].tobytes(), start + n)
        start += len(images)
    return first


def occur_in(images: Pixels, *others: Pixels) -> Flags:
    count = sum(map(len, others))
    return first_copies(*others, images)[count:] < count


def _fingerprints(images: Pixels) -> np.ndarray[tuple[int], np.dtype[np.uint64]]:
    pixels = images.shape[1] * images.shape[2]
    rows = images.reshape(len(images), pixels)
    rows = rows if rows.strides[1] == 1 else np.ascontiguousarray(rows)
    words = rows[:, : pixels // 8 * 8].view(np.uint64)
    return np.einsum("ij,j->i", words, np.cumprod(np.full(pixels // 8, _GOLDEN, np.uint64)))
