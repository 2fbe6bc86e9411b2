"""Test results, in the shapes that `dvc metrics` and `dvc plots` read."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits, class_name
from pipeline.network.model import Network
from pipeline.network.prediction import classify
from pipeline.terminal.tables import aligned, percent

NO_ANSWER = -1
Names = Sequence[str]  # of the classes; empty for digits

_Z = 1.959963984540054  # 95% of a normal distribution is within this many standard deviations


def scored(
    network: Network, digits: Digits, unanswered: Collection[int] = ()
) -> tuple[Integers, Integers]:
    """Return the predictions and their confusion matrix. Every door that scores comes here.

    `unanswered` are the positions of photos that show no single digit, which count as wrong.
    """
    predicted = classify(network, digits.images)
    predicted[list(unanswered)] = NO_ANSWER
    return predicted, confusion_matrix(digits.labels, predicted, network.sizes[-1])


def confusion_matrix(labels: Integers, predicted: Integers, classes: int) -> Integers:
    """`matrix[actual, predicted]` counts images. Any without an answer get a last column."""
    classes = max(classes, int(labels.max()) + 1)
    matrix = np.zeros((classes, classes + (NO_ANSWER in predicted)), np.int64)
    np.add.at(matrix, (labels, predicted), 1)
    return matrix


def all_scores(matrix: Integers, names: Names) -> dict[str, Any]:
    """Return what `scores.json` and `per_digit.json` would hold."""
    overall = headline(matrix) | class_accuracies(matrix, names)
    return {**overall, "per_digit": per_digit(matrix, names)}


def headline(matrix: Integers) -> dict[str, float]:
    correct, samples = int(matrix.trace()), int(matrix.sum())
    low, high = wilson_interval(correct, samples)
    return {
        "accuracy": correct / samples,
        "accuracy_low": low,
        "accuracy_high": high,
        "errors": samples - correct,
        "samples": samples,
    }


def wilson_interval(correct: int, samples: int) -> tuple[float, float]:
    """Return a 95% confidence interval. SciPy's uses the C library, whose last bits vary."""
    centre, total = correct + _Z * _Z / 2, samples + _Z * _Z
    reach = _Z * math.sqrt(correct * (samples - correct) / samples + _Z * _Z / 4)
    return max(0.0, (centre - reach) / total), min(1.0, (centre + reach) / total)


def mistakes(test: Digits, predicted: Integers) -> dict[str, Any]:
    """`wrong[label][place]` is the prediction: enough to compare networks that are not at hand."""
    wrong: dict[int, dict[int, int]] = {label: {} for label in np.unique(test.labels).tolist()}
    for place in np.flatnonzero(predicted != test.labels).tolist():
        wrong[int(test.labels[place])][place] = int(predicted[place])
    return {"test_set": test.sha256(), "wrong": wrong}


def per_digit(matrix: Integers, names: Names = ()) -> dict[str, dict[str, Any]]:
    """A share of no images is None: the accuracy of an absent digit, for example."""
    digits = {}
    for digit, row in enumerate(matrix):
        correct, total, answered = int(row[digit]), int(row.sum()), int(matrix[:, digit].sum())
        digits[class_name(names, digit)] = {
            "accuracy": _share(correct, total),
            "correct": correct,
            "total": total,
            "precision": _share(correct, answered),
            "recall": _share(correct, total),
            "f1": _share(2 * correct, total + answered),
        }
    return digits


def class_accuracies(matrix: Integers, names: Names) -> dict[str, float]:
    """Return a key for each class, which sorts after `accuracy` in `dvc metrics diff`."""
    return {
        f"digit_{name}" if name == str(number) else f"class_{name}": row["accuracy"]
        for number, (name, row) in enumerate(per_digit(matrix, names).items())
        if row["total"]
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def confusion_rows(matrix: Integers, names: Names = ()) -> list[dict[str, Any]]:
    labels = _axis(matrix, names)
    return [
        {"actual": labels[row], "predicted": labels[column], "count": int(matrix[row, column])}
        for row, column in np.argwhere(matrix).tolist()
    ]


def error_rows(matrix: Integers, names: Names = ()) -> list[dict[str, Any]]:
    errors = (matrix.sum(axis=1) - matrix.diagonal()).tolist()
    rows = zip(_axis(matrix, names), errors, strict=True)
    return [{"digit": label, "errors": count} for label, count in rows]


def _axis(matrix: Integers, names: Names) -> list[int | str]:
    """Return each class's label for a plot. Numbers stay numbers, so that 10 comes after 9."""
    texts = [class_name(names, number) for number in range(len(matrix))]
    return [int(text) for text in texts] if all(map(str.isdecimal, texts)) else [*texts]


def table(matrix: Integers, names: Names = ()) -> str:
    is_named = any(name != str(number) for number, name in enumerate(names))
    lines: list[list[object]] = [
        [
            "class" if is_named else "digit",
            "accuracy",
            "errors",
            "total",
            "precision",
            "recall",
            "F1",
        ]
    ]
    for digit, row in per_digit(matrix, names).items():
        counts = row["total"] - row["correct"], row["total"]
        shares = (percent(row[key]) for key in ("precision", "recall", "f1"))
        lines.append([digit, percent(row["accuracy"]), *counts, *shares])
    overall = headline(matrix)
    lines.append(["all", percent(overall["accuracy"]), overall["errors"], overall["samples"]])
    low, high = percent(overall["accuracy_low"]), percent(overall["accuracy_high"])
    return f"{aligned(lines)}\n95% confidence interval: {low} to {high}"


def own_line(accuracy: float, samples: int) -> str:
    return f"Your own test set: {percent(accuracy)} of {samples:,}"
