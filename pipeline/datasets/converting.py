"""Paired arrays to digits: those that are trained on, and those that must then match them."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import MNIST_SIDE, Preparation
from pipeline.datasets.arrangement import Pair, Pictures
from pipeline.datasets.labels import (
    Classes,
    as_numbers,
    check_for_strays,
    class_names,
    counting_question,
    in_classes,
)
from pipeline.datasets.names import listed
from pipeline.datasets.pixels import as_pixels
from pipeline.datasets.preparing import learned_from, orientation_question, prepared
from pipeline.datasets.splitting import split
from pipeline.settings.schema import Data


class Question(UserError):
    """Something that a look at `digits` will settle."""

    digits: Digits


class Training(NamedTuple):
    """The parts of the training data, and the form that they set for all other digits."""

    parts: dict[str, Digits]
    preparation: Preparation
    classes: Classes


def for_training(pairs: list[Pair], data: Data, hold_out_test: bool, notes: list[str]) -> Training:
    pieces = [_as_they_are(pair, data, notes) for pair in pairs]
    sources = listed([pair.pictures.source for pair in pairs])
    if len({digits.images.shape[1] for digits in pieces}) > 1:
        raise UserError(f"the pictures in {sources} differ in size; use one size")
    names, *other_names = {class_names(pair.labels, data) for pair in pairs}
    if other_names:
        raise UserError(f"{sources} have different classes; use one of them")
    digits, (pictures, labels) = joined(pieces), pairs[0]
    is_unsure = data.orientation == "auto"
    _ask(
        digits,
        counting_question(digits.labels, labels, data),
        orientation_question(digits.images, pictures.source, data) if is_unsure else None,
    )
    parts = split(digits, None if hold_out_test else digits.take(slice(0)), data)
    classes = Classes(range(digits.labels.min(), digits.labels.max() + 1), names)
    return Training(parts, learned_from(parts["train"].images, names, data), classes)


def beside(training: Training, pair: Pair, data: Data, notes: list[str]) -> Digits:
    """Test or own digits. They share the training data's settings, so none can cure a mismatch."""
    pictures, labels = pair
    images = prepared(pictures, training.preparation, data, notes)
    _refuse_blanks(images, pictures)
    if training.preparation.tall and orientation_question(images, pictures.source, data):
        raise UserError(
            f"the pictures in {pictures.source} seem to lie on their side, unlike the training "
            "pictures; transpose them, so that both are stored the same way"
        )
    return Digits(images, in_classes(as_numbers(labels, data), labels, data, training.classes))


def for_scoring(
    pair: Pair, preparation: Preparation, outputs: int, data: Data, notes: list[str]
) -> Digits:
    """Digits for a trained network, with settings of their own."""
    pictures, labels = pair
    images = prepared(pictures, preparation, data, notes, refuse_several=False)
    digits = Digits(images, as_numbers(labels, data))
    _ask(
        digits,
        counting_question(digits.labels, labels, data) if outputs <= 10 else None,
        _orientation_question(digits.images, pictures, preparation, data),
    )
    classes = Classes(range(outputs), preparation.classes)
    return Digits(digits.images, in_classes(digits.labels, labels, data, classes))


def for_predicting(pictures: Pictures, preparation: Preparation, data: Data) -> Pixels:
    images = prepared(pictures, preparation, data, [])
    if question := _orientation_question(images, pictures, preparation, data):
        raise UserError(question)
    return images


def joined(pieces: list[Digits]) -> Digits:
    if len(pieces) == 1:
        return pieces[0]
    return Digits(*map(np.concatenate, zip(*pieces, strict=True)))


def _as_they_are(pair: Pair, data: Data, notes: list[str]) -> Digits:
    """Only photos are framed: as MNIST's digits are, for want of any other to follow."""
    pictures, labels = pair
    if pictures.images is None or data.framing == "photos":
        images = prepared(pictures, Preparation(MNIST_SIDE), data, notes)
        notes.append(f"  the digit in each is found, and fitted to {MNIST_SIDE}x{MNIST_SIDE}")
        _refuse_blanks(images, pictures)
    else:
        images = as_pixels(pictures.images, pictures.source, data, notes)
    numbers = as_numbers(labels, data)
    check_for_strays(numbers, labels, data)
    return Digits(images, numbers)


def _orientation_question(
    images: Pixels, pictures: Pictures, preparation: Preparation, data: Data
) -> str | None:
    may_ask = preparation.tall and data.orientation == "auto"
    return orientation_question(images, pictures.source, data) if may_ask else None


def _ask(digits: Digits, *questions: str | None) -> None:
    """All at once, to spare the user a second run."""
    if any(questions):
        question = Question("; and ".join(filter(None, questions)))
        question.digits = digits
        raise question


def _refuse_blanks(images: Pixels, pictures: Pictures) -> None:
    """A blank row of a table is data, but a photo in which no digit is found is a mistake."""
    if pictures.images is None and not (inked := images.any(axis=(1, 2))).all():
        blanks = [pictures.source.place(n) for n in np.flatnonzero(~inked).tolist()]
        raise UserError(f"no digit found in {listed(blanks)}; crop it closer, or remove it")
