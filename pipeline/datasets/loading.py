"""Runs the four steps: to train on some data, to score a network on it, or to predict."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.files import files_under
from pipeline.base.preparation import Preparation
from pipeline.datasets.arrays import NamedArray, NeedsSetting, Pair, Pictures, could_be_pictures
from pipeline.datasets.formats.folder import read_arrays
from pipeline.datasets.names import listed
from pipeline.datasets.pairing.parts import Contents, named_by
from pipeline.datasets.pairing.shapes import unlabelled
from pipeline.datasets.preparing.fitting import (
    SEVERAL_DIGITS,
    Prepared,
    decoded,
    learned_from,
    prepared,
)
from pipeline.datasets.preparing.sets import (
    LabelledSet,
    Target,
    for_predicting,
    for_scoring,
    for_training,
)
from pipeline.datasets.splitting import split, with_own
from pipeline.settings.schema import Data

_MOST_DOUBTFUL = 0.1  # the share of a set's photos that may be left out


class Dataset(NamedTuple):
    parts: dict[str, Digits]  # train, validation, test and own_test
    preparation: Preparation
    notes: list[str]  # what was read, changed and left out, a line each


def load_dataset(data: Data) -> Dataset:
    notes: list[str] = []
    contents = Contents(data, notes)
    train, test = contents.training() + contents.pairs("validation"), contents.test()
    if not train:
        train, test = test, []
    contents.note_unused()
    train = [Pair(decoded(pictures, data), labels) for pictures, labels in train]
    if any(pictures.source.pictures and pictures.images is not None for pictures, _ in train):
        test = [Pair(decoded(pictures, data), labels) for pictures, labels in test]

    parts, target, settled = training_parts(train, not test, data, notes)
    del contents, train  # the files' values may be several times the size of the pixels
    if test:
        found = for_scoring(test, target, data, notes, settled)
        parts["test"] = found.digits.take(_clear(found.doubts, _pictures(test), notes))
    own = parts["own_test"] = parts["train"].take(slice(0))
    names = files_under(Path(data.own)) if data.own and Path(data.own).exists() else {}
    if any(not name.lower().endswith(".md") for name in names):
        try:
            own, parts["own_test"] = _own_digits(target, data, settled, notes)
        except UserError as error:
            raise UserError(f"in data.own: {error}") from error
    return Dataset(with_own(parts, own, data, notes), target.preparation, notes)


def training_parts(
    pairs: list[Pair], hold_out_test: bool, data: Data, notes: list[str]
) -> tuple[dict[str, Digits], Target, Data]:
    """Return the parts, the form that they set for all other pictures, and the settled settings."""
    whole, pictures = for_training(pairs, data, notes), _pictures(pairs)
    kept = _clear(whole.doubts, pictures, notes)
    digits, every = whole.digits.take(kept), np.arange(len(whole.digits.labels))[kept]
    places = split(digits, hold_out_test, data)
    train = digits if len(places["train"]) == len(every) else digits.take(places["train"])
    preparation = learned_from(train, whole.are_upright_digits, data)
    if whole.data.ink != data.ink:
        preparation = replace(preparation, ink=whole.data.ink)
    preparation, parts = replace(preparation, classes=whole.names), {"train": train}
    # Held-out pictures take the way of any later picture, so that every door gives one answer.
    for name in "validation", "test":
        pieces = [train.take(slice(0))]
        for piece, chosen in _pieces(pictures, every[places[name]]):
            images, doubts = prepared(piece, preparation, whole.data, [])
            found = Digits(images, whole.digits.labels[chosen])
            pieces.append(found.take(_clear(doubts, [piece], notes)))
        parts[name] = _joined(pieces)
    classes = range(digits.labels.min(), digits.labels.max() + 1)
    return parts, Target(preparation, classes), whole.data


def load_held_out(data: Data, target: Target, notes: list[str]) -> tuple[LabelledSet, list[str]]:
    """Return the test set, or else the validation set, or all there is, with their places."""
    contents = Contents(data, notes)
    parts = {"training": contents.training(), "validation": contents.pairs("validation")}
    parts["test"] = contents.test()
    contents.note_unused()
    *others, (name, pairs) = ((name, pairs) for name, pairs in parts.items() if pairs)
    if name == "training" and not data.train_images and (other := contents.possible_test_set()):
        cure = "is not read; name it alone, or set data.test_images to it"
        raise NeedsSetting(f"{other.name} may be the test set, but it {other.reason or cure}")
    if others:
        notes.append(f"Scoring the {name} pictures only")
    found, places = for_scoring(pairs, target, data, notes), _places(_pictures(pairs))
    if several := [places[n] for n in found.doubts if found.doubts[n] == SEVERAL_DIGITS]:
        notes.append(f"Several digits, and so no answer, in {listed(several)}")
    return found, places


def load_unlabelled(
    data: Data, target: Target, notes: list[str]
) -> Iterator[tuple[NamedArray, Prepared]]:
    """Yield each array of pictures in the file, or the one that data.test_images names."""
    arrays, _ = read_arrays(data)
    if data.test_images:
        arrays = named_by("test_images", data.test_images, arrays)
    for array in filter(could_be_pictures, arrays):
        pictures = unlabelled(array, data, target.preparation.side)
        yield array, for_predicting(pictures, target, data, notes)


def _own_digits(target: Target, data: Data, settled: Data, notes: list[str]) -> list[Digits]:
    """Return the user's digits for training, and those for testing."""
    data = replace(data, train_images=None, train_labels=None, test_images=None, test_labels=None)
    # A picture file shows its digit as it looks, and its folder says which it is.
    for_files = Data(labels="as_is" if data.labels == "as_is" else "auto")
    side, parts = target.preparation.side, []
    notes.append(f"In {data.own}:")
    contents = Contents(replace(data, path=str(data.own)), notes, is_own=True)
    train = [pair for part in ("train", None, "validation") for pair in contents.pairs(part)]
    for pairs in train, contents.test():
        pieces = [Digits(np.zeros((0, side, side), np.uint8), np.zeros(0, np.int64))]
        for pair in pairs:
            given, usual = (
                (for_files, for_files) if pair.pictures.source.pictures else (data, settled)
            )
            found = for_scoring([pair], target, given, notes, usual)
            pieces.append(found.digits.take(_clear(found.doubts, [pair.pictures], notes)))
        parts.append(_joined(pieces))
    contents.note_unused()
    return parts


def _clear(doubts: dict[int, str], pieces: list[Pictures], notes: list[str]) -> Integers | slice:
    """Return the positions of the pictures that show one digit, and name the others."""
    if not doubts:
        return slice(None)
    places = _places(pieces)
    found = "; ".join(
        f"{reason} in {listed([places[n] for n in doubts if doubts[n] == reason])}"
        for reason in dict.fromkeys(doubts.values())
    )
    if len(doubts) > _MOST_DOUBTFUL * len(places):
        raise NeedsSetting(
            f"{found}; crop each to one digit, give a sheet to `digits collect`, or set "
            "data.framing to as_is if they are not photos of writing"
        )
    notes.append(f"Left out {len(doubts):,} of {len(places):,}: {found}")
    return np.delete(np.arange(len(places)), list(doubts))


def _pictures(pairs: list[Pair]) -> list[Pictures]:
    return [pair.pictures for pair in pairs]


def _places(pieces: list[Pictures]) -> list[str]:
    return [pictures.source.place(n) for pictures in pieces for n in range(pictures.total)]


def _pieces(pieces: list[Pictures], chosen: Integers) -> Iterator[tuple[Pictures, Integers]]:
    """Yield what is chosen of each piece, and its positions among all the pictures."""
    start = 0
    for pictures in pieces:
        if len(some := chosen[(chosen >= start) & (chosen < start + pictures.total)]):
            yield pictures.take(some - start), some
        start += pictures.total


def _joined(pieces: list[Digits]) -> Digits:
    return Digits(*map(np.concatenate, zip(*pieces, strict=True)))
