"""Decides which arrays are the training and test pictures, and which their labels."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pipeline.base.errors import UserError
from pipeline.datasets.layouts import NoLabels, as_labels, pictures_alone, read_layout
from pipeline.datasets.limits import MIN_SIDE
from pipeline.datasets.names import Array, Named, means_labels
from pipeline.settings import Data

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
    pictures = [array for array in free if _could_be_pictures(array)]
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
    train += (
        pairs("train", _of(pictures, "validation"), "validation") if not data.train_images else []
    )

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
        raise UserError(f"data.{key} is {name!r}, and data.path holds only {_listed(arrays)}")
    fitting = [
        a for a in found if (as_labels(a) is not None if "labels" in key else _could_be_pictures(a))
    ]
    if not fitting:
        raise UserError(f"data.{key} is {name!r}, which does not hold {key.split('_')[1]}")
    return fitting


def _could_be_pictures(array: Named) -> bool:
    shape = array.values.shape
    big_enough = len(shape) > 2 or (len(shape) == 2 and shape[1] > 2 and max(shape) >= MIN_SIDE**2)
    return big_enough and array.values.dtype.kind in "biuf" and as_labels(array) is None


def _pairs(
    role: str, images: list[Named], labels: list[Named], column: int | str | None
) -> list[Pair]:
    if len(images) > 1 and (by_class := _one_array_per_class(images)):
        return [by_class]
    if len({_SHARD.sub("", str(array)) for array in images}) > 1:
        images = [_only(images, lambda array: array.values, f"{role}_images")]
    pairs = []
    for array in images:
        near = [vector for vector in labels if vector.file == array.file] or labels
        near = [vector for vector in near if means_labels(vector.variable or vector.file)] or near
        near = [
            vector for vector in near if set(vector.values.shape) & set(array.values.shape) - {1}
        ] or near
        source = _only(near, as_labels, f"{role}_labels") if near else None
        separate = (source, as_labels(source)) if source else None
        reading = read_layout(array, separate, column)
        labels_from = source if separate and reading.labels is separate[1] else array
        pairs.append(Pair(reading.images, reading.labels, array, labels_from, reading.layout))
    return pairs


def _only(arrays: Sequence[Named], content: Callable[[Named], Array], key: str) -> Named:
    """Copies do not count: torchvision keeps each file both packed and unpacked."""
    first, *others = arrays
    if any(not np.array_equal(content(first), content(other)) for other in others):
        raise UserError(
            f"several arrays could be the {key.replace('_', ' ')}: {_listed(arrays)}; set data.{key} to one"
        )
    return first


def _one_array_per_class(arrays: list[Named]) -> Pair | None:
    """Variables `train0` to `train9`."""
    names = [re.fullmatch(r"(\D*)(\d{1,3})", array.variable) for array in arrays]
    if not all(names) or len({(a.file, name[1]) for a, name in zip(arrays, names) if name}) > 1:
        return None
    classes = sorted(
        ((int(name[2]), array) for array, name in zip(arrays, names) if name), key=lambda c: c[0]
    )
    if [label for label, _ in classes] != list(range(len(classes))) and len(classes) != 10:
        return None
    images = [pictures_alone(array) for _, array in classes]
    if len({pictures.shape[1:] for pictures in images}) > 1:
        raise UserError(f"the pictures in {_listed(arrays)} differ in size; make them one size")
    labels = np.repeat([label for label, _ in classes], list(map(len, images)))
    first, last = classes[0][1], classes[-1][1]
    whole = Named(first.file, f"{first.variable} to {last.variable}", np.concatenate(images))
    return Pair(whole.values, labels, whole, whole, "a variable for each class", arrays)


def _listed(arrays: Sequence[Named]) -> str:
    return ", ".join(map(str, arrays[:8])) + (" and more" if len(arrays) > 8 else "")
