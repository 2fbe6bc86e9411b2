"""Decides which arrays are the training and test pictures, and which their labels."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.layouts import Labels, NoLabels, as_labels, pictures_alone, read_layout
from pipeline.datasets.limits import MIN_SIDE, check_side
from pipeline.datasets.names import Array, Named, listed, means_labels
from pipeline.settings.schema import Data

_SHARD = re.compile(r"-\d+-of-\d+")


class Pair(NamedTuple):
    images: Array
    labels: Array
    images_from: Named
    labels_from: Named
    layout: str
    parts: Sequence[Named] = ()  # where `images_from` was joined from several arrays


def pair_up(
    arrays: list[Named], data: Data, say: Callable[[str], None]
) -> tuple[list[Pair], list[Pair]]:
    """The training data and the test data, each in as many pieces as it was stored in."""
    chosen = {
        key: _named(arrays, key, name)
        for key in ("train_images", "train_labels", "test_images", "test_labels")
        if (name := getattr(data, key))
    }
    free = [array for array in arrays if not any(array in named for named in chosen.values())]
    pictures = [array for array in free if could_be_pictures(array)]
    vectors = [array for array in free if as_labels(array) is not None]

    def pairs(role: str, images: list[Named], *label_parts: str | None) -> list[Pair]:
        near = next((found for part in label_parts if (found := _of(vectors, part))), [])
        return _pairs(role, images, chosen.get(f"{role}_labels") or near, data.label_column)

    # What is not marked as training data serves as such when nothing is.
    firsts = (_of(pictures, part) for part in ("train", None, "test", "validation"))
    train_images = chosen.get("train_images") or next(filter(None, firsts), None)
    if not train_images:
        found = ", ".join(f"{a} ({'x'.join(map(str, a.values.shape))})" for a in arrays[:6])
        raise UserError(
            f"data.path holds no pictures, only {found or 'text'}; set it to their file or folder"
        )
    own_part = train_images[0].part
    train = pairs("train", train_images, own_part, None)
    pictures = [array for array in pictures if array.part != own_part]
    if not data.train_images:
        train += pairs("train", _of(pictures, "validation"), "validation")

    test_images = chosen.get("test_images") or _of(pictures, "test")
    try:
        test = pairs("test", test_images, test_images[0].part) if test_images else []
    except NoLabels:
        if data.test_images or train[0].labels_from is not train[0].images_from:
            raise
        say(f"{test_images[0]} has no labels, so it cannot be the test set")  # Kaggle's test.csv
        test = []
    return train, test


def _of(arrays: list[Named], part: str | None) -> list[Named]:
    return [array for array in arrays if array.part == part]


def _named(arrays: list[Named], key: str, name: str) -> list[Named]:
    found = [array for array in arrays if name in (str(array), array.variable, array.file)]
    if not found:
        raise UserError(f"data.{key} is {name!r}, and data.path holds only {listed(arrays)}")
    fitting = [
        a for a in found if (as_labels(a) is not None if "labels" in key else could_be_pictures(a))
    ]
    if not fitting:
        raise UserError(f"data.{key} is {name!r}, which does not hold {key.split('_')[1]}")
    return fitting


def could_be_pictures(array: Named) -> bool:
    shape = array.values.shape
    big_enough = len(shape) > 2 or (len(shape) == 2 and shape[1] > 2 and max(shape) >= MIN_SIDE**2)
    return big_enough and array.values.dtype.kind in "biuf" and as_labels(array) is None


def _pairs(
    role: str, images: list[Named], vectors: list[Named], column: int | str | None
) -> list[Pair]:
    if len(images) > 1 and (by_class := _one_array_per_class(images)):
        return [by_class]
    if len({_SHARD.sub("", str(array)) for array in images}) > 1:
        _require_copies(images, [array.values for array in images], f"{role}_images")
        images = images[:1]
    pairs = []
    for array in images:
        pictures, labels = read_layout(array, _labels_for(array, vectors, role), column)
        check_side(str(array), *pictures.images.shape[1:])
        pairs.append(Pair(pictures.images, labels.values, array, labels.source, pictures.layout))
    return pairs


def _labels_for(array: Named, vectors: list[Named], role: str) -> Labels | None:
    """Prefer those in the same file, then those named as labels, then those of the right length."""
    near = [vector for vector in vectors if vector.file == array.file] or vectors
    near = [vector for vector in near if means_labels(vector.variable or vector.file)] or near
    found = [labels for vector in near if (labels := as_labels(vector))]
    found = [labels for labels in found if len(labels.values) in array.values.shape] or found
    sources, contents = [labels.source for labels in found], [labels.values for labels in found]
    _require_copies(sources, contents, f"{role}_labels")
    return found[0] if found else None


def _require_copies(arrays: list[Named], contents: list[Array], key: str) -> None:
    """Several candidates are no choice if they are equal: torchvision keeps each file twice."""
    if any(not np.array_equal(contents[0], other) for other in contents[1:]):
        raise UserError(
            f"several arrays could be the {key.replace('_', ' ')}: {listed(arrays)}; "
            f"set data.{key} to one"
        )


def _one_array_per_class(arrays: list[Named]) -> Pair | None:
    """Variables `train0` to `train9`."""
    stem = arrays[0].variable.rstrip("0123456789")
    by_name = {array.variable: array for array in arrays if array.file == arrays[0].file}
    first = 1 if len(arrays) == 10 and f"{stem}10" in by_name else 0
    classes = range(first, first + len(arrays))
    if set(by_name) != {f"{stem}{label}" for label in classes}:
        return None
    images = [pictures_alone(by_name[f"{stem}{label}"]) for label in classes]
    if len({pictures.shape[1:] for pictures in images}) > 1:
        raise UserError(f"the pictures in {listed(arrays)} differ in size; make them one size")
    check_side(str(arrays[0]), *images[0].shape[1:])
    labels = np.repeat(classes, list(map(len, images)))
    name = f"{stem}{classes[0]} to {stem}{classes[-1]}"
    whole = Named(arrays[0].file, name, np.concatenate(images))
    return Pair(whole.values, labels, whole, whole, "a variable for each class", arrays)
