"""What the label values mean."""

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.errors import UserError
from pipeline.datasets.limits import MAX_CLASSES
from pipeline.datasets.names import Array, Named
from pipeline.datasets.tables import one_hot_rows

_ALLOWED = {"ten_is_zero": (1, 10), "minus_one": (1, MAX_CLASSES)}


def as_numbers(labels: Array, source: Named, meaning: str) -> Integers:
    """Whole numbers from 0, from numbers, text or one-hot rows."""
    if labels.ndim == 2:
        broken = ~one_hot_rows(labels)
        if broken.any():
            place = source.place(int(broken.argmax()))
            raise UserError(f"{place}: a one-hot label needs one 1 and the rest 0; mend it")
        # The columns count from 1 where the settings say that the labels do.
        labels = labels.argmax(axis=1) + (meaning in _ALLOWED)
    numbers = labels
    if labels.dtype.kind not in "biuf":
        text = np.char.strip(labels.astype(str))
        numbers = np.where(np.char.isdecimal(text), text, "nan").astype(np.float64)
    low, high = _ALLOWED.get(meaning, (0, MAX_CLASSES - 1))
    numbers = numbers.astype(np.float64)
    wrong = ~((numbers >= low) & (numbers <= high) & (numbers == np.round(numbers)))
    if wrong.any():
        sample = int(wrong.argmax())
        setting = f", as data.labels is {meaning}" if meaning in _ALLOWED else ""
        raise UserError(
            f"{source.place(sample)}: the label is {labels[sample]}; "
            f"it must be a whole number from {low} to {high}{setting}"
        )
    whole = numbers.astype(np.int64)
    return whole % 10 if meaning == "ten_is_zero" else whole - (meaning == "minus_one")


def counts_from_one_to_ten(labels: Integers) -> bool:
    return bool(labels.min() >= 1 and labels.max() == 10)


def stray_label(labels: Integers) -> int | None:
    """The place of a label far above the rest, such as 77 among digits."""
    present = np.unique(labels)
    top = int(labels.argmax())
    is_stray = len(present) > 2 and present[-1] > max(10, present[-2] + 1)
    return (
        top
        if is_stray and np.count_nonzero(labels == present[-1]) * len(present) * 5 < len(labels)
        else None
    )
