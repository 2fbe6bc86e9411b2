"""From labels as a file has them to class numbers, and the names of the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, Labels, NeedsSetting, one_hot_rows
from pipeline.datasets.limits import MAX_CLASSES
from pipeline.datasets.names import label_in, listed, numbers_in
from pipeline.settings.schema import Data

_ALLOWED = {"ten_is_zero": (1, 10), "minus_one": (1, MAX_CLASSES)}
_RARE = 0.02  # fewer words than this, among labels that are numbers, are typing errors


class Numbered(NamedTuple):
    numbers: Integers  # from 0
    names: tuple[str, ...] = ()  # of each number, unless the numbers are the labels themselves


def numbered(pieces: Sequence[Labels], data: Data) -> Numbered:
    """Join the pieces of a set, whose labels are numbers, text or one-hot rows."""
    found = [_numbered(labels, data) for labels in pieces]
    if len({names for _, names in found}) == 1:
        return Numbered(np.concatenate([numbers for numbers, _ in found]), found[0].names)
    return by_name(
        np.concatenate([np.array(names)[n] if names else n.astype(str) for n, names in found])
    )


def by_name(labels: Array) -> Numbered:
    """Make a class of each different label. Numbers come first, so digits keep their places."""
    texts, which = np.unique(labels.astype(str), return_inverse=True)
    names = sorted(texts.tolist(), key=lambda t: (not t.isdecimal(), len(t) * t.isdecimal(), t))
    return Numbered(np.array([names.index(text) for text in texts.tolist()])[which], tuple(names))


def check_for_strays(numbers: Integers, labels: Labels, data: Data) -> None:
    """A rare label far above the rest, such as 77 among digits, is probably a typing error."""
    present, counts = np.unique(numbers, return_counts=True)
    is_far = len(present) > 2 and present[-1] > max(10, present[-2] + 1)
    if data.labels == "auto" and is_far and counts[-1] * len(present) * 5 < len(numbers):
        raise NeedsSetting(
            f"{labels.source.place(int(numbers.argmax()))}: the label {present[-1]} is far "
            "from all the others; mend it, or set data.labels to as_is"
        )


def in_classes(labels: Labels, data: Data, known: range, known_names: Sequence[str]) -> Integers:
    """Return the labels as a network counts them. It is trained on the `known` numbers."""
    (numbers, names), source = _numbered(labels, data), labels.source
    if data.labels == "as_is":
        return numbers
    present, which = np.unique(numbers, return_inverse=True)
    texts = [names[n] if names else str(n) for n in present.tolist()]
    unknown = [text for text in texts if text not in known_names]
    if not unknown and (names or labels.values.ndim == 1):
        return np.array([known_names.index(text) for text in texts])[which]
    if names:
        lacking = [text for text in unknown if known_names or not text.isdecimal()] or unknown
        raise NeedsSetting(
            f"{source} has classes that the training data lacks ({listed(lacking)}); "
            "take them out, or set data.labels to as_is to match classes by number"
        )
    is_short = labels.values.ndim == 2 and labels.values.shape[1] < known.stop
    if is_short and not data.classes:
        raise NeedsSetting(
            f"the {labels.values.shape[1]} one-hot columns of {source} do not say which of the "
            f"{known.stop} classes they are; give it a column for each class or, to "
            "score it alone, set data.classes to each column's class, such as [4, 9]"
        )
    if (outside := (numbers < known[0]) | (numbers > known[-1])).any():
        sample, ends = int(outside.argmax()), known_names or known
        raise NeedsSetting(
            f"{source.place(sample)}: the label is {numbers[sample]}, and the training labels run "
            f"from {ends[0]} to {ends[-1]}; make the two count alike, or set data.labels to as_is"
        )
    return numbers


def _numbered(labels: Labels, data: Data) -> Numbered:
    values, source = labels
    names = tuple(map(str, data.classes or (() if data.labels == "as_is" else source.class_names)))
    if values.ndim == 2:
        if (broken := ~one_hot_rows(values)).any():
            place = source.place(int(broken.argmax()))
            raise UserError(f"{place}: a one-hot label needs one 1 and the rest 0; mend it")
        # The columns count from 1 where the settings say that the labels do.
        values = values.argmax(axis=1) + (data.labels in _ALLOWED and not names)
    elif values.dtype.kind not in "biuf":
        values, words = _from_text(labels, data)
        names = words or names
    if names:
        values = _whole(values, labels, 0, len(names) - 1, ", to be one of the named classes")
        digits = numbers_in([name.partition(" - ")[0] for name in names])  # as in "0 - zero"
        if not digits or max(digits) >= MAX_CLASSES:
            different = tuple(dict.fromkeys(names))
            return Numbered(np.array(list(map(different.index, names)))[values], different)
        values = np.array(digits)[values]
    low, high = _ALLOWED.get(data.labels, (0, MAX_CLASSES - 1))
    reason = f", as data.labels is {data.labels}" if data.labels in _ALLOWED else ""
    numbers = _whole(values, labels, low, high, reason) - (data.labels == "minus_one")
    return Numbered(numbers % 10 if data.labels == "ten_is_zero" else numbers)


def _from_text(labels: Labels, data: Data) -> tuple[Array, tuple[str, ...]]:
    """Return the numbers that the texts spell. If they are names, return positions and names."""
    texts = np.char.strip(labels.values.astype(str))
    different, which = np.unique(texts, return_inverse=True)
    numbers = np.array(list(map(label_in, different.tolist())))[which]
    if not (is_word := np.isnan(numbers)).any():
        return numbers, ()
    is_missing, first = np.isin(texts, ["", "?", "nan", "NaN"]), int(is_word.argmax())
    if is_missing.any():
        place = labels.source.place(int(is_missing.argmax()))
        raise UserError(f"{place}: the label is missing; give it one, or delete the picture")
    if is_word.sum() < max(2, _RARE * len(texts)) < len(texts) and data.labels != "as_is":
        raise NeedsSetting(
            f"{labels.source.place(first)}: the label {str(texts[first])[:20]!r} stands among "
            "numbers; mend it, or set data.labels to as_is"
        )
    if len(different) > MAX_CLASSES:
        raise UserError(f"{labels.source} has more than the limit of {MAX_CLASSES:,} classes")
    return by_name(texts)


def _whole(values: Array, labels: Labels, low: int, high: int, reason: str) -> Integers:
    numbers = values.astype(np.float64)
    if (wrong := ~((numbers >= low) & (numbers <= high) & (numbers == np.round(numbers)))).any():
        sample = int(wrong.argmax())
        raise UserError(
            f"{labels.source.place(sample)}: the label is {numbers[sample]:g}; "
            f"it must be a whole number from {low} to {high}{reason}"
        )
    return numbers.astype(np.int64)
