"""Decides which arrays are the pictures of each part, and which their labels."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.arrays import (
    Labels,
    NamedArray,
    NeedsSetting,
    Pair,
    Pictures,
    Unread,
    are_unlabelled,
    as_labels,
    could_be_pictures,
)
from pipeline.datasets.formats.folder import read_arrays
from pipeline.datasets.names import (
    SHARD,
    listed,
    means_labels,
    numbers_in,
    part_of,
    plain_id,
    shard_number,
)
from pipeline.datasets.pairing.shapes import (
    NoLabels,
    bare_images,
    labelled,
)
from pipeline.settings.schema import Data

_NOT_DATA = ".py", ".m", ".r", ".ipynb", ".log", ".txt"  # unless the content says so
_WORDS = {"train": "training ", "validation": "validation ", "test": "test ", None: ""}


class Contents:
    """What is under `data.path`, by part: "train", "validation", "test", or None if unmarked."""

    def __init__(self, data: Data, notes: list[str], is_own: bool = False) -> None:
        """In `data.own`, several arrays for one part are its pieces, and not a question."""
        self._data, self._notes, self._is_own = data, notes, is_own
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
            self._notes.append(f"{error.array} has no labels, so it cannot be the test set")
            self._pictures = [array for array in self._pictures if array.part != "test"]
            return []

    def pairs(self, part: str | None) -> list[Pair]:
        """Return the part in the pieces that it was stored in. Picture files make one piece."""
        arrays, role = self._pictures_of(part), "test" if part == "test" else "train"
        if not arrays:
            return []
        vectors = self._chosen.get(f"{part or role}_labels") or self._vectors_for(arrays, part)
        if by_class := None if vectors else _joined_classes(arrays, self._data):
            pairs = [by_class]
        else:
            arrays = arrays if self._is_own else _one_set(arrays, role)
            pairs = [self._labelled(array, vectors, role) for array in arrays]
        self._used += [*arrays, *(pair.labels.source for pair in pairs)]
        files = [pair for pair in pairs if pair.pictures.images is None]
        pairs = [pair for pair in pairs if pair.pictures.images is not None]
        pairs += [_joined_files(files)] if files else []
        self._notes += (_described(pair, part, self._data.path) for pair in pairs)
        return pairs

    def note_unused(self) -> None:
        columns = [f"{array} column {name}" for array in self._used for name in array.skipped]
        arrays = [str(array) for array in self._unused(self._arrays)]
        unread = [item.name for item in self._unread if not item.reason]
        if unused := list(dict.fromkeys(unread + arrays + columns)):
            self._notes.append(f"Not used: {listed(unused)}")
        self._notes += [f"{name} {reason}" for name, reason, _ in self._unread if reason][:8]

    def possible_test_set(self) -> Unread | None:
        """Return something that is left out, and may be a test set."""
        unused = [Unread(str(array)) for array in self._unused(self._pictures)]
        is_training_marked = any(array.part == "train" for array in self._used)
        for item in self._unread + unused:
            part, suffix = part_of(item.name.replace(":", "/")), PurePosixPath(item.name).suffix
            is_held_out = part in ("test", "validation") and (
                item.is_data or suffix not in _NOT_DATA
            )
            if is_held_out or (not part and item.is_data and is_training_marked):
                return item
        return None

    def _unused(self, arrays: list[NamedArray]) -> list[NamedArray]:
        used = set(map(str, self._used))
        return [array for array in arrays if str(array) not in used]

    def _labelled(self, array: NamedArray, vectors: list[NamedArray], role: str) -> Pair:
        labels = _labels_for(array, vectors, None if self._is_own else f"{role}_labels")
        try:
            pair = labelled(array, labels, self._data)
            if are_unlabelled(pair.labels.values):
                raise _HiddenLabels(array, "use a file that has them")
        except NoLabels:
            for name, reason, _ in self._unread:
                if reason and f"{array.file}:" in f"{name}:":  # that variable may be the labels
                    raise UserError(f"{array} has no labels, and {name} {reason}") from None
            raise
        return pair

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
    """Return the arrays that a setting such as data.train_images names."""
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
    if in_folders or len({SHARD.sub("", str(array)) for array in arrays}) == 1:
        return arrays
    _require_copies(arrays, [a.pictures or a.values for a in arrays], f"{role}_images")
    return arrays[:1]


def _labels_for(array: NamedArray, vectors: list[NamedArray], key: str | None) -> Labels | None:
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
    _require_copies(sources, contents, key)
    return _joined_by_id(array, found[0]) if found else None


def _described(pair: Pair, part: str | None, path: str) -> str:
    (images, source, arrangement), labels = pair.pictures, pair.labels.source
    size = "" if images is None else f" of {images.shape[1]}x{images.shape[2]}"
    apart = "" if str(labels) in (str(source), f"{source}:labels") else f", labels from {labels}"
    count = f"{pair.pictures.total:,} {_WORDS[part]}pictures"
    origin = path if source.file == "*" else source  # the class folders are at the top
    return f"Read {count}{size} from {origin} ({arrangement}{apart})"


def _require_copies(arrays: list[NamedArray], contents: list[Any], key: str | None) -> None:
    """Several candidates are no choice if they are equal: torchvision keeps each file twice."""
    if any(not np.array_equal(contents[0], other) for other in contents[1:]):
        what, cure = (key.replace("_", " "), f"set data.{key} to") if key else ("labels", "keep")
        raise NeedsSetting(f"several arrays could be the {what}: {listed(arrays)}; {cure} one")


def _joined_by_id(array: NamedArray, labels: Labels) -> Labels:
    """Where both tables name their rows, they are matched by name and not by position."""
    if not (array.ids and labels.source.ids):
        return labels
    ours, theirs = (list(map(plain_id, ids.values)) for ids in (array.ids, labels.source.ids))
    if ours == theirs:
        return labels
    rows = {name: row for row, name in enumerate(theirs)}
    missing = [n for n, name in enumerate(ours) if name not in rows]
    if array.ids.is_index or labels.source.ids.is_index:
        if missing:  # the two were numbered apart, which says nothing
            return labels
        raise UserError(
            f"{array} and {labels.source} number their rows in different orders; head both "
            "columns `id` to match rows by number, or delete one to match them by position"
        )
    if missing:
        raise UserError(
            f"{array.place(missing[0])}: {labels.source} has no label for the id "
            f"{ours[missing[0]]}; add it, or delete an id column to match rows by position"
        )
    for table, ids in (array, ours), (labels.source, theirs):
        last = {name: row for row, name in enumerate(ids)}
        if len(last) < len(ids):
            row = next(row for row, name in enumerate(ids) if last[name] != row)
            raise UserError(f"{table.place(row)}: the id {ids[row]} comes again; mend one of them")
    order, lines = [rows[name] for name in ours], labels.source.lines
    source = replace(labels.source, lines=None if lines is None else lines[order])
    return Labels(labels.values[order], source)


def _joined_classes(arrays: list[NamedArray], data: Data) -> Pair | None:
    """Join an array for each class, such as `train0` to `train9`, or `threes` and `fives`."""
    classes = numbers_in(list(map(str, arrays)))
    if not classes or len(arrays) < 2 or shard_number(arrays[0].file) is not None:
        return None
    # Files or cells numbered 1, 2, 3 are more likely to be the pieces of one set.
    count_up = min(classes) <= 1 and max(classes) - min(classes) == len(classes) - 1 < 9
    if count_up and (arrays[0].file != arrays[1].file or "{" in arrays[0].variable):
        return None
    classes, arrays = sorted(classes), [arrays[n] for n in np.argsort(classes)]
    stacks = [images for array in arrays if (images := bare_images(array, data)) is not None]
    if len(stacks) < len(arrays):
        return None
    if len({images.shape[1:] for images in stacks}) > 1:
        raise UserError(f"the pictures in {listed(arrays)} differ in size; make them one size")
    name = f"{arrays[0].variable} to {arrays[-1].variable or arrays[-1].file}".removeprefix(" ")
    whole = NamedArray(arrays[0].file, name, np.concatenate(stacks))
    labels = np.repeat(classes, list(map(len, stacks)))
    return Pair(Pictures(whole.values, whole, "an array for each class"), Labels(labels, whole))


def _joined_files(pairs: list[Pair]) -> Pair:
    """Make one set of picture files, so that their sizes are judged together."""
    if len(pairs) == 1:
        return pairs[0]
    sources = [pair.pictures.source for pair in pairs]
    labels = np.concatenate([pair.labels.values.astype(str) for pair in pairs])
    files = [picture for source in sources for picture in source.pictures]
    names = {pair.labels.source.class_names for pair in pairs}
    if len(names) > 1:
        raise UserError(f"{listed(sources)} have different classes; use one of them")
    whole = NamedArray(listed(sources), "", labels, class_names=names.pop(), pictures=files)
    return Pair(pairs[0].pictures._replace(source=whole), Labels(labels, whole))
