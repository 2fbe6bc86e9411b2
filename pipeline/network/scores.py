"""Test results, in the shapes that `dvc metrics` and `dvc plots` read."""

import math
from typing import Any

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.terminal.tables import aligned, percent

_Z = 1.959963984540054  # 95% of a normal distribution is within this many standard deviations


def confusion_matrix(labels: Integers, predicted: Integers, classes: int) -> Integers:
    """`matrix[actual, predicted]` counts images."""
    matrix = np.zeros((max(classes, int(labels.max()) + 1),) * 2, np.int64)
    np.add.at(matrix, (labels, predicted), 1)
    return matrix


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
    """A 95% confidence interval. SciPy's goes through the C library, whose last bits vary."""
    centre, total = correct + _Z * _Z / 2, samples + _Z * _Z
    reach = _Z * math.sqrt(correct * (samples - correct) / samples + _Z * _Z / 4)
    return max(0.0, (centre - reach) / total), min(1.0, (centre + reach) / total)


def mistakes(test: Digits, predicted: Integers) -> dict[str, Any]:
    """`wrong[label][place]` is the prediction: enough to compare networks that are not at hand."""
    wrong: dict[int, dict[int, int]] = {label: {} for label in np.unique(test.labels).tolist()}
    for place in np.flatnonzero(predicted != test.labels).tolist():
        wrong[int(test.labels[place])][place] = int(predicted[place])
    return {"test_set": test.sha256(), "wrong": wrong}


def per_digit(matrix: Integers) -> dict[str, dict[str, Any]]:
    """A share of no images is None: the accuracy of an absent digit, for example."""
    digits = {}
    for digit, row in enumerate(matrix):
        correct, total, answered = int(row[digit]), int(row.sum()), int(matrix[:, digit].sum())
        digits[str(digit)] = {
            "accuracy": _share(correct, total),
            "correct": correct,
            "total": total,
            "precision": _share(correct, answered),
            "recall": _share(correct, total),
            "f1": _share(2 * correct, total + answered),
        }
    return digits


def digit_accuracies(matrix: Integers) -> dict[str, float]:
    """A key for each digit, which sorts after `accuracy` in `dvc metrics diff`."""
    rows = per_digit(matrix).items()
    return {f"digit_{digit}": row["accuracy"] for digit, row in rows if row["total"]}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def confusion_rows(matrix: Integers) -> list[dict[str, int]]:
    return [
        {"actual": actual, "predicted": predicted, "count": int(matrix[actual, predicted])}
        for actual, predicted in np.argwhere(matrix).tolist()
    ]


def error_rows(matrix: Integers) -> list[dict[str, int]]:
    errors = matrix.sum(axis=1) - matrix.diagonal()
    return [{"digit": digit, "errors": count} for digit, count in enumerate(errors.tolist())]


def table(matrix: Integers) -> str:
    lines: list[list[object]] = [
        ["digit", "accuracy", "errors", "total", "precision", "recall", "F1"]
    ]
    for digit, row in per_digit(matrix).items():
        counts = row["total"] - row["correct"], row["total"]
        shares = (percent(row[key]) for key in ("precision", "recall", "f1"))
        lines.append([digit, percent(row["accuracy"]), *counts, *shares])
    overall = headline(matrix)
    lines.append(["all", percent(overall["accuracy"]), overall["errors"], overall["samples"]])
    low, high = percent(overall["accuracy_low"]), percent(overall["accuracy_high"])
    return f"{aligned(lines)}\n95% confidence interval: {low} to {high}"


def own_line(accuracy: float, samples: int) -> str:
    return f"Your own test set: {percent(accuracy)} of {samples:,}"
