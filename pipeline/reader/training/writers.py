"""The handwriting that the reader learns from: MNIST's, and that of the Swiss writers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
from PIL import Image

from pipeline.base.arrays import Pixels
from pipeline.photos.marks import Mark, gap_between, joined, marks_in
from pipeline.photos.paper import smoothed

Written = tuple[Mark, int]  # a digit's ink, and which digit it is

RAW = Path("data/raw")
_CELL = 104  # the side of each scan's place on a writer's sheet
_SCANNER_NOISE = 12


def mnist_digits(part: str, chosen: slice = slice(None), folder: Path = RAW) -> list[Written]:
    names = f"mnist_{part}", f"mnist_{part}_labels"
    images, labels = (scipy.io.loadmat(folder / f"mnist/{n}.mat")[n][chosen] for n in names)
    pairs = zip(images.reshape(-1, 28, 28), labels.ravel().tolist(), strict=True)
    return [(Mark(0, 0, image).part(image > 32), label) for image, label in pairs]


def swiss_sheets(part: str, folder: Path = RAW) -> list[Path]:
    return sorted((folder / "swiss" / part).glob("*.png"))


def scans_on(sheet: Path) -> Iterator[tuple[Pixels, int]]:
    """Each scan with its digit. A sheet has a row for each digit, and blanks fill short rows."""
    with Image.open(sheet) as picture:
        grey = np.asarray(picture.convert("L"))
    for digit, row in enumerate(np.split(grey, 10)):
        scans = np.split(row, row.shape[1] // _CELL, axis=1)
        yield from ((scan, digit) for scan in scans if scan.min() < 255)


def swiss_digits(sheet: Path) -> list[Written]:
    return [(_without_dirt(scan), digit) for scan, digit in scans_on(sheet)]


def _without_dirt(scan: Pixels) -> Mark:
    """A scan holds one digit, so no network is needed: it is the main mark and those near it."""
    marks = marks_in(~smoothed(scan), _SCANNER_NOISE)
    digit, *others = sorted(marks, key=lambda mark: -mark.area * mark.height * mark.darkness)
    others = [mark for mark in others if mark.width < 0.8 * _CELL]  # not the edge of its box
    while near := [m for m in others if max(gap_between(digit, m)) < min(12, m.area / 6)]:
        digit, others = joined([digit, *near]), [mark for mark in others if mark not in near]
    return digit
