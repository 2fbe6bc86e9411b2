"""Finds the pictures, and any labels, inside one array."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.limits import is_square
from pipeline.datasets.names import Array, Named, means_labels
from pipeline.datasets.tables import divide_table, is_one_hot


class Pictures(NamedTuple):
    """One way to see an array. The pixels still have the file's own values."""

    images: Array  # (count, side, side)
    layout: str


class Labels(NamedTuple):
    values: Array  # (count,), or (count, classes) if one-hot
    source: Named


Reading = tuple[Pictures, Labels]


class NoLabels(UserError):
    pass


def as_labels(array: Named) -> Labels | None:
    """A vector, or one-hot rows, if that is what the array holds."""
    values = array.values
    if values.ndim > 2:
        return None
    # One row of a table is a picture, unless the file's name says otherwise.
    lone_row = len(values) == 1 and (array.columns is None or means_labels(array.file))
    if values.ndim == 1 or values.shape[1] == 1 or lone_row:
        return Labels(values.ravel(), array)
    tallest_first = sorted((values, values.T), key=len, reverse=True)
    return next((Labels(rows, array) for rows in tallest_first if is_one_hot(rows)), None)


def read_layout(array: Named, labels: Labels | None, column: int | str | None) -> Reading:
    """The pictures in `array`, with the separate `labels` or else with labels of its own."""
    bare = list(_bare_readings(array))
    readings = [(p, labels) for p in bare if labels and len(p.images) == len(labels.values)]
    readings = readings or _labelled_readings(array, column)
    if not readings:
        raise _no_reading(array, bare, labels)
    return readings[_smoothest(array, [pictures for pictures, _ in readings])]


def pictures_alone(array: Named) -> Array:
    bare = list(_bare_readings(array))
    if not bare:
        raise _no_reading(array, bare, None)
    return bare[_smoothest(array, bare)].images


def _no_reading(array: Named, bare: list[Pictures], labels: Labels | None) -> UserError:
    if not bare:
        shape = "x".join(map(str, array.values.shape))
        return UserError(
            f"{array} is {shape}, which is not a set of square grey pictures with or without "
            "a label column; check for missing or extra columns"
        )
    if labels:
        return UserError(
            f"{array} has {len(bare[0].images):,} pictures but {labels.source} has "
            f"{len(labels.values):,} labels; check that they belong together and are whole"
        )
    return NoLabels(
        f"{array} has no labels; add a label column, or set data.path to a folder that also "
        "holds the label file"
    )


def _matrices(array: Named) -> Iterator[tuple[Array, str]]:
    if array.values.ndim == 2:
        yield array.values, "a picture in each row"
        if array.columns is None:
            yield array.values.T, "a picture in each column"


def _squares(rows: Array) -> Array:
    side = math.isqrt(rows.shape[1])
    return rows.reshape(len(rows), side, side)


def _bare_readings(array: Named) -> Iterator[Pictures]:
    for rows, layout in _matrices(array):
        if is_square(rows.shape[1]):
            yield Pictures(_squares(rows), layout)
    values = array.values
    if values.ndim == 4 and 1 in values.shape[1:]:  # a single channel
        values = values.squeeze(values.shape.index(1, 1))
    if values.ndim == 3 and values.shape[1] == values.shape[2]:
        yield Pictures(values, "N x height x width")
    if values.ndim == 3 and values.shape[0] == values.shape[1]:
        yield Pictures(values.transpose(2, 0, 1), "height x width x N")


def _labelled_readings(array: Named, column: int | str | None) -> list[Reading]:
    readings, doubts = [], []
    for rows, layout in _matrices(array):
        try:
            if table := divide_table(array, rows, column):
                pictures = Pictures(_squares(table.pixels), f"{layout}, {table.layout}")
                readings.append((pictures, Labels(table.labels, array)))
        except UserError as doubt:
            doubts.append(doubt)
    if doubts and not readings:
        raise doubts[0]
    return readings


def _smoothest(array: Named, readings: list[Pictures]) -> int:
    """Where two shapes fit, as with 784 pictures, only one has neighbouring pixels alike."""
    if len(readings) == 1:
        return 0
    first, second = (_roughness(reading.images) for reading in readings[:2])
    if min(first, second) > 0.8 * max(first, second):
        raise UserError(
            f"{array} could hold {readings[0].layout} or {readings[1].layout}; "
            "save it with one picture more or fewer"
        )
    return int(second < first)


def _roughness(images: Array) -> float:
    some = np.nan_to_num(images[:: 1 + len(images) // 1000].astype(np.float64))
    return float(sum(np.abs(np.diff(some, axis=axis)).mean() for axis in (1, 2)))
