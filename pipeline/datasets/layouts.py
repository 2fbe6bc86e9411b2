"""Finds the pictures, and any labels, inside one array."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.limits import MAX_CLASSES, MIN_SIDE, check_side
from pipeline.datasets.names import Array, Named, means_labels


class Reading(NamedTuple):
    """One way to see an array. Pixels and labels still have the file's own values."""

    images: Array  # (count, side, side)
    labels: Array | None  # (count,), or (count, classes) if one-hot
    layout: str


class NoLabels(UserError):
    pass


def is_one_hot(rows: Array) -> bool:
    """Judged on most of the first rows, so that a broken row is reported as just that."""
    head = rows[:100]
    single = ((head == 1).sum(axis=1) == 1) & ((head != 0).sum(axis=1) == 1)
    return 2 <= rows.shape[1] <= MAX_CLASSES and bool(single.mean() > 0.6)


def as_labels(array: Named) -> Array | None:
    """A vector, or one-hot rows, if that is what the array holds."""
    values = array.values
    if values.ndim == 1:
        return values
    if values.ndim == 2:
        if values.shape[1] == 1 or (
            len(values) == 1 and (array.columns is None or means_labels(array.file))
        ):
            return values.ravel()
        return next(
            (
                rows
                for rows in sorted((values, values.T), key=len, reverse=True)
                if is_one_hot(rows)
            ),
            None,
        )
    return None


def read_layout(
    array: Named, labels: tuple[Named, Array] | None, column: int | str | None
) -> Reading:
    """The pictures in `array`, with the separate `labels` or else with labels of its own."""
    bare = list(_bare_readings(array))
    readings = [
        r._replace(labels=labels[1]) for r in bare if labels and len(r.images) == len(labels[1])
    ]
    if not readings:
        readings = list(_labelled_readings(array, column))
    if not readings:
        raise _no_reading(array, bare, labels)
    reading = _smoothest(array, readings)
    check_side(str(array), *reading.images.shape[1:])
    return reading


def pictures_alone(array: Named) -> Array:
    bare = list(_bare_readings(array))
    if not bare:
        raise _no_reading(array, bare, None)
    return _smoothest(array, bare).images


def _no_reading(array: Named, bare: list[Reading], labels: tuple[Named, Array] | None) -> UserError:
    if not bare:
        shape = "x".join(map(str, array.values.shape))
        return UserError(
            f"{array} is {shape}, which is not a set of square grey pictures with or without "
            "a label column; check for missing or extra columns"
        )
    if labels:
        counts = f"{len(bare[0].images):,} pictures but {labels[0]} has {len(labels[1]):,} labels"
        return UserError(f"{array} has {counts}; check that they belong together and are whole")
    return NoLabels(
        f"{array} has no labels; add a label column, or set data.path to a folder that also "
        "holds the label file"
    )


def _matrices(array: Named) -> Iterator[tuple[Array, str]]:
    if array.values.ndim == 2:
        yield array.values, "a picture in each row"
        if array.columns is None:
            yield array.values.T, "a picture in each column"


def _is_square(pixels: int) -> bool:
    return pixels >= MIN_SIDE**2 and math.isqrt(pixels) ** 2 == pixels


def _squares(rows: Array) -> Array:
    side = math.isqrt(rows.shape[1])
    return rows.reshape(len(rows), side, side)


def _bare_readings(array: Named) -> Iterator[Reading]:
    for rows, layout in _matrices(array):
        if _is_square(rows.shape[1]):
            yield Reading(_squares(rows), None, layout)
    values = array.values
    if values.ndim == 4 and 1 in values.shape[1:]:  # a single channel
        values = values.squeeze(values.shape.index(1, 1))
    if values.ndim == 3 and values.shape[1] == values.shape[2]:
        yield Reading(values, None, "N x height x width")
    if values.ndim == 3 and values.shape[0] == values.shape[1]:
        yield Reading(values.transpose(2, 0, 1), None, "height x width x N")


def _labelled_readings(array: Named, column: int | str | None) -> Iterator[Reading]:
    undecided = None
    found = False
    for rows, layout in _matrices(array):
        try:
            reading = _with_label_column(array, rows, column) or _with_one_hot_columns(rows)
            numbered = len(rows) > 1 and (np.diff(rows[:, 0].astype(np.float64)) == 1).all()
            if not reading and numbered and not array.columns:  # row numbers, with no heading
                after = column - 1 if isinstance(column, int) and column > 0 else column
                reading = _with_label_column(array, rows[:, 1:], after) or _with_one_hot_columns(
                    rows[:, 1:]
                )
        except UserError as error:
            undecided, reading = undecided or error, None
        if reading:
            found = True
            yield reading._replace(layout=f"{layout}, {reading.layout}")
    if undecided and not found:
        raise undecided


def _with_label_column(array: Named, rows: Array, column: int | str | None) -> Reading | None:
    width = rows.shape[1]
    if not _is_square(width - 1):
        return None
    place = _label_place(array, rows, column)
    pixels = (
        rows[:, 1:]
        if place == 0
        else rows[:, :-1]
        if place == width - 1
        else np.delete(rows, place, 1)
    )
    where = {0: "first", width - 1: "last"}.get(place, f"at {place}")
    return Reading(_squares(pixels), rows[:, place], f"label {where}")


def _with_one_hot_columns(rows: Array) -> Reading | None:
    largest = math.isqrt(rows.shape[1])
    for pixels in (side * side for side in (largest, largest - 1) if side >= MIN_SIDE):
        classes = rows.shape[1] - pixels
        if is_one_hot(rows[:, :classes]):
            return Reading(_squares(rows[:, classes:]), rows[:, :classes], "one-hot labels first")
        if is_one_hot(rows[:, pixels:]):
            return Reading(_squares(rows[:, :pixels]), rows[:, pixels:], "one-hot labels last")
    return None


def _label_place(array: Named, rows: Array, column: int | str | None) -> int:
    width, names = rows.shape[1], [name.lower() for name in array.columns or ()]
    if isinstance(column, str):
        places = {"first": 0, "last": width - 1} | {name: n for n, name in enumerate(names)}
        if column.lower() not in places:
            raise UserError(f"data.label_column is {column!r}, and {array} has no such column")
        return places[column.lower()]
    if column is not None:
        if not -width <= column < width:
            raise UserError(f"data.label_column is {column}, and {array} has {width} columns")
        return column % width
    named = [n for n, name in enumerate(names) if means_labels(name)]
    likely = named or [n for n in (0, width - 1) if _varies_like_labels(rows[:, n])]
    if len(likely) != 1:
        raise UserError(
            f"cannot tell which column of {array} holds the labels; "
            "set data.label_column to first, last or its name"
        )
    return likely[0]


def _varies_like_labels(column: Array) -> bool:
    """The first and last pixels are corners, which are mostly background or else of any grey."""
    values, counts = np.unique(column[column == np.round(column)], return_counts=True)
    mostly_whole = counts.sum() > 0.9 * len(column)
    return bool(
        mostly_whole
        and counts.max() <= 0.7 * len(column)
        and np.median(values) < max(50, len(values) - 1)
    )


def _smoothest(array: Named, readings: list[Reading]) -> Reading:
    """Where two shapes fit, as with 784 pictures, only one has neighbouring pixels alike."""
    if len(readings) == 1:
        return readings[0]
    first, second = (_roughness(reading.images) for reading in readings[:2])
    if min(first, second) > 0.8 * max(first, second):
        raise UserError(
            f"{array} could hold {readings[0].layout} or {readings[1].layout}; "
            "save it with one picture more or fewer"
        )
    return readings[int(second < first)]


def _roughness(images: Array) -> float:
    some = np.nan_to_num(images[:: 1 + len(images) // 1000].astype(np.float64))
    return float(sum(np.abs(np.diff(some, axis=axis)).mean() for axis in (1, 2)))
