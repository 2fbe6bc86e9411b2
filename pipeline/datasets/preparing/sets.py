"""A whole set of pictures and labels, prepared for training, for scoring or for predicting."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.base.preparation import Preparation
from pipeline.datasets.arrays import Decision, NeedsSetting, Pair, Pictures
from pipeline.datasets.names import listed
from pipeline.datasets.preparing.fitting import Prepared, prepared
from pipeline.datasets.preparing.labels import by_name, check_for_strays, in_classes, numbered
from pipeline.datasets.preparing.likeness import Verdict, are_sideways_digits, are_wide, verdict
from pipeline.datasets.preparing.pixels import are_light_crops
from pipeline.settings.schema import Data

if TYPE_CHECKING:
    from pipeline.network.model import Network

_MEANINGS = {
    "minus_one": "each label in {} is its digit + 1",
    "ten_is_zero": "the label 10 in {} means 0",
    "zero_last": "the one-hot columns of {} mean 1 to 9 and then 0",
}


class Target(NamedTuple):
    """What a network is, or will be, trained on."""

    preparation: Preparation
    classes: range

    @classmethod
    def of(cls, network: "Network") -> "Target":
        return cls(network.preparation, range(network.sizes[-1]))

    @property
    def has_digits(self) -> bool:
        return not self.preparation.classes and self.classes.stop <= 10


class LabelledSet(NamedTuple):
    digits: Digits
    doubts: dict[int, str]  # as in `Prepared`
    data: Data  # the settings, with whatever the digits have settled
    names: tuple[str, ...] = ()  # of the classes, unless they are digits
    are_upright_digits: bool = False


def for_training(pairs: list[Pair], data: Data, notes: list[str]) -> LabelledSet:
    pictures, said = [pair.pictures for pair in pairs], list[str]()
    (images, doubts), labels = _joined(pictures, None, data, said), [pair.labels for pair in pairs]
    for piece in labels:
        check_for_strays(numbered([piece], data).numbers, piece, data)
    numbers, names = numbered(labels, data)
    found = verdict(Digits(images, numbers), labels[0].values.ndim == 2)
    settled = _settled(pairs[0], data, found._replace(meaning=None) if names else found, notes)
    values, source, _ = pictures[0]
    if data.ink == "auto" and values is not None and are_light_crops(values, source, data):
        settled = replace(settled, ink="as_is")
    if (settled.orientation, settled.ink) != (data.orientation, data.ink):
        images, doubts = _joined(pictures, None, settled, said := [])
    notes += said
    if settled.labels != data.labels:
        numbers, names = numbered(labels, settled)

    is_open = settled.labels == "auto" and not (names or found.meaning)
    is_unsure = settled.orientation == "auto" and not found.are_digits
    # Objects may be wide, so their width raises no doubt.
    seem_sideways = are_sideways_digits if found.are_digits is False else are_wide
    is_sideways = is_unsure and seem_sideways(images)
    _ask(Digits(images, numbers), pairs[0], is_open and found.are_digits is not False, is_sideways)
    if is_open and (found.are_digits is not None or numbers.max() > 10):
        what = "are not named by their labels" if found.are_digits else "are not the digits 0 to 9"
        what = f"The pictures in {pictures[0].source} {what}, so they are taken as they are"
        notes.append(Decision(what))
        if numbers.min() > 0:  # or there would be a class 0, with no pictures
            numbers, names = by_name(numbers)
    is_turned = settled.orientation != data.orientation
    is_upright = bool(found.are_digits) and found.is_transposed == is_turned
    return LabelledSet(Digits(images, numbers), doubts, settled, names, is_upright)


def for_scoring(
    pairs: list[Pair], target: Target, data: Data, notes: list[str], usual: Data | None = None
) -> LabelledSet:
    """Prepare labelled pictures for a network.

    `usual` has the settings of the training data, if this set comes with it. They then settle
    whatever this set's own digits do not, and no other setting could cure a mismatch.
    """
    pictures, said = [pair.pictures for pair in pairs], list[str]()
    is_tall = target.preparation.tall
    images, doubts = _joined(pictures, target.preparation, data, said)
    numbers, names = numbered([pair.labels for pair in pairs], data)
    found = verdict(Digits(images, numbers), pairs[0].labels.values.ndim == 2)
    if found.is_transposed is None and target.has_digits and are_sideways_digits(images):
        found = found._replace(is_transposed=True)
    found = Verdict(
        found.are_digits,
        found.is_transposed if is_tall else None,
        found.meaning if target.has_digits and not names else None,
    )
    settled = _settled(pairs[0], data, found, notes)
    if usual and found.is_transposed is None:
        settled = replace(settled, orientation=usual.orientation)
    if usual and not found.meaning:
        settled = replace(settled, labels=usual.labels)
    if (settled.orientation == "transposed") != (data.orientation == "transposed"):
        images, doubts = _joined(pictures, target.preparation, settled, said := [])
    notes += said
    if found.are_digits is False and target.has_digits and is_tall and not usual:
        notes.append(f"The pictures in {pictures[0].source} do not look like the digits 0 to 9")

    is_sideways = is_tall and found.is_transposed is not False and are_wide(images)
    if usual and is_sideways and settled.orientation != "upright":
        raise UserError(
            f"the pictures in {pictures[0].source} seem to lie on their side, unlike the training "
            "pictures; transpose them, so that both are stored the same way"
        )
    is_open = settled.labels == "auto" and target.has_digits and not (names or usual)
    _ask(Digits(images, numbers), pairs[0], is_open, is_sideways and settled.orientation == "auto")
    known = target.classes, target.preparation.classes
    numbers = np.concatenate([in_classes(pair.labels, settled, *known) for pair in pairs])
    return LabelledSet(Digits(images, numbers), doubts, settled)


def for_predicting(pictures: Pictures, target: Target, data: Data, notes: list[str]) -> Prepared:
    result = prepared(pictures, target.preparation, data, [])
    if target.preparation.tall and data.orientation == "auto":
        if target.has_digits and are_sideways_digits(result.images):
            notes.append(_turned(pictures))
            return prepared(
                pictures, target.preparation, replace(data, orientation="transposed"), []
            )
        if are_wide(result.images):
            raise NeedsSetting(_which_way_up(pictures))
    return result


def _joined(
    pieces: list[Pictures], preparation: Preparation | None, data: Data, notes: list[str]
) -> Prepared:
    stacks: list[Pixels] = []
    doubts: dict[int, str] = {}
    for pictures in pieces:
        images, some = prepared(pictures, preparation, data, notes)
        doubts |= {sum(map(len, stacks)) + n: reason for n, reason in some.items()}
        stacks.append(images)
    if len({images.shape[1] for images in stacks}) > 1:
        sources = listed([pictures.source for pictures in pieces])
        raise UserError(f"the pictures in {sources} differ in size; use one size")
    return Prepared(np.concatenate(stacks) if len(stacks) > 1 else stacks[0], doubts)


def _settled(pair: Pair, data: Data, found: Verdict, notes: list[str]) -> Data:
    """Fill in the settings that are `auto` from what the digits show, and say so."""
    if data.orientation == "auto" and found.is_transposed:
        data = replace(data, orientation="transposed")
        notes.append(_turned(pair.pictures))
    if data.labels == "auto" and not data.classes and found.meaning and found.meaning != "as_is":
        data = replace(data, labels=found.meaning)
        what = _MEANINGS["zero_last" if pair.labels.values.ndim == 2 else found.meaning]
        what = what.format(pair.labels.source)
        notes.append(Decision(f"The digits show that {what} (data.labels: {found.meaning})"))
    return data


def _turned(pictures: Pictures) -> Decision:
    what = f"The digits in {pictures.source} lie on their side, and are turned upright"
    return Decision(f"{what} (data.orientation: transposed)")


def _which_way_up(pictures: Pictures) -> str:
    return (
        f"the pictures in {pictures.source} seem to lie on their side: set "
        "data.orientation to transposed to turn them, or to upright to leave them"
    )


def _ask(digits: Digits, pair: Pair, may_ask_labels: bool, is_sideways: bool) -> None:
    """Ask all that stays ambiguous at once, to spare the user a second run."""
    questions = [_which_way_up(pair.pictures)] * is_sideways
    if may_ask_labels and digits.labels.min() >= 1 and digits.labels.max() == 10:
        questions.append(
            f"the labels in {pair.labels.source} run from 1 to 10: set data.labels to ten_is_zero "
            "if 10 means 0, to minus_one if each is its digit + 1, or to as_is"
        )
    if questions:
        question = NeedsSetting("; and ".join(questions))
        question.digits = digits
        raise question
