"""Test results, in the shapes that `dvc metrics` and `dvc plots` read."""

import math
from typing import Any

import numpy as np

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.terminal.tables import aligned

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
    """A digit that is not in the test set has no accuracy."""
    counts = zip(matrix.diagonal().tolist(), matrix.sum(axis=1).tolist(), strict=True)
    return {
        str(digit): {
            "accuracy": correct / total if total else None,
            "correct": correct,
            "total": total,
        }
        for digit, (correct, total) in enumerate(counts)
    }


def confusion_rows(matrix: Integers) -> list[dict[str, int]]:
    return [
        {"actual": actual, "predicted": predicted, "count": int(matrix[actual, predicted])}
        for actual, predicted in np.argwhere(matrix).tolist()
    ]


def error_rows(matrix: Integers) -> list[dict[str, int]]:
    errors = matrix.sum(axis=1) - matrix.diagonal()
    return [{"digit": digit, "errors": count} for digit, count in enumerate(errors.tolist())]


def table(matrix: Integers) -> str:
    rows = [(digit, row["correct"], row["total"]) for digit, row in per_digit(matrix).items()]
    lines: list[tuple[object, ...]] = [("digit", "accuracy", "errors", "total")]
    for name, correct, total in [*rows, ("all", matrix.trace(), matrix.sum())]:
        lines.append((name, f"{correct / total:.2%}" if total else "-", total - correct, total))
    low, high = wilson_interval(int(matrix.trace()), int(matrix.sum()))
    return f"{aligned(lines)}\n95% confidence interval: {low:.2%} to {high:.2%}"
