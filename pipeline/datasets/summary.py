"""What a user should know about the converted digits."""

import numpy as np

from pipeline.base.digits import Digits
from pipeline.datasets.copies import occur_in
from pipeline.terminal.tables import aligned

_CLASSES_PER_TABLE = 10


def summary(parts: dict[str, Digits]) -> str:
    classes = max(int(digits.labels.max(initial=0)) for digits in parts.values()) + 1
    counts = {
        name: np.bincount(digits.labels, minlength=classes)
        for name, digits in parts.items()
        if len(digits.labels) or name != "own_test"
    }
    tables = []
    for start in range(0, classes, _CLASSES_PER_TABLE):
        shown = range(start, min(start + _CLASSES_PER_TABLE, classes))
        rows = [[name, row.sum(), *row[shown]] for name, row in counts.items()]
        tables.append(aligned([["class", "all", *shown], *rows]))
    test, train, validation = (parts[name].images for name in ("test", "train", "validation"))
    seen = np.count_nonzero(occur_in(test, train, validation))
    warning = "; they flatter the test accuracy" if seen else ""
    return "\n".join([*tables, f"{seen:,} test images also occur in the training data{warning}"])
