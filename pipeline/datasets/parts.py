"""From the data settings to the four parts: train, validation, test and own_test."""

from typing import NamedTuple

from pipeline.base.digits import Digits
from pipeline.base.preparation import Preparation
from pipeline.datasets.arrangement import Pair
from pipeline.datasets.converting import Training, beside, for_training, joined
from pipeline.datasets.own import with_own
from pipeline.datasets.pairing import Contents
from pipeline.datasets.pictures import decoded
from pipeline.settings.schema import Data


class Dataset(NamedTuple):
    parts: dict[str, Digits]
    preparation: Preparation
    notes: list[str]  # what was read, changed and left out, a line each


def load_dataset(data: Data) -> Dataset:
    notes: list[str] = []
    training, test = _training_and_test(data, notes)
    if test:
        training.parts["test"] = joined([beside(training, pair, data, notes) for pair in test])
    return Dataset(with_own(training, data, notes), training.preparation, notes)


def load_parts(data: Data) -> dict[str, Digits]:
    return load_dataset(data).parts


def _training_and_test(data: Data, notes: list[str]) -> tuple[Training, list[Pair]]:
    contents = Contents(data, notes)
    train, test = contents.training() + contents.pairs("validation"), contents.test()
    if not train:
        train, test = test, []
    contents.note_unused()
    train = [Pair(decoded(pictures, data), labels) for pictures, labels in train]
    if any(pictures.source.pictures and pictures.images is not None for pictures, _ in train):
        test = [Pair(decoded(pictures, data), labels) for pictures, labels in test]
    return for_training(train, data, not test, notes), test
