"""Finds the pictures, and any labels, inside one array."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import Array, NamedArray
from pipeline.datasets.limits import MIN_SIDE, check_side, is_square
from pipeline.datasets.names import means_labels
from pipeline.datasets.tables import divide_table, is_one_hot


class Pictures(NamedTuple):
    images: Array | None  # (count, side, side), in the file's own values; None until decoded
    source: NamedArray
    arrangement: str = ""

    @property
    def total(self) -> int:
        return len(self.source.pictures if self.images is None else self.images)


class Labels(NamedTuple):
    values: Array  # (count,), or (count, classes) if one-hot
    source: NamedArray


class Pair(NamedTuple):
    pictures: Pictures
    labels: Labels


class NoLabels(UserError):
    pass


def could_be_pictures(array: NamedArray) -> bool:
    shape = array.values.shape
    big_enough = len(shape) > 2 or (len(shape) == 2 and shape[1] > 2 and max(shape) >= MIN_SIDE**2)
    is_numeric = array.values.dtype.kind in "biuf"
    return bool(array.pictures) or (big_enough and is_numeric and as_labels(array) is None)


def as_labels(array: NamedArray) -> Labels | None:
    """A vector, or one-hot rows, if that is what the array holds."""
    values = array.values
    if values.ndim > 2 or array.pictures:
        return None
    # One row of a table is a picture, unless the file's name says otherwise.
    lone_row = len(values) == 1 and (array.columns is None or means_labels(array.file))
    if values.ndim == 1 or values.shape[1] == 1 or lone_row:
        return Labels(values.ravel(), array)
    tallest_first = sorted((values, values.T), key=len, reverse=True)
    return next((Labels(rows, array) for rows in tallest_first if is_one_hot(rows)), None)


def labelled(array: NamedArray, labels: Labels | None, column: int | str | None) -> Pair:
    """The pictures in `array`, with the separate `labels` or else with labels of its own."""
    bare = list(_bare(array))
    if labels and (fitting := [p for p in bare if p.total == len(labels.values)]):
        return Pair(fitting[_smoothest(fitting)], labels)
    if array.pictures and not labels:
        return Pair(bare[0], Labels(array.values, array))
    tables = list(_tables(array, column))
    tables = [table for table in tables if table[1] is not None] or tables
    if not tables:
        raise _no_labels(array, bare, labels) if bare else _no_pictures(array)
    pictures, own_labels = tables[_smoothest([pictures for pictures, _ in tables])]
    if own_labels is None:
        raise _which_column(array)
    return Pair(pictures, Labels(own_labels, array))


def unlabelled(array: NamedArray, column: int | str | None, likely_side: int) -> Pictures:
    """The pictures in `array`, whether or not it holds their labels too."""
    options = [*((pictures, False) for pictures in _bare(array))]
    options += [(pictures, labels is None) for pictures, labels in _tables(array, column)]
    likely = [o for o in options if o[0].images is None or o[0].images.shape[1] == likely_side]
    if not (options := likely or options):
        raise _no_pictures(array)
    pictures, is_in_doubt = options[_smoothest([pictures for pictures, _ in options])]
    if is_in_doubt:
        raise _which_column(array)
    return pictures


def bare_images(array: NamedArray) -> Array | None:
    """The array as pictures, if it holds those and nothing else."""
    bare = list(_bare(array))
    return bare[_smoothest(bare)].images if bare else None


def _matrices(array: NamedArray) -> Iterator[tuple[Array, str]]:
    if array.values.ndim == 2:
        yield array.values, "a picture in each row"
        if array.columns is None:
            yield array.values.T, "a picture in each column"


def _squares(rows: Array) -> Array:
    side = math.isqrt(rows.shape[1])
    return rows.reshape(len(rows), side, side)


def _bare(array: NamedArray) -> Iterator[Pictures]:
    """Each way to see the array as pictures and nothing else."""
    if array.pictures:
        yield Pictures(None, array, "picture files")
    for rows, arrangement in _matrices(array):
        if is_square(rows.shape[1]):
            yield Pictures(_squares(rows), array, arrangement)
    values = array.values
    if values.ndim == 4 and 1 in values.shape[1:]:  # a single channel
        values = values.squeeze(values.shape.index(1, 1))
    if values.ndim == 3 and values.shape[1] == values.shape[2]:
        yield Pictures(values, array, "N x height x width")
    if values.ndim == 3 and values.shape[0] == values.shape[1]:
        yield Pictures(values.transpose(2, 0, 1), array, "height x width x N")


def _tables(array: NamedArray, column: int | str | None) -> Iterator[tuple[Pictures, Array | None]]:
    """Each way to see the array as pictures beside their labels."""
    for rows, arrangement in _matrices(array):
        if table := divide_table(array, rows, column):
            described = f"{arrangement}, {table.description}"
            yield Pictures(_squares(table.pixels), array, described), table.labels


def _smoothest(options: list[Pictures]) -> int:
    """Where two shapes fit, as with 784 pictures, only one has neighbouring pixels alike."""
    stacks = [option.images for option in options if option.images is not None]
    roughness = list(map(_roughness, stacks)) if len(stacks) > 1 else [0.0]
    best, *others = np.argsort(roughness).tolist()
    if others and roughness[best] > 0.8 * roughness[others[0]]:
        raise UserError(
            f"{options[0].source} could hold {options[best].arrangement} or "
            f"{options[others[0]].arrangement}; save it with one picture more or fewer"
        )
    if stacks:
        check_side(str(options[0].source), *stacks[best].shape[1:])
    return best


def _roughness(images: Array) -> float:
    some = np.nan_to_num(images[:: 1 + len(images) // 1000].astype(np.float64))
    return float(sum(np.abs(np.diff(some, axis=axis)).mean() for axis in (1, 2)))


def _no_pictures(array: NamedArray) -> UserError:
    return UserError(
        f"{array} is {'x'.join(map(str, array.values.shape))}, which is not a set of square grey "
        "pictures with or without a label column; check for missing or extra columns"
    )


def _no_labels(array: NamedArray, bare: list[Pictures], labels: Labels | None) -> UserError:
    if labels:
        return UserError(
            f"{array} has {bare[0].total:,} pictures but {labels.source} has "
            f"{len(labels.values):,} labels; check that they belong together and are whole"
        )
    return NoLabels(
        f"{array} has no labels; add a label column, or set data.path to a folder that also "
        "holds the label file"
    )


def _which_column(array: NamedArray) -> UserError:
    return UserError(
        f"cannot tell which column of {array} holds the labels; "
        "set data.label_column to first, last or its name"
    )
