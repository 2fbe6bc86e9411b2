"""Test results, in the shapes that `dvc metrics` and `dvc plots` read."""

from typing import Any

import numpy as np

from pipeline.base.arrays import Integers


def confusion_matrix(labels: Integers, predicted: Integers, classes: int) -> Integers:
    """`matrix[actual, predicted]` counts images."""
    matrix = np.zeros((max(classes, int(labels.max()) + 1),) * 2, np.int64)
    np.add.at(matrix, (labels, predicted), 1)
    return matrix


def headline(matrix: Integers) -> dict[str, float]:
    correct, samples = int(matrix.trace()), int(matrix.sum())
    return {"accuracy": correct / samples, "errors": samples - correct, "samples": samples}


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
    lines = ["digit  accuracy  errors   total"]
    for name, correct, total in [*rows, ("all", matrix.trace(), matrix.sum())]:
        accuracy = f"{correct / total:.2%}" if total else "-"
        lines.append(f"{name:>5}  {accuracy:>8}  {total - correct:>6}  {total:>6}")
    return "\n".join(lines)
