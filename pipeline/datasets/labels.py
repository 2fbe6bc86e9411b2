"""What the label values mean."""

from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import Labels
from pipeline.datasets.arrays import Array
from pipeline.datasets.limits import MAX_CLASSES
from pipeline.datasets.names import label_in, listed, numbers_in
from pipeline.datasets.tables import one_hot_rows
from pipeline.settings.schema import Data

_ALLOWED = {"ten_is_zero": (1, 10), "minus_one": (1, MAX_CLASSES)}


class Classes(NamedTuple):
    """The labels that a network has been, or will be, trained on."""

    numbers: range
    names: tuple[str, ...] = ()  # of each number from 0, unless they are digits


def as_numbers(labels: Labels, data: Data) -> Integers:
    """Whole numbers from 0, from numbers, text or one-hot rows."""
    values, source = labels
    names = _given_names(labels, data)
    if values.ndim == 2:
        if (broken := ~one_hot_rows(values)).any():
            place = source.place(int(broken.argmax()))
            raise UserError(f"{place}: a one-hot label needs one 1 and the rest 0; mend it")
        # The columns count from 1 where the settings say that the labels do.
        values = values.argmax(axis=1) + (data.labels in _ALLOWED and not names)
    if names:
        values = _whole(values, labels, 0, len(names) - 1, ", to be one of the named classes")
        values = np.array(digits)[values] if (digits := _digits_in(names)) else values
    low, high = _ALLOWED.get(data.labels, (0, MAX_CLASSES - 1))
    reason = f", as data.labels is {data.labels}" if data.labels in _ALLOWED else ""
    numbers = _whole(values, labels, low, high, reason)
    return numbers % 10 if data.labels == "ten_is_zero" else numbers - (data.labels == "minus_one")


def class_names(labels: Labels, data: Data) -> tuple[str, ...]:
    """Empty where the classes are digits, which `as_numbers` has then made the labels."""
    names = _given_names(labels, data)
    return () if _digits_in(names) else names


def counting_question(numbers: Integers, labels: Labels, data: Data) -> str | None:
    from_one_to_ten = numbers.min() >= 1 and numbers.max() == 10
    if data.labels == "auto" and from_one_to_ten and not class_names(labels, data):
        return (
            f"the labels in {labels.source} run from 1 to 10: set data.labels to ten_is_zero if "
            "10 means 0, to minus_one if each is its digit + 1, or to as_is"
        )
    return None


def check_for_strays(numbers: Integers, labels: Labels, data: Data) -> None:
    """A rare label far above the rest, such as 77 among digits, is probably a typing error."""
    present, counts = np.unique(numbers, return_counts=True)
    is_far = len(present) > 2 and present[-1] > max(10, present[-2] + 1)
    if data.labels == "auto" and is_far and counts[-1] * len(present) * 5 < len(numbers):
        raise UserError(
            f"{labels.source.place(int(numbers.argmax()))}: the label {present[-1]} is far "
            "from all the others; mend it, or set data.labels to as_is"
        )


def in_classes(numbers: Integers, labels: Labels, data: Data, classes: Classes) -> Integers:
    """`numbers` as `classes` count them."""
    names, source = class_names(labels, data), labels.source
    if data.labels == "as_is":
        return numbers
    if names and names != classes.names:
        if unknown := [names[n] for n in np.unique(numbers) if names[n] not in classes.names]:
            raise UserError(
                f"{source} has classes that the training data lacks ({listed(unknown)}); "
                "set data.labels to as_is to match classes by number"
            )
        return np.array([classes.names.index(names[n]) for n in numbers.tolist()])
    is_short = labels.values.ndim == 2 and labels.values.shape[1] < classes.numbers.stop
    if is_short and not _given_names(labels, data):
        raise UserError(
            f"the {labels.values.shape[1]} one-hot columns of {source} do not say which of the "
            f"{classes.numbers.stop} classes they are; give it a column for each class or, to "
            "score it alone, set data.classes to each column's class, such as [4, 9]"
        )
    first, last = classes.numbers[0], classes.numbers[-1]
    if (outside := (numbers < first) | (numbers > last)).any():
        sample = int(outside.argmax())
        raise UserError(
            f"{source.place(sample)}: the label is {numbers[sample]}, and the training labels run "
            f"from {first} to {last}; make the two count alike, or set data.labels to as_is"
        )
    return numbers


def _given_names(labels: Labels, data: Data) -> tuple[str, ...]:
    stored = () if data.labels == "as_is" else labels.source.class_names
    return tuple(map(str, data.classes or stored))


def _digits_in(names: tuple[str, ...]) -> list[int] | None:
    return numbers_in([name.partition(" - ")[0] for name in names])  # as in "0 - zero"


def _whole(values: Array, labels: Labels, low: int, high: int, reason: str) -> Integers:
    if values.dtype.kind in "biuf":
        numbers = values.astype(np.float64)
    else:
        texts, which = np.unique(values.astype(str), return_inverse=True)
        numbers = np.array(list(map(label_in, texts)), np.float64)[which]
    if (wrong := ~((numbers >= low) & (numbers <= high) & (numbers == np.round(numbers)))).any():
        sample = int(wrong.argmax())
        raise UserError(
            f"{labels.source.place(sample)}: the label is {values[sample]}; "
            f"it must be a whole number from {low} to {high}{reason}"
        )
    return numbers.astype(np.int64)
