"""What a user should know about the converted digits."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits, flat

_CLASSES_PER_TABLE = 10


def summary(parts: dict[str, Digits]) -> str:
    classes = max(int(digits.labels.max(initial=0)) for digits in parts.values()) + 1
    counts = {name: np.bincount(digits.labels, minlength=classes) for name, digits in parts.items()}
    lines = []
    for start in range(0, classes, _CLASSES_PER_TABLE):
        shown = range(start, min(start + _CLASSES_PER_TABLE, classes))
        lines.append(_row("class", "all", shown))
        lines += [_row(name, row.sum(), row[shown]) for name, row in counts.items()]
    seen = count_seen(parts["test"].images, parts["train"].images, parts["validation"].images)
    warning = "; they flatter the test accuracy" if seen else ""
    return "\n".join([*lines, f"{seen:,} test images also occur in the training data{warning}"])


def _row(name: str, total: object, cells: Iterable[object]) -> str:
    return f"{name:<10} {total:>7} " + "".join(f" {cell:>5}" for cell in cells)


def count_seen(test: Pixels, *training: Pixels) -> int:
    """How many of the `test` images occur, pixel for pixel, in `training`."""
    pictures = list(_as_bytes(test))
    unseen = set(pictures)
    for images in training:
        unseen.difference_update(_as_bytes(images))
    return sum(picture not in unseen for picture in pictures)


def _as_bytes(images: Pixels) -> Iterator[bytes]:
    rows = flat(images)
    records = rows.view(f"V{rows.shape[1]}").ravel()
    return chain.from_iterable(records[n : n + 256].tolist() for n in range(0, len(rows), 256))
