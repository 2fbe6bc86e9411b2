"""Filing cut-out digits in the folder of the user's own pictures."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.files import write_bytes
from pipeline.datasets.folders import files_under
from pipeline.datasets.pictures import grey_of
from pipeline.datasets.sources import Source
from pipeline.images.moments import normalised
from pipeline.photos.framing import in_proportion
from pipeline.photos.masks import box_of
from pipeline.photos.measures import SeveralDigits
from pipeline.reader.drawing import cut_out, png
from pipeline.reader.one_digit import digit_in
from pipeline.reader.reading import Found

_PREFIX = "collected-"
_TEST_EVERY = 4
_TWINS = 0.05  # 1 - cosine, for two photos of one digit; two digits by one hand are about 0.1 apart
_FEWEST_TO_JUDGE = 6
_SIDE = 24


class Filed(NamedTuple):
    paths: list[Path | None]  # for each digit; None where it was not added
    twice: int  # how many were there already

    def summary(self, folder: Path) -> str:
        added = [path for path in self.paths if path]
        for_test = sum(path.parent.parent != folder for path in added)
        said = f"Added {len(added)} to {folder}"
        said += f": {len(added) - for_test} for training and {for_test} in test/." if added else "."
        said += f" {self.twice} had been added before." * bool(self.twice)
        unclear = len(self.paths) - len(added) - self.twice
        return said + f" Left out {unclear} that could not be cut out cleanly." * bool(unclear)


def add_to(folder: Path, digits: Sequence[Found], labels: Sequence[int]) -> Filed:
    """No file is ever replaced, and every fourth picture of a digit goes to test/."""
    files = list(files_under(folder).values()) if folder.exists() else []
    earlier = [file for file in files if file.name.startswith(_PREFIX) and file.suffix == ".png"]
    counts, names = Counter(file.parent.name for file in earlier), {file.name for file in files}
    pictures = [cut_out(found.mark) for found in digits]
    if _is_an_earlier_sheet(pictures, earlier):
        return Filed([None] * len(pictures), twice=len(pictures))
    paths: list[Path | None] = []
    twice = 0
    for picture, label in zip(pictures, labels, strict=True):
        name, path = f"{_PREFIX}{hashlib.sha256(picture.tobytes()).hexdigest()[:12]}.png", None
        if name in names:
            twice += 1
        elif _is_one_digit(picture):
            part = "test" if counts[str(label)] % _TEST_EVERY == 1 else ""
            path = folder / part / str(label) / name
            write_bytes(path, png(picture))
            names.add(name)
            counts[str(label)] += 1
        paths.append(path)
    return Filed(paths, twice)


def _is_one_digit(picture: Pixels) -> bool:
    """As `convert` will see it, which must never refuse what was collected."""
    try:
        return digit_in(picture) is not None
    except SeveralDigits:
        return False


def _is_an_earlier_sheet(pictures: list[Pixels], earlier: list[Path]) -> bool:
    """Another photo of a sheet has other pixels, and its twins would get into both parts.

    One twin may be chance, as among 1s, but not a twin for every fourth digit.
    """
    if min(len(pictures), len(earlier)) < _FEWEST_TO_JUDGE:
        return False
    known = _shapes([grey_of(Source.on_disk(str(file), file)) for file in earlier])
    nearest, second = np.sort(1 - _shapes(pictures) @ known.T, axis=1)[:, :2].T
    are_twins = (nearest < _TWINS) & (nearest < 0.7 * second)  # Lowe's ratio test
    return bool(4 * np.count_nonzero(are_twins) > len(pictures))


def _shapes(pictures: list[Pixels]) -> Floats:
    """A unit vector for each, whatever its size and slant."""
    inks = [
        ~picture[box_of(picture <= np.ptp(picture) // 2 + picture.min())] for picture in pictures
    ]
    images = normalised(np.array([in_proportion(ink, _SIDE) for ink in inks]), True, True)
    rows = images.reshape(len(images), -1).astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)
