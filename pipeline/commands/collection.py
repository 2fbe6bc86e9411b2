"""Filing cut-out digits in the folder of the user's own pictures. No file is ever replaced."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

from pipeline.base.arrays import Floats, Pixels
from pipeline.base.errors import UserError
from pipeline.base.files import files_under, write_bytes
from pipeline.base.private_data import keep_copies, keep_out_of_git
from pipeline.configuration.composing import composed_settings
from pipeline.datasets.formats.sources import Source
from pipeline.datasets.preparing.fitting import picture_of
from pipeline.images.augmentation import with_rotations
from pipeline.images.moments import normalised
from pipeline.photos.decoding import png
from pipeline.photos.framing import in_proportion
from pipeline.photos.masks import box_of
from pipeline.photos.measures import SeveralDigits
from pipeline.reader.drawing import cut_out
from pipeline.reader.one_digit import digit_in
from pipeline.reader.reading import Found

_NAME = re.compile(r"(?P<source>drawn|collected(-\w{8})?)-(?P<pixels>\w{12})\.png")
_TEST_EVERY = 4
# Distances are 1 - cosine. Two photos of a digit are about 0.015 apart, and seldom 0.08.
# The nearest other digit on a sheet by the same hand is about 0.09 away, and seldom 0.03.
_SAME_SHEET, _SAME_DIGIT = 0.03, 0.2
_FEWEST_TO_JUDGE = 3
_SIDE, _TURNS = 40, (-12, -9, -6, -3, 3, 6, 9, 12)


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


def own_folder() -> Path:
    """Return `data.own`, as `dvc repro` will see it."""
    own = composed_settings(Path()).data.own
    if not own or Path(own).is_file():
        raise UserError("to collect digits, set data.own in params.yaml to a folder")
    return Path(own)


@contextmanager
def adding_to(folder: Path) -> Iterator[None]:
    """What is added within this stays out of git and cannot be lost, even if adding stops."""
    try:
        yield
    finally:
        keep_out_of_git(folder)
        keep_copies(str(folder))


def add_sheet(folder: Path, digits: Sequence[Found], labels: Sequence[int]) -> Filed:
    """A digit's place on the sheet decides whether it is for testing.

    So even where another photo of the sheet is not recognised, no digit gets into both parts.
    """
    pictures, earlier = [cut_out(found.mark) for found in digits], _files_by_source(folder)
    source = f"collected-{_hash(*pictures)[:8]}"
    twins: set[int] = set()
    others = [files for name, files in earlier.items() if name not in (source, "drawn")]
    if others and pictures:
        shapes = _shapes(pictures, _TURNS)
        twins.update(*(_twins(shapes, labels, files) for files in others))
    return _add(folder, source, pictures, labels, Counter(), twins)


def add_drawing(folder: Path, digits: Sequence[Found], labels: Sequence[int]) -> Filed:
    """A drawing is new however like an earlier one it looks, and the count goes on from those."""
    counts = Counter(file.parent.name for file in _files_by_source(folder).get("drawn", []))
    return _add(folder, "drawn", [cut_out(found.mark) for found in digits], labels, counts, set())


def _add(
    folder: Path,
    source: str,
    pictures: list[Pixels],
    labels: Sequence[int],
    counts: Counter[str],
    twins: set[int],
) -> Filed:
    """Every fourth picture of a digit goes to test/, going on from its count."""
    earlier = (file for files in _files_by_source(folder).values() for file in files)
    known = {file.stem.rpartition("-")[2] for file in earlier}
    paths: list[Path | None] = []
    twice = 0
    for n, (picture, label) in enumerate(zip(pictures, map(str, labels), strict=True)):
        pixels, path = _hash(picture)[:12], None
        if pixels in known or n in twins:
            twice += 1
        elif _is_one_digit(picture):
            part = "test" if counts[label] % _TEST_EVERY == 1 else ""
            path = folder / part / label / f"{source}-{pixels}.png"
            write_bytes(path, png(picture))
            known.add(pixels)
        counts[label] += 1
        paths.append(path)
    return Filed(paths, twice)


def _hash(*pictures: Pixels) -> str:
    return hashlib.sha256(b"".join(picture.tobytes() for picture in pictures)).hexdigest()


def _files_by_source(folder: Path) -> dict[str, list[Path]]:
    """Return the files that came from each sheet, and from the pad."""
    sources = defaultdict(list)
    for file in files_under(folder).values() if folder.exists() else ():
        if name := _NAME.fullmatch(file.name):
            sources[name["source"]].append(file)
    return sources


def _is_one_digit(picture: Pixels) -> bool:
    """Judge it as `convert` will, which must never refuse what was collected."""
    try:
        return digit_in(picture) is not None
    except SeveralDigits:
        return False


def _twins(shapes: Floats, labels: Sequence[int], files: list[Path]) -> list[int]:
    """Return the places of the digits that the files show too, if those are of the same sheet.

    Either photo may have digits that the other lacks. One twin may be chance, as among 1s.
    """
    known = _shapes([picture_of(Source.on_disk(str(file), file)).grey for file in files], ())[:, 0]
    distances = 1 - (shapes @ known.T).max(axis=1)
    is_alike = np.array([[str(label) == file.parent.name for file in files] for label in labels])
    places, partners = linear_sum_assignment(np.where(is_alike, distances, 2))
    paired = is_alike[places, partners]
    places, apart = places[paired], distances[places, partners][paired]
    if len(apart) < _FEWEST_TO_JUDGE or np.median(apart) > _SAME_SHEET:
        return []
    return places[apart < _SAME_DIGIT].tolist()


def _shapes(pictures: list[Pixels], turns: Sequence[float]) -> Floats:
    """Return unit vectors that ignore size and slant: (pictures, 1 + turns, pixels)."""
    inks = [
        ~picture[box_of(picture <= np.ptp(picture) // 2 + picture.min())] for picture in pictures
    ]
    images = np.pad([in_proportion(ink, _SIDE) for ink in inks], [(0, 0), (3, 3), (3, 3)])
    images = normalised(with_rotations(images, turns), True, True)
    rows = gaussian_filter(images.astype(np.float32), (0, 1, 1))
    rows = rows.reshape(len(pictures), 1 + len(turns), -1)
    return rows / np.linalg.norm(rows, axis=2, keepdims=True).clip(1)
