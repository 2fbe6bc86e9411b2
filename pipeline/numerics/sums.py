"""Sums whose order is fixed."""

from pipeline.base.arrays import Floats
from pipeline.numerics.running import Kernel, by_rows, kernels, new_matrix, run

_COLUMN_SUMS, _SOFTMAX = Kernel("sums.column_sums"), Kernel("sums.softmax")


def column_sums(matrix: Floats) -> Floats:
    """`matrix.sum(axis=0)`."""
    out = new_matrix(1, matrix.shape[1])
    run(_COLUMN_SUMS, by_rows(matrix), out, work=matrix.size)
    return out[0]


def softmax(z: Floats) -> Floats:
    """`exp(z) / exp(z).sum(axis=1, keepdims=True)`."""
    out = new_matrix(*z.shape)
    run(_SOFTMAX, by_rows(z), out)
    return out


def add_squared_errors(total: float, outputs: Floats, targets: Floats) -> float:
    """`total + ((targets - outputs) ** 2).sum() / 2`, in float64."""
    return kernels("sums").add_squared_errors(total, *_paired(outputs, targets))


def add_cross_entropies(total: float, outputs: Floats, targets: Floats) -> float:
    """`total - (targets * log(outputs)).sum()`, in float64."""
    return kernels("sums").add_cross_entropies(total, *_paired(outputs, targets))


def _paired(outputs: Floats, targets: Floats) -> tuple[Floats, Floats]:
    if outputs.shape != targets.shape:
        raise ValueError(f"cannot compare {outputs.shape} outputs with {targets.shape} targets")
    return by_rows(outputs).ravel(), by_rows(targets).ravel()
