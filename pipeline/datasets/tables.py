"""Finds the label columns in a table that has a picture on each row."""

import math
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.limits import MAX_CLASSES, MIN_SIDE, is_square
from pipeline.datasets.names import means_labels


class Table(NamedTuple):
    pixels: Array
    labels: Array | None  # None where they could be in either of two columns
    description: str


def is_one_hot(rows: Array) -> bool:
    """Judged on most of the first rows, so that a broken row is reported as just that."""
    return 2 <= rows.shape[1] <= MAX_CLASSES and bool(one_hot_rows(rows[:100]).mean() > 0.6)


def one_hot_rows(rows: Array) -> Array:
    return ((rows == 1).sum(axis=1) == 1) & ((rows != 0).sum(axis=1) == 1)


def divide_table(array: NamedArray, rows: Array, column: int | str | None) -> Table | None:
    """`column` is the setting data.label_column."""
    after_ids = column - 1 if isinstance(column, int) and column > 0 else column
    column = after_ids if array.ids and not array.columns else column
    table = _label_column(array, rows, column) or _one_hot_columns(rows)
    if table or array.columns or len(rows) < 2 or (np.diff(rows[:, 0].astype(float)) != 1).any():
        return table
    # The first column numbers the rows, with no heading to say so.
    return _label_column(array, rows[:, 1:], after_ids) or _one_hot_columns(rows[:, 1:])


def _label_column(array: NamedArray, rows: Array, column: int | str | None) -> Table | None:
    last = rows.shape[1] - 1
    if not is_square(last):
        return None
    place = _found_place(array, rows) if column is None else _given_place(array, last, column)
    if place is None:
        return Table(rows[:, 1:], None, "with a label column")
    if place == 0:
        return Table(rows[:, 1:], rows[:, 0], "label first")
    if place == last:
        return Table(rows[:, :-1], rows[:, -1], "label last")
    return Table(np.delete(rows, place, axis=1), rows[:, place], f"label in column {place}")


def _one_hot_columns(rows: Array) -> Table | None:
    largest = math.isqrt(rows.shape[1])
    for pixels in (side * side for side in (largest, largest - 1) if side >= MIN_SIDE):
        classes = rows.shape[1] - pixels
        if is_one_hot(rows[:, :classes]):
            return Table(rows[:, classes:], rows[:, :classes], "one-hot labels first")
        if is_one_hot(rows[:, pixels:]):
            return Table(rows[:, :pixels], rows[:, pixels:], "one-hot labels last")
    return None


def _given_place(array: NamedArray, last: int, column: int | str) -> int:
    places: dict[int | str, int] = {n: n for n in range(last + 1)}
    places |= {"first": 0, "last": last, -1: last}
    places |= {name.lower(): n for n, name in enumerate(array.columns or ())}
    place = places.get(column.lower() if isinstance(column, str) else column)
    if place is None:
        raise UserError(f"data.label_column is {column!r}, and {array} has no such column")
    return place


def _found_place(array: NamedArray, rows: Array) -> int | None:
    named = [n for n, name in enumerate(array.columns or ()) if means_labels(name)]
    likely = named or [n for n in (0, rows.shape[1] - 1) if _varies_like_labels(rows[:, n])]
    if not named:  # where the background is not blank, a corner varies too, but up to high values
        likely = [n for n in likely if np.quantile(rows[:, n], 0.9) < 100] or likely
    return likely[0] if len(likely) == 1 else None


def _varies_like_labels(column: Array) -> bool:
    """Whole numbers from near 0, none of them dominant. A corner pixel is mostly background."""
    values, counts = np.unique(column[column == np.round(column)], return_counts=True)
    if counts.sum() < 0.6 * len(column) or counts.max() > 0.8 * len(column):
        return False
    return bool(np.median(values) < max(32, len(values)))
