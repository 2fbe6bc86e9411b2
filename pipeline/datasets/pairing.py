"""Decides which arrays are the pictures of each part, and which their labels."""

from typing import Any

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrangement import (
    Labels,
    NoLabels,
    Pair,
    as_labels,
    could_be_pictures,
    labelled,
)
from pipeline.datasets.arrays import NamedArray, are_unlabelled
from pipeline.datasets.joining import joined_by_id, joined_classes, joined_files
from pipeline.datasets.names import listed, means_labels
from pipeline.datasets.reading import read_arrays
from pipeline.datasets.shards import shard_number, without_shard
from pipeline.settings.schema import Data

_WORDS = {"train": "training ", "validation": "validation ", "test": "test ", None: ""}


class Contents:
    """What is under `data.path`, by part: "train", "validation", "test", or None if unmarked."""

    def __init__(self, data: Data, notes: list[str], join_all: bool = False) -> None:
        """With `join_all`, several arrays for one part are its pieces, and not a question."""
        self._data, self._notes, self._join_all = data, notes, join_all
        self._arrays, self._unread = read_arrays(data)
        self._used: list[NamedArray] = []
        self._chosen = {
            key: named_by(key, name, self._arrays)
            for key in ("train_images", "train_labels", "test_images", "test_labels")
            if (name := getattr(data, key))
        }
        free = [a for a in self._arrays if not any(a in named for named in self._chosen.values())]
        self._pictures = list(filter(could_be_pictures, free))
        self._vectors = [array for array in free if as_labels(array)]

    def training(self) -> list[Pair]:
        """What is not marked serves for training when nothing is marked so."""
        return self.pairs("train") or self.pairs(None)

    def test(self) -> list[Pair]:
        """A test set without labels, such as Kaggle's, is left out."""
        try:
            return self.pairs("test")
        except NoLabels as error:
            have_label_files = any(as_labels(array) for array in self._used)
            is_alone = not self._chosen and all(array.part == "test" for array in self._pictures)
            is_hidden = isinstance(error, _HiddenLabels)
            if self._data.test_images or is_alone or (have_label_files and not is_hidden):
                raise
            self._notes.append(f"{str(error).partition(';')[0]}, so it cannot be the test set")
            return []

    def pairs(self, part: str | None) -> list[Pair]:
        """In as many pieces as the part was stored in, with picture files joined into one."""
        arrays, role = self._pictures_of(part), "test" if part == "test" else "train"
        if not arrays:
            return []
        vectors = self._chosen.get(f"{part or role}_labels") or self._vectors_for(arrays, part)
        if by_class := None if vectors else joined_classes(arrays):
            pairs = [by_class]
        else:
            arrays = arrays if self._join_all else _one_set(arrays, role)
            column = self._data.label_column
            pairs = [labelled(a, _labels_for(a, vectors, role), column) for a in arrays]
        if any(are_unlabelled(pair.labels.values) for pair in pairs):
            raise _HiddenLabels(f"{arrays[0]} has no labels; use a file that has them")
        self._used += [*arrays, *(pair.labels.source for pair in pairs)]
        files = [pair for pair in pairs if pair.pictures.images is None]
        pairs = [pair for pair in pairs if pair.pictures.images is not None]
        pairs += [joined_files(files)] if files else []
        self._notes += (_described(pair, part, self._data.path) for pair in pairs)
        return pairs

    def note_unused(self) -> None:
        used = set(map(str, self._used))
        arrays = [str(array) for array in self._arrays if str(array) not in used]
        columns = [f"{array} column {name}" for array in self._used for name in array.skipped]
        if unused := list(dict.fromkeys(self._unread + arrays + columns)):
            self._notes.append(f"Not used: {listed(unused)}")

    def _pictures_of(self, part: str | None) -> list[NamedArray]:
        if chosen := self._chosen.get(f"{part}_images"):
            return chosen
        training = self._chosen.get("train_images")
        if training and (part != "test" or training[0].part == "test"):
            return []
        return [array for array in self._pictures if array.part == part]

    def _vectors_for(self, arrays: list[NamedArray], part: str | None) -> list[NamedArray]:
        """Unmarked labels belong to the training pictures, or to the only pictures."""
        same = [vector for vector in self._vectors if vector.part == arrays[0].part]
        may_be_unmarked = part == "train" or all(array in arrays for array in self._pictures)
        return same or [v for v in self._vectors if may_be_unmarked and v.part is None]


class _HiddenLabels(NoLabels):
    pass


def named_by(key: str, name: str, arrays: list[NamedArray]) -> list[NamedArray]:
    """The arrays that a setting such as data.train_images names."""
    found = [array for array in arrays if name in (str(array), array.variable, array.file)]
    if not found:
        raise UserError(f"data.{key} is {name!r}, and data.path holds only {listed(arrays)}")
    fitting = [a for a in found if (as_labels(a) if "labels" in key else could_be_pictures(a))]
    if not fitting:
        raise UserError(f"data.{key} is {name!r}, which does not hold {key.split('_')[1]}")
    return fitting


def _one_set(arrays: list[NamedArray], role: str) -> list[NamedArray]:
    """Shards make one set, as do folders of pictures such as one for each writer."""
    in_folders = all(array.pictures and not are_unlabelled(array.values) for array in arrays)
    if in_folders or len({without_shard(str(array)) for array in arrays}) == 1:
        return arrays
    _require_copies(arrays, [a.pictures or a.values for a in arrays], f"{role}_images")
    return arrays[:1]


def _labels_for(array: NamedArray, vectors: list[NamedArray], role: str) -> Labels | None:
    """Prefer those in the same file or shard, then those named as labels, then by length."""
    near = [vector for vector in vectors if vector.file == array.file]
    if array.pictures and not are_unlabelled(array.values):
        return None
    shard = shard_number(array.file)
    near = near or [vector for vector in vectors if shard_number(vector.file) == shard] or vectors
    near = [vector for vector in near if means_labels(vector.variable or vector.file)] or near
    found = [labels for vector in near if (labels := as_labels(vector))]
    found = [labels for labels in found if len(labels.values) in array.values.shape] or found
    sources, contents = [labels.source for labels in found], [labels.values for labels in found]
    _require_copies(sources, contents, f"{role}_labels")
    return joined_by_id(array, found[0]) if found else None


def _described(pair: Pair, part: str | None, path: str) -> str:
    (images, source, arrangement), labels = pair.pictures, pair.labels.source
    size = "" if images is None else f" of {images.shape[1]}x{images.shape[1]}"
    apart = "" if str(labels) == str(source) else f", labels from {labels}"
    count = f"{pair.pictures.total:,} {_WORDS[part]}pictures"
    origin = path if source.file == "*" else source  # the class folders are at the top
    return f"Read {count}{size} from {origin} ({arrangement}{apart})"


def _require_copies(arrays: list[NamedArray], contents: list[Any], key: str) -> None:
    """Several candidates are no choice if they are equal: torchvision keeps each file twice."""
    if any(not np.array_equal(contents[0], other) for other in contents[1:]):
        raise UserError(
            f"several arrays could be the {key.replace('_', ' ')}: {listed(arrays)}; "
            f"set data.{key} to one"
        )
