"""Labelled pictures, and the pair of .npy files that holds them."""

import hashlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy

from pipeline.base.arrays import Integers, Pixels
from pipeline.base.files import atomic_write


class Digits(NamedTuple):
    images: Pixels  # (count, side, side), upright, ink high
    labels: Integers  # (count,), from 0

    def take(self, chosen: Integers | slice) -> "Digits":
        return Digits(self.images[chosen], self.labels[chosen])

    def sha256(self) -> str:
        digest = hashlib.sha256(flat(self.images).ravel().data)
        digest.update(self.labels.astype("<i8").tobytes())
        return digest.hexdigest()


def class_name(names: Sequence[str], label: int) -> str:
    """Return a class's name. Where the classes have none, as digits do, that is its number."""
    return names[label] if label < len(names) else str(label)


def flat(images: Pixels) -> Pixels:
    """Return a row for each image, read-only so that files and memory share compiled code."""
    rows = np.ascontiguousarray(images).reshape(len(images), math.prod(images.shape[1:]))
    rows.flags.writeable = False
    return rows


def save_digits(digits: Digits, folder: Path, part: str) -> None:
    for name, array in digits._asdict().items():
        array = np.ascontiguousarray(array)
        # The bytes of np.save, which does not say why when the disk is full.
        with atomic_write(folder / f"{part}_{name}.npy") as file:
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            file.write(array.ravel().data)


def load_digits(folder: Path, part: str) -> Digits:
    """The files are mapped, not copied, so jobs that run at once share one copy in memory.

    Not on Windows, which would then refuse to delete or replace them.
    """
    mode: Literal["r"] | None = None if os.name == "nt" else "r"
    paths = (folder / f"{part}_{name}.npy" for name in Digits._fields)
    return Digits(*(np.asarray(np.load(path, mmap_mode=mode)) for path in paths))
