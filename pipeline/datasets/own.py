"""`data.own`: the user's pictures, added to the training digits, and their own test set."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import Pair
from pipeline.datasets.converting import Training, beside, joined
from pipeline.datasets.copies import occur_in
from pipeline.datasets.folders import files_under
from pipeline.datasets.pairing import Contents
from pipeline.numerics.random import Stream
from pipeline.settings.schema import Data


def with_own(training: Training, data: Data, notes: list[str]) -> dict[str, Digits]:
    """The parts, with `own_test`. No copy of a held-out picture is added to the training."""
    train, validation, test = (training.parts[name] for name in ("train", "validation", "test"))
    own = own_test = train.take(slice(0))
    names = files_under(Path(data.own)) if data.own and Path(data.own).exists() else {}
    if data.own and any(not name.lower().endswith(".md") for name in names):
        try:
            own, own_test = _read(training, replace(data, path=data.own), notes)
        except UserError as error:
            # The settings that name arrays are for data.path alone.
            message = re.sub(r"set data\.\w+_(images|labels) to one", "keep one", str(error))
            raise UserError(f"in data.own: {message.replace('data.path', 'data.own')}") from error
    if len(own_test.labels):
        train = _without(train, data.path, notes, own_test)
    if len(own.labels):
        own = _without(own, str(data.own), notes, validation, test, own_test)
        added = f"{len(own.labels):,} from {data.own} to training, {data.own_repeats} times each"
        notes.append(f"Added {added}")
        train = _mixed(train, own, data)
    return {"train": train, "validation": validation, "test": test, "own_test": own_test}


def _read(training: Training, data: Data, notes: list[str]) -> tuple[Digits, Digits]:
    data = replace(data, train_images=None, train_labels=None, test_images=None, test_labels=None)
    # A picture file shows its digit as it looks, and its folder says which it is.
    for_pictures = Data(labels="as_is" if data.labels == "as_is" else "auto")

    def digits(pairs: list[Pair]) -> Digits:
        settings = (for_pictures if pair.pictures.source.pictures else data for pair in pairs)
        pieces = [beside(training, *both, notes) for both in zip(pairs, settings, strict=True)]
        return joined(pieces or [training.parts["train"].take(slice(0))])

    notes.append(f"In {data.path}:")
    contents = Contents(data, notes, join_all=True)
    train = [pair for part in ("train", None, "validation") for pair in contents.pairs(part)]
    test = contents.test()
    contents.note_unused()
    return digits(train), digits(test)


def _without(digits: Digits, name: str, notes: list[str], *held_out: Digits) -> Digits:
    is_copy = occur_in(digits.images, *(part.images for part in held_out))
    if not is_copy.any():
        return digits
    notes.append(f"Left {is_copy.sum():,} from {name} out of training, as copies of held-out ones")
    return digits.take(np.flatnonzero(~is_copy))


def _mixed(train: Digits, own: Digits, data: Data) -> Digits:
    """Spread evenly and in a random order, for the recipes that do not shuffle."""
    count = len(own.labels) * data.own_repeats
    if not count:
        return train
    added = own.take(Stream(data.split_seed, "own").permutation(count) % len(own.labels))
    places = np.arange(count) * len(train.labels) // count
    return Digits(
        np.insert(train.images, places, added.images, axis=0),
        np.insert(train.labels, places, added.labels),
    )
