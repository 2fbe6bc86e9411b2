"""Named arrays, and what people mean by the names that they give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode
from typing import Any

from numpy.typing import NDArray

from pipeline.base.arrays import Integers
from pipeline.datasets.limits import is_square

Array = NDArray[Any]

_PARTS = {
    "train": r"(?<!res|con)train|\btrn\b",
    "test": r"(?<!la)(?<!con)(?<!fas)test|t10k|\btst\b",
    "validation": r"\b[xy]?val(id|idation)?\b",
}
_LABELS = r"label|target|class|\b(y|ytrain|ytest|trainy|testy|digit|gnd|lab|lbl)\b"
_ROW_NUMBERS = r"|unnamed: 0(\.\d)?|id|image_?id|index|idx|row|__index_level_0__"


@dataclass(frozen=True, eq=False)
class Named:
    """What every format is read into."""

    file: str  # relative to data.path
    variable: str  # empty where a file holds one array
    values: Array
    columns: tuple[str, ...] | None = None  # of a table; empty if it has no header
    lines: Integers | None = None  # of a text file: the line that each row is on
    skipped: tuple[str, ...] = ()  # named columns that are neither pixels nor labels
    blanks: tuple[str, ...] = ()  # photos in which no digit was found

    def __str__(self) -> str:
        return f"{self.file}:{self.variable}" if self.variable else self.file

    def place(self, sample: int) -> str:
        if self.lines is not None and sample < len(self.lines):
            return f"{self}, line {self.lines[sample]}"
        return f"{self}, sample {sample + 1}"

    @property
    def part(self) -> str | None:
        return part_of(self.variable) or part_of(self.file)


def part_of(path: str) -> str | None:
    """Train, test or validation, from the last piece of the path that names just one."""
    for name in reversed(path.split("/")):
        found = [part for part, pattern in _PARTS.items() if re.search(pattern, _words(name))]
        if len(found) == 1:
            return found[0]
    return None


def means_labels(name: str) -> bool:
    return bool(re.search(_LABELS, _words(name.split("/")[-1])))


def wanted_columns(header: Sequence[str]) -> list[int]:
    """The columns that hold pixels or labels, with numbered pixels put in their numbers' order."""
    wanted = [n for n, name in enumerate(header) if not re.fullmatch(_ROW_NUMBERS, name.lower())]
    shapes = [re.sub(r"\d+", "#", name.lower()) for name in header]
    usual = mode(shapes)
    pixels = [n for n in wanted if shapes[n] == usual]
    if not is_square(len(pixels)):
        return wanted
    numbers = {n: [int(number) for number in re.findall(r"\d+", header[n])] for n in pixels}
    if pixels != sorted(pixels, key=lambda n: numbers[n][::-1]):  # x0y0, x1y0... is in order too
        pixels.sort(key=numbers.__getitem__)
    others = [n for n in wanted if shapes[n] != usual]
    others = [n for n in others if means_labels(header[n])] or others
    return others + pixels if others and others[0] < min(pixels) else pixels + others


def listed(things: Sequence[object]) -> str:
    more = f" and {len(things) - 8:,} more" if len(things) > 8 else ""
    return ", ".join(map(str, things[:8])) + more


def _words(name: str) -> str:
    """`trainX_all` as `train x all`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()
