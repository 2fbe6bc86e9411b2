"""What a user should know about the converted digits."""

import numpy as np

from pipeline.base.arrays import Pixels
from pipeline.base.digits import Digits

_CLASSES_PER_TABLE = 10


def summary(parts: dict[str, Digits]) -> str:
    classes = max(int(digits.labels.max(initial=0)) for digits in parts.values()) + 1
    rows: dict[str, list[int | str]] = {"class": [*range(classes), "all"]}
    for name, (_, labels) in parts.items():
        rows[name] = [*np.bincount(labels, minlength=classes).tolist(), len(labels)]
    lines = [
        f"{name:<10}" + "".join(f"{cell:>6}" if n < classes else f"{cell:>8}" for n, cell in cells)
        for start in range(0, classes, _CLASSES_PER_TABLE)
        for name, row in rows.items()
        if (
            cells := [
                (n, c)
                for n, c in enumerate(row)
                if 0 <= min(n, classes - 1) - start < _CLASSES_PER_TABLE
            ]
        )
    ]
    seen = count_seen(parts["test"].images, parts["train"].images, parts["validation"].images)
    warning = "; they flatter the test accuracy" if seen else ""
    return "\n".join([*lines, f"{seen:,} test images also occur in the training data{warning}"])


def count_seen(test: Pixels, *training: Pixels) -> int:
    """How many of the `test` images occur, pixel for pixel, in `training`."""
    pictures = [image.tobytes() for image in test]
    unseen = set(pictures)
    for images in training:
        unseen.difference_update(image.tobytes() for image in images)
    return sum(picture not in unseen for picture in pictures)
