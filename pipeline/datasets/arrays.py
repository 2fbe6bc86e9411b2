"""What the steps pass to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.base.arrays import Integers
from pipeline.base.digits import Digits
from pipeline.base.errors import UserError
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.limits import MAX_CLASSES, MIN_SIDE
from pipeline.datasets.names import means_labels, part_of

Array = NDArray[Any]

UNLABELLED = -1  # as in Hugging Face's test sets


class Ids(NamedTuple):
    """What a table calls its rows."""

    values: Sequence[str]
    is_index: bool = False  # pandas' own row numbers, which the user may never have looked at


@dataclass(frozen=True, eq=False)
class NamedArray:
    file: str  # relative to data.path
    variable: str  # empty where a file holds one array
    values: Array
    columns: tuple[str, ...] | None = None  # of a table; empty if it has no header
    lines: Integers | None = None  # of a text file: the line that each row is on
    skipped: tuple[str, ...] = ()  # named columns that are neither pixels nor labels
    ids: Ids | None = None
    class_names: tuple[str, ...] = ()  # of labels: what 0, 1, 2... stand for, if the file says
    pictures: Sequence[Source] = ()  # picture files, not yet decoded; `values` are their labels
    labelled_by: str = ""  # where the labels of those files come from

    def __str__(self) -> str:
        return f"{self.file}:{self.variable}" if self.variable else self.file

    def place(self, sample: int) -> str:
        """Return where the user finds this sample."""
        if self.pictures:
            return self.pictures[sample].name
        if self.lines is not None and sample < len(self.lines):
            return f"{self.file}, line {self.lines[sample]}"
        return f"{self}, sample {sample + 1}"

    @property
    def part(self) -> str | None:
        return part_of(self.variable) or part_of(self.file)


class Unread(NamedTuple):
    """A file or variable that was not read."""

    name: str
    reason: str = ""  # with its cure, unless it was only not needed
    is_data: bool = True  # whether its format is one that holds data


class Pictures(NamedTuple):
    images: Array | None  # (count, height, width), or with 3 colours after; None until decoded
    source: NamedArray
    arrangement: str = ""

    @property
    def total(self) -> int:
        return len(self.source.pictures if self.images is None else self.images)

    def take(self, chosen: Integers) -> "Pictures":
        files = [self.source.pictures[n] for n in chosen] if self.source.pictures else ()
        images = None if self.images is None else self.images[chosen]
        return Pictures(images, replace(self.source, pictures=files))


class Labels(NamedTuple):
    values: Array  # (count,), or (count, classes) if one-hot
    source: NamedArray


class Pair(NamedTuple):
    pictures: Pictures
    labels: Labels


class NeedsSetting(UserError):
    """A `data` setting, which the message names, would cure this."""

    digits: Digits | None = None  # if a look at them shows which value it needs


class Decision(str):
    """A note on what the pictures were taken to show. The API prints such notes too."""


def could_be_pictures(array: NamedArray) -> bool:
    shape = array.values.shape
    big_enough = len(shape) > 2 or (len(shape) == 2 and shape[1] > 2 and max(shape) >= MIN_SIDE**2)
    is_numeric = array.values.dtype.kind in "biuf"
    return bool(array.pictures) or (big_enough and is_numeric and as_labels(array) is None)


def as_labels(array: NamedArray) -> Labels | None:
    """Return a vector, or one-hot rows, if that is what the array holds."""
    values = array.values
    if values.ndim > 2 or array.pictures:
        return None
    # One row of a table is a picture, unless the file's name says otherwise.
    lone_row = len(values) == 1 and (array.columns is None or means_labels(array.file))
    if values.ndim == 1 or values.shape[1] == 1 or lone_row:
        return Labels(values.ravel(), array)
    options = [rows for rows in (values, values.T) if is_one_hot(rows)]
    rows = max(options, key=lambda rows: (one_hot_rows(rows).all(), len(rows)), default=None)
    return None if rows is None else Labels(rows, array)


def is_one_hot(rows: Array) -> bool:
    """Judge most of the first rows, so that a broken row is reported as just that."""
    return 2 <= rows.shape[1] <= MAX_CLASSES and bool(one_hot_rows(rows[:100]).mean() > 0.6)


def one_hot_rows(rows: Array) -> Array:
    return ((rows == 1).sum(axis=1) == 1) & ((rows != 0).sum(axis=1) == 1)


def are_unlabelled(labels: Array) -> bool:
    marks = [str(UNLABELLED), "?"] if labels.dtype.kind == "U" else [UNLABELLED]  # ARFF has the ?
    return bool(np.isin(labels, marks).all())
